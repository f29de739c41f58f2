/* What Wick and the Python agent say to each other. Its configuration is a py_layout's numbers.
 *
 * Wick sends a py_request and its payload, and the agent answers with a py_reply. The debugger's
 * requests get none: it sends its own messages whenever it has any.
 *
 * Types do not travel on the channel. The agent writes them into the journal, a piece of shared
 * memory that Wick can read without the GIL and even after the job has been killed.
 */
#pragma once

#include <stdint.h>

typedef enum {
    PY_REQUEST_JOURNAL, /* a new one; the reply's `number` is its descriptor */
    /* Start collecting, or change what is collected. The payload is the included packages, each
     * with a NUL after it. */
    PY_REQUEST_TYPES,
    PY_REQUEST_END_TYPES,
    PY_REQUEST_DEBUGGER,  /* the payload is its source; see debugger.h */
    PY_REQUEST_DEBUGGING, /* the payload is a request of wick/debug_backend.h */
    PY_REQUEST_END_DEBUGGING,
} py_request_kind;

enum {
    PY_TYPES_EVERY_CALL = 1 << 0,
    PY_TYPES_INTERNAL = 1 << 1,
    PY_DEBUG_AT_START = 1 << 2,
    PY_LONGEST_PACKAGES = 16384,
};

typedef struct {
    uint32_t kind;
    uint32_t serial; /* comes back in the reply */
    uint32_t flags;
    uint32_t pause_limit_ms;
    uint32_t payload_size;
} py_request;

typedef enum {
    PY_REPLY_DONE,       /* for PY_REQUEST_TYPES, `number` is 1 if the script was running already */
    PY_REPLY_NO_JOURNAL, /* `number` is an errno value */
    PY_REPLY_EXITING,    /* the interpreter is shutting down */
    PY_REPLY_TOOLS_TAKEN,    /* `detail` names their owners */
    PY_REPLY_OTHER_PROFILER, /* `detail` names its class, if it has one */
    PY_REPLY_PYTHON_ERROR,   /* `detail` names the exception's class */
    PY_REPLY_DEBUGGING,      /* no reply: `number` bytes of JSON follow */
} py_reply_status;

typedef struct {
    uint32_t status;
    uint32_t serial;
    int32_t number;
    char detail[120];
} py_reply;

/* The journal is a list of distinct records that only grows. A record's id is its place in the
 * list, from 1, and it names only records before itself. */
enum {
    PY_MOST_RECORDS = 1 << 19,
    PY_JOURNAL_WORDS = 8 << 20,
};

/* Reasons why calls went unseen, as bits. */
enum {
    PY_MISSED_JOURNAL_FULL = 1 << 0,
    PY_MISSED_DISPLACED = 1 << 1, /* another tool took the hook */
    PY_MISSED_FOREIGN_THREAD = 1 << 2,
    PY_MISSED_FORKED = 1 << 3, /* while every call was wanted */
    PY_MISSED_CHANNEL_CLOSED = 1 << 4,
};

typedef struct {
    uint32_t used_words; /* stored last, with release ordering */
    uint32_t missed;
    uint64_t counts[PY_MOST_RECORDS]; /* of each PY_RECORD_ROW, by id */
    uint32_t words[PY_JOURNAL_WORDS];
} py_journal;

typedef enum {
    PY_RECORD_CLASS,    /* its name in the grammar of wick/types.h, and a NUL */
    PY_RECORD_GENERIC,  /* py_generic_record */
    PY_RECORD_FUNCTION, /* py_function_record */
    PY_RECORD_ROW,      /* py_row_record */
} py_record_kind;

/* A record is this word and then its body, padded with zeros to whole words. */
#define PY_RECORD_HEAD(kind, body_words) ((uint32_t)(body_words) << 8 | (kind))
#define PY_RECORD_KIND(head) ((head)&0xff)
#define PY_RECORD_BODY_WORDS(head) ((head) >> 8)

typedef enum {
    PY_GENERIC_LIST,
    PY_GENERIC_SET,
    PY_GENERIC_FROZENSET,
    PY_GENERIC_DICT,
    PY_GENERIC_TUPLE,      /* one member for each position */
    PY_GENERIC_LONG_TUPLE, /* tuple[..., ...] */
    PY_GENERIC_TYPE,
    PY_GENERIC_COUNT,
} py_generic;

enum {
    PY_MOST_MEMBERS = 8 /* of a union or tuple */
};

/* It ends after the last member. */
typedef struct {
    uint32_t generic;
    uint32_t key_count; /* so many of a dict's members are its keys' */
    uint32_t members[2 * PY_MOST_MEMBERS];
} py_generic_record;

/* Bits of co_flags, the same in every version. */
enum {
    PY_CODE_FUNCTION = 0x1,
    PY_CODE_VARIADIC = 0x4,
    PY_CODE_VARIADIC_KEYWORD = 0x8,
    PY_CODE_GENERATOR = 0x20,
    PY_CODE_COROUTINE = 0x80,
    PY_CODE_ASYNC_GENERATOR = 0x200,
};

/* The line table follows it, and then strings with a NUL after each: the function's name, its file,
 * its module, and its parameters in the order of its locals. */
typedef struct {
    uint32_t flags;
    uint32_t first_line, unit_count, line_table_size;
    uint32_t positional_count, positional_only_count, keyword_only_count;
} py_function_record;

/* Equal to those of wick/types.h. From 0 up, a slot is a parameter's place among the locals. */
enum {
    PY_SLOT_CALL = -4,
    PY_SLOT_RAISE = -3,
    PY_SLOT_YIELD = -2,
    PY_SLOT_RETURN = -1,
    PY_MOST_PARAMETERS = 255,
};

typedef struct {
    uint32_t function;
    int32_t slot;
    uint32_t type; /* 0 for calls and raises */
} py_row_record;

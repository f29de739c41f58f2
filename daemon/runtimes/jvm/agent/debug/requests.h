/* What the debugger in the agent shares with Wick: one request and one message at a time. Wick
 * compiles expressions and words values, so that the agent needs no parser and no library.
 *
 * A message is JSON as in wick/debug_backend.h, but a thread has the `address` of its JavaThread
 * or an `id`, a frame has its `class`, `method` and `source`, and a value is
 *
 *     {descriptor, name?, handle?, and one of: bits (with `boxed`, a letter, for a box), string,
 *      length (of an array), size (of a collection), label, null, unavailable}
 */
#pragma once

#include <stdint.h>

enum {
    JVM_MOST_INSTRUCTIONS = 512,
    JVM_MOST_ARGUMENTS = 32,
    JVM_REQUEST_TEXT_BYTES = 16 << 10,
    JVM_MESSAGE_BYTES = 8 << 20,
    JVM_MOST_FRAMES = 500,
    JVM_CAUGHT = 2, /* bits of a request's `choice` */
    JVM_UNCAUGHT = 1
};

/* For a stack machine. */
typedef enum {
    JVM_PUSH,        /* `text` is a primitive's letter, or L for null, and `number` its bits */
    JVM_PUSH_STRING, /* text */
    JVM_NAME,        /* text */
    JVM_MEMBER,      /* text */
    JVM_CALL,        /* `text` with `number` arguments, of the current class */
    JVM_CALL_MEMBER, /* likewise, of what lies under them */
    JVM_NEW,         /* likewise, and `text` is a class */
    JVM_INDEX,
    JVM_UNARY,       /* text */
    JVM_BINARY,      /* text */
    JVM_CAST,        /* to the primitive with the letter `text` */
    JVM_CHECK_CAST,  /* text */
    JVM_INSTANCE_OF, /* text */
    JVM_ASSIGN,
    JVM_JUMP,        /* to `number` */
    JVM_JUMP_UNLESS, /* the top, which it takes, is true */
} jvm_operation;

/* Texts are offsets into the request's, which is in the JVM's modified UTF-8. */
typedef struct {
    uint32_t operation, text;
    int64_t number; /* of a float too, the bits are those of a double */
} jvm_instruction;

typedef struct {
    uint32_t count;
    jvm_instruction instructions[JVM_MOST_INSTRUCTIONS];
} jvm_program;

typedef enum {
    JVM_DO_BREAK,
    JVM_DO_UNBREAK,
    JVM_DO_EXCEPTIONS,
    JVM_DO_PAUSE,
    JVM_DO_RESUME,
    JVM_DO_RESTART,
    JVM_DO_POP,
    JVM_DO_THREADS,
    JVM_DO_MEMBERS,
    JVM_DO_EVALUATE,
    JVM_DO_SET
} jvm_verb;

typedef enum {
    JVM_STEP_NONE,
    JVM_STEP_INTO,
    JVM_STEP_OVER,
    JVM_STEP_OUT,
    /* The agent's own. */
    JVM_STEP_POP,
    JVM_STEP_RESTART,
    JVM_STEP_ENTER
} jvm_step;

typedef struct {
    int64_t id, handle, source;
    uint32_t verb, breakpoint, line, start, count, timeout_ms;
    uint32_t choice;        /* a step, or which exceptions */
    uint32_t name;          /* of a file or member */
    jvm_program expression; /* or condition */
    jvm_program log;        /* gives a string */
    uint32_t text_size;
    char text[JVM_REQUEST_TEXT_BYTES];
} jvm_request;

typedef enum {
    JVM_DEBUGGABLE,
    JVM_NOT_PREPARED, /* at its start */
    JVM_HAS_DEBUGGER,
    JVM_LACKS_ROOM
} jvm_debug_failure;

typedef struct {
    uint32_t is_wanted, stops_at_start;
    uint32_t asked; /* grows after those above have changed */
    uint32_t answered;
    uint32_t failure;
    /* Each is a futex, which the writer sets and the reader clears. */
    uint32_t has_request, message_size;
    jvm_request request;
    char message[JVM_MESSAGE_BYTES];
} jvm_shared_debug;

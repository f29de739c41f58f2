/* A cache of decoded code objects.
 *
 * A freed code object's address is soon another's, so an entry is checked against the target in
 * every round that uses it. Those that the last rounds used ride along in the round's main read;
 * the rest are checked together after the walk, which is repeated if one has changed. Where
 * code_count.h shows that no code has been made since an entry's last check, it needs no other.
 */
#pragma once

#include "objects.h"

/* What an instruction can mean for the frame above its own. */
typedef enum {
    PY_INSTRUCTION_PLAIN = '.',
    PY_INSTRUCTION_CALL = 'c',       /* leaves the callee's function on the value stack */
    PY_INSTRUCTION_OTHER_CALL = 'o', /* may run a function directly, and leaves no such trace */
    PY_INSTRUCTION_RESUME = 'g',     /* may resume a generator that is on the value stack */
    PY_INSTRUCTION_RETURN = 'r',
    PY_INSTRUCTION_HIDDEN =
        'h', /* a monitoring tool or the JIT has replaced opcodes in this code */
} py_instruction_kind;

typedef struct py_code_identity py_code_identity;

typedef struct {
    uint64_t address;
    uint32_t unit_count;
    uint32_t *lines; /* for each unit */
    char *kinds;     /* a py_instruction_kind for each unit; from 3.11 */
    uint32_t frame_size, local_count;
    GArray *copies; /* uint64_t: see py_code_start; NULL until one is used */
    bool is_coroutine;
    bool makes_generator; /* or a coroutine */
    bool is_trampoline;   /* the interpreter's own glue, which no traceback shows */
    bool is_debuggers;    /* Wick's own, and what it calls is not the job's work either */
    char *name, *file;
    uint32_t first_line;
    uint64_t constants;
    uint64_t key;         /* equal for equal code, in any process */
    uint32_t frame, body; /* its frame and unit in the stack table; 0 until its user sets them */
    py_code_identity *identity;
} py_code;

/* A copy of the caller's own, or NULL if no code object is there. Any thread may call it. */
py_code *py_code_load(const py_interpreter *python, uint64_t address);
void py_code_free(py_code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(py_code, py_code_free)

typedef struct py_code_cache py_code_cache;

py_code_cache *py_code_cache_new(const py_interpreter *python);
void py_code_cache_free(py_code_cache *cache);

/* A round: append its checks to a GArray of wk_memory_range, read that, and hand it back. */
void py_code_cache_plan(py_code_cache *cache, GArray *ranges, int64_t now_ns);
void py_code_cache_take(py_code_cache *cache, const GArray *ranges);

/* To be told before any frame of a sub-interpreter is read. */
void py_code_cache_expect_other_interpreters(py_code_cache *cache);

/* NULL if no code object is there. The result is good until the next call of another function. */
py_code *py_code_at(py_code_cache *cache, uint64_t address);

/* In a free-threaded build each thread runs its own copy of the bytecode. Returns the start of copy
 * number `index`, looking it up again if `instruction` is not in it. */
uint64_t py_code_start(const py_interpreter *python, py_code *code, uint32_t index,
                       uint64_t instruction);

/* Checks what py_code_at has returned in this round. False means that some of it was out of date
 * and has been freed; otherwise all of it stays good. */
bool py_code_cache_confirm(py_code_cache *cache);

/* A thread's Python stack, now and lately, and where in those a native sample was taken. */
#pragma once

#include "mixed.h"
#include "plumbing.h"

enum {
    PY_RECENT_MOMENTS = 32,
    PY_CHECKED_FRAMES = 4, /* from a stack's inner end */
    PY_KNOWN_CALLS = 256,
};

typedef struct {
    uint32_t frame, line;
    uint32_t body, offset; /* its site */
    bool starts_run;
    bool collects;   /* the garbage collector runs on top of it */
    uint64_t marker; /* from 3.12: where on the C stack its run was entered */
    /* Only for the innermost few. */
    uint64_t bytecode, bytecode_end, instruction;
    const py_code *code; /* good only in the present moment */
} py_level;

/* One Python stack, outermost first. */
typedef struct {
    GArray *levels;
    pid_t tid;
    uint32_t stack;
    int64_t seen_ns;
    uint32_t sightings;
} py_moment;

struct py_mixer {
    const py_interpreter *python;
    wk_stack_table *table;
    py_machine_code code;
    py_moment present, recent[PY_RECENT_MOMENTS];
    /* Calls in the loop across which it is known to keep its instruction pointer in a register. */
    uint64_t register_calls[PY_KNOWN_CALLS];
    GArray *loops;   /* size_t: the indices of the loop's frames, innermost first */
    GArray *scratch; /* wk_native_frame */
};

/* The first `depth` levels of a moment. */
typedef struct {
    const py_moment *moment;
    guint depth;
    uint32_t line, offset;
} py_position;

static inline py_level *py_level_at(const py_moment *when, guint index) {
    return &g_array_index(when->levels, py_level, index);
}

static inline const py_level *py_innermost(const py_moment *when) {
    return py_level_at(when, when->levels->len - 1);
}

static inline size_t py_loop_at(const py_mixer *mixer, guint index) {
    return g_array_index(mixer->loops, size_t, index);
}

void py_remember_present(py_mixer *mixer);

/* Whether the runs of a position are those of the loop's frames, as far as the walk found any. */
bool py_fits_loops(const py_mixer *mixer, const wk_native_stack *native, py_position at);

/* Where the thread was in Python when it was sampled. False if that cannot be told. */
bool py_find_sampled_position(py_mixer *mixer, const wk_native_stack *native, py_position *at);

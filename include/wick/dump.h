/* One look at processes, with no engine. */
#pragma once

#include "wick/engine.h"
#include "wick/inspection.h"

typedef struct {
    const wk_process *process;
    const wk_thread *row;
    uint32_t stack;
    wk_state state;
    bool holds_gil;
    /* For each frame, innermost first, a GArray of wk_variable or NULL. A running thread has none
     * for calls that had returned when they were read. NULL without `with_locals`, and for a
     * task that is not waiting where its stack says. */
    GPtrArray *locals;
} wk_dumped_thread;

/* Its thread need not be in the dump, which may be of other threads only. */
typedef struct {
    const wk_process *process;
    pid_t tid;
    char *name;
} wk_gil_holder;

typedef struct {
    wk_profile *profile; /* with one sample for each thread */
    GArray *threads;     /* wk_dumped_thread, tasks included */
    GArray *gil_holders; /* wk_gil_holder */
} wk_stack_dump;

typedef struct {
    wk_engine_options engine; /* its rate and callback are ignored */
    bool with_locals;
    bool skips_ended;  /* a process that has ended is no error, unless all have */
    bool are_attached; /* they are sampled already, and get no signal or agent for this */
} wk_dump_options;

/* Every thread's stack and state now. It blocks, and suits any thread. */
wk_stack_dump *wk_take_dump(const pid_t *pids, size_t count, const wk_dump_options *options,
                            GError **error);
void wk_stack_dump_free(wk_stack_dump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_stack_dump, wk_stack_dump_free)

/* NULL where there are none. */
static inline const GArray *wk_dumped_locals(const wk_dumped_thread *thread, guint depth) {
    return thread->locals && depth < thread->locals->len ? thread->locals->pdata[depth] : NULL;
}

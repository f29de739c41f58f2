/* The runtime's row: attaching, and one round of stacks for a process. */
#include "python.h"

#include "bytecode/view.h"
#include "debugging.h"
#include "interning.h"
#include "locals.h"
#include "mixed.h"
#include "paths.h"
#include "tasks/tracker.h"
#include "thread_names.h"
#include "thread_states.h"
#include "thread_walk.h"
#include "types/collection.h"
#include "wick/clock.h"
#include "wick/procfs.h"

#define INTERPRETERS_BEAT_NS (10 * WK_MILLISECOND)

typedef struct {
    py_interpreter python;
    wk_stack_table *table;
    py_threads *threads;
    py_walker walker;
    py_collector *collector;
    uint64_t newest_interpreter;
    int64_t interpreters_due_ns;
    py_thread_names thread_names;
    py_interner *interner;
    py_mixer *mixer; /* NULL until it is needed */
    py_tracker *tasks;
    GArray *ranges;
    pid_t main_tid;
} session;

static void *attach(pid_t pid, const GArray *mappings, wk_stack_table *table, GError **error) {
    py_interpreter python;
    if (!py_locate(pid, mappings, &python, error))
        return NULL;
    session *self = g_new0(session, 1);
    self->python = python;
    self->table = table;
    self->threads = py_threads_new(&self->python);
    self->collector = py_collector_new(&self->python);
    self->newest_interpreter = python.main;
    self->walker.python = &self->python;
    self->walker.codes = py_code_cache_new(&self->python);
    self->walker.chain = g_array_new(false, false, sizeof(py_frame));
    self->walker.path = g_array_new(false, false, sizeof(py_frame));
    self->interner = py_interner_new(&self->python, table);
    self->tasks = py_tracker_new(&self->walker, self->interner, self->threads, table);
    self->ranges = g_array_new(false, false, sizeof(wk_memory_range));
    self->main_tid = (pid_t)wk_procfs_status_number(pid, "NSpid");
    return self;
}

static void detach(void *data) {
    session *self = data;
    py_threads_free(self->threads);
    py_thread_names_clear(&self->thread_names);
    py_collector_free(self->collector);
    py_code_cache_free(self->walker.codes);
    g_array_unref(self->walker.chain);
    g_array_unref(self->walker.path);
    py_tracker_free(self->tasks);
    py_interner_free(self->interner);
    g_clear_pointer(&self->mixer, py_mixer_free);
    g_array_unref(self->ranges);
    g_free(self);
}

static const char *version(const void *data) {
    return ((const session *)data)->python.version;
}

static void read_stack(session *self, wk_stack_request *request) {
    py_thread *thread = py_threads_find(self->threads, request->inner_tid);
    request->outcome = thread ? py_walk_thread(&self->walker, self->threads, self->collector,
                                               thread, request->at_rest)
                              : WK_STACK_ABSENT;
    if (request->outcome == WK_STACK_WHOLE || request->outcome == WK_STACK_TRUNCATED)
        request->stack = py_intern_path(self->interner, self->walker.path, thread,
                                        request->outcome == WK_STACK_TRUNCATED);
    py_tracker_note_stack(self->tasks, request);
}

static bool any_at_rest(const wk_stack_request *requests, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (requests[i].at_rest)
            return true;
    return false;
}

static bool has_other_interpreters(const session *self) {
    return self->newest_interpreter != self->python.main;
}

static uint64_t interpreter_list(const session *self) {
    return self->python.runtime + self->python.layout.runtime_interpreters;
}

/* Makes the round's one vectored read. */
static bool copy_memory(session *self, const wk_stack_request *requests, size_t count,
                        int64_t now_ns) {
    g_array_set_size(self->ranges, 0);
    for (size_t i = 0; i < count; i++) {
        py_thread *thread = py_threads_find(self->threads, requests[i].inner_tid);
        for (; thread; thread = thread->next)
            wk_snapshot_plan(thread->trail.snapshot, self->ranges);
    }
    py_collector_plan(self->collector, self->ranges);
    py_code_cache_plan(self->walker.codes, self->ranges, now_ns);
    /* A thread that has come to rest is not read again, so it cannot wait for the beat. */
    if (!has_other_interpreters(self) &&
        (now_ns >= self->interpreters_due_ns || any_at_rest(requests, count))) {
        self->interpreters_due_ns = now_ns + INTERPRETERS_BEAT_NS;
        wk_memory_range newest = {interpreter_list(self), &self->newest_interpreter,
                                  sizeof self->newest_interpreter, false};
        g_array_append_val(self->ranges, newest);
    }
    if (!wk_memory_read_ranges(self->python.pid, (wk_memory_range *)self->ranges->data,
                               self->ranges->len))
        return false;
    py_code_cache_take(self->walker.codes, self->ranges);
    for (size_t i = 0; i < count; i++) {
        py_thread *thread = py_threads_find(self->threads, requests[i].inner_tid);
        for (; thread; thread = thread->next)
            wk_snapshot_take(thread->trail.snapshot, self->ranges);
    }
    return true;
}

/* The first sight of a sub-interpreter takes a second copy, which includes its frames. */
static bool copy_interpreters(session *self, const wk_stack_request *requests, size_t count,
                              int64_t now_ns) {
    if (!has_other_interpreters(self)) {
        if (!copy_memory(self, requests, count, now_ns))
            return false;
        if (!has_other_interpreters(self))
            return true;
        py_code_cache_expect_other_interpreters(self->walker.codes);
        py_threads_refresh(self->threads, now_ns);
    }
    self->newest_interpreter = py_read_word(&self->python, interpreter_list(self));
    py_threads_visit_interpreters(self->threads, self->newest_interpreter, now_ns,
                                  any_at_rest(requests, count));
    return copy_memory(self, requests, count, now_ns);
}

/* A new thread may be in a sub-interpreter by the time that it is first seen, and so have a stack
 * before its state in the main interpreter is known. */
static bool may_have_new_state(const session *self, const wk_stack_request *request) {
    const py_thread *thread = py_threads_find(self->threads, request->inner_tid);
    return request->outcome == WK_STACK_ABSENT || !thread || !thread->state;
}

static bool read_stacks(void *data, wk_stack_request *requests, size_t count) {
    session *self = data;
    int64_t now_ns = wk_now_ns();
    if (!copy_interpreters(self, requests, count, now_ns))
        return false;
    bool any_unbound = false;
    for (size_t i = 0; i < count; i++) {
        read_stack(self, &requests[i]);
        any_unbound |= may_have_new_state(self, &requests[i]);
    }
    if (!any_unbound)
        return true;
    g_autofree bool *again = g_new(bool, count);
    for (size_t i = 0; i < count; i++)
        again[i] = may_have_new_state(self, &requests[i]);
    py_threads_refresh(self->threads, now_ns);
    for (size_t i = 0; i < count; i++)
        if (requests[i].outcome == WK_STACK_ABSENT ||
            (again[i] && !may_have_new_state(self, &requests[i])))
            read_stack(self, &requests[i]);
    return true;
}

static void mix_stack(void *data, const wk_native_stack *native, wk_stack_request *request) {
    session *self = data;
    if (!self->mixer)
        self->mixer = py_mixer_new(&self->python, self->table);
    if (!read_stacks(self, request, 1))
        request->outcome = WK_STACK_ABSENT;
    py_mix(self->mixer, native, self->walker.path, request);
}

static wk_state futex_state(void *data, uint64_t address) {
    return py_threads_is_gil(((const session *)data)->threads, address) ? WK_STATE_GIL
                                                                        : WK_STATE_LOCK;
}

static char *thread_name(void *data, pid_t inner_tid) {
    session *self = data;
    const py_thread *thread = py_threads_find(self->threads, inner_tid);
    char *name =
        thread ? py_thread_name(&self->python, &self->thread_names, thread->pthread, inner_tid)
               : NULL;
    /* That is its name even in a program that never imports threading. */
    return !name && inner_tid == self->main_tid ? g_strdup("MainThread") : name;
}

static pid_t likely_running(void *data) {
    const session *self = data;
    uint64_t holder =
        py_read_word(&self->python, self->python.gil + self->python.layout.gil_holder);
    const py_thread *thread = py_threads_find_by_state(self->threads, holder);
    return thread ? thread->tid : 0;
}

static void forget_thread(void *data, pid_t inner_tid) {
    session *self = data;
    py_threads_forget(self->threads, inner_tid);
    py_tracker_note_stack(self->tasks,
                          &(wk_stack_request){.inner_tid = inner_tid, .outcome = WK_STACK_ABSENT});
}

static void read_tasks(void *data, const wk_task_listener *listener) {
    py_tracker_read(((session *)data)->tasks, listener);
}

static const wk_sampler_operations SAMPLER = {
    .read_stacks = read_stacks,
    .mix_stack = mix_stack,
    .futex_state = futex_state,
    .thread_name = thread_name,
    .likely_running = likely_running,
    .forget_thread = forget_thread,
    .read_tasks = read_tasks,
};

static void find_gil_holders(void *data, GArray *inner_tids) {
    const session *self = data;
    py_find_gil_holders(&self->python, self->threads, inner_tids);
}

static GArray *read_locals(void *data, pid_t inner_tid, bool at_rest) {
    session *self = data;
    wk_stack_request request = {.inner_tid = inner_tid, .at_rest = at_rest};
    bool has_stack = read_stacks(self, &request, 1) &&
                     (request.outcome == WK_STACK_WHOLE || request.outcome == WK_STACK_TRUNCATED);
    return has_stack ? py_read_locals(&self->python, self->walker.path) : NULL;
}

static void read_task_locals(void *data, wk_task_locals_listener *listener, void *listener_data) {
    session *self = data;
    /* A tracker of its own reads every task anew. */
    py_tracker *tracker = py_tracker_new(&self->walker, self->interner, self->threads, self->table);
    py_read_task_locals(tracker, &self->walker, listener, listener_data);
    py_tracker_free(tracker);
}

static const wk_inspection_operations INSPECTION = {find_gil_holders, read_locals,
                                                    read_task_locals};

static bool can_start(void *data) {
    return py_types_can_start(&((const session *)data)->python);
}

static void *connect_types(void *data, GError **error) {
    return py_types_connect(&((const session *)data)->python, error);
}

static const wk_types_operations TYPES = {
    .can_start = can_start,
    .connect = connect_types,
    .configure = py_types_configure,
    .read = py_types_read,
    .disconnect = py_types_disconnect,
    .free = py_types_free,
};

static void *connect_debugger(void *data, const wk_debug_terms *terms, GError **error) {
    return py_debugging_connect(&((const session *)data)->python, terms, error);
}

static const wk_debugger_operations DEBUGGER = {
    .wants_file = py_debugging_wants_file,
    .can_start = can_start,
    .connect = connect_debugger,
    .send = py_debugging_send,
    .disconnect = py_debugging_disconnect,
    .silence = "a thread has not released the GIL, as in a long call to C code",
    .has_coverage = true,
};

const wk_runtime wk_python_runtime = {
    .name = "CPython 3.9 to 3.15",
    .attach = attach,
    .detach = detach,
    .version = version,
    .script_name = py_script_name,
    .sampler = &SAMPLER,
    .types = &TYPES,
    .debugger = &DEBUGGER,
    .inspection = &INSPECTION,
    .code = &py_code_operations,
};

/* Hooks through sys.monitoring.
 *
 * Events are on for all code. Unwanted code disables each of its own at first sight, and so does,
 * when sampling, a function whose types have not changed for a quota of calls. Each round brings
 * the latter back. The time between rounds and the quota follow from what the last round cost. */
#include <stdlib.h>
#include <time.h>

#include "exclusion.h"
#include "hooks.h"
#include "journal.h"
#include "recorder.h"
#include "value_types.h"

enum {
    /* The only ids that Python has not set aside for debuggers, coverage, profilers or optimisers.
     */
    FIRST_FREE_TOOL = 3,
    LAST_FREE_TOOL = 4,
    NO_TOOL = -1,

    LEAST_QUOTA = 16,
    FIRST_QUOTA = 32,
    MOST_QUOTA = 4096,
    COST_SHARE = 200,   /* rounds get one part in this many of the time */
    VALUE_COST_NS = 80, /* with its share of the event's */
    MOST_DILUTION = 5,  /* a job that is mostly idle can still bear some hooks */
    REARM_FACTOR = 3,   /* the job's threads do the rest of the work, as each function next runs */
};

#define SHORTEST_PERIOD_NS (200 * MILLISECOND)
#define SETTLED_PERIOD_NS (2000 * MILLISECOND)

typedef py_object *vector_call(py_object *callable, py_object *const *arguments, size_t count,
                               py_object *keywords);

static py_object *monitoring, *disable, *tool_name;
static int tool = NO_TOOL;
static long all_events, spare_event;
static bool sampling;
static uint32_t quota;
static _Atomic bool any_settled;
static int64_t installed_ns, due_ns, round_ns, round_cpu_ns;
static uint64_t values_before_round;

/* Both results are immortal, so a hook need not count references to them. */
static py_object *silence(code_note *note) {
    note->silenced = true;
    if (note->function)
        any_settled = true;
    return disable;
}

static py_object *silence_if_settled(code_note *note, uint32_t seen) {
    return sampling && seen >= quota ? silence(note) : none();
}

/* NULL for an event that compiled code, such as Cython's, has fired without a frame. */
static py_frame *frame_of_event(py_object *code) {
    py_frame *frame = current_frame(PyThreadState_Get());
    return frame && code_of(frame) == code && type_of(code) == &PyCode_Type ? frame : NULL;
}

static __attribute__((noinline)) code_note *find_note(py_object *code) {
    py_frame *frame = frame_of_event(code);
    return !frame ? NULL : recording ? recorder_note(frame) : note_of(code);
}

/* The note of a wanted function. Otherwise NULL, and `result` is what the hook should return. */
static inline code_note *wanted_note(py_object *code, py_object **result) {
    code_note *note = recorder_recent_note(code) ?: find_note(code);
    if (note && note->function && recording)
        return note;
    *result = note ? silence(note) : none();
    return NULL;
}

#define HOOK(name)                                                                                 \
    static py_object *name(py_object *callable __attribute__((unused)),                            \
                           py_object *const *arguments, size_t count __attribute__((unused)),      \
                           py_object *keywords __attribute__((unused)))

/* The arguments are the code, an offset in it, and but for a start the value or exception. */
HOOK(on_start) {
    py_object *result = NULL;
    code_note *note = wanted_note(arguments[0], &result);
    if (!note)
        return result;
    py_frame *frame = frame_of_event(arguments[0]);
    if (frame)
        record_call(note, frame);
    return silence_if_settled(note, note->starts);
}

HOOK(on_return) {
    py_object *result = NULL;
    code_note *note = wanted_note(arguments[0], &result);
    if (!note)
        return result;
    record_return(note, arguments[2]);
    return silence_if_settled(note, note->exits);
}

HOOK(on_yield) {
    py_object *result = NULL;
    code_note *note = wanted_note(arguments[0], &result);
    if (!note)
        return result;
    if (note->flags & PY_CODE_COROUTINE)
        return silence(note);
    record_suspension(note, arguments[2]);
    return silence_if_settled(note, note->exits);
}

/* This event cannot be disabled, so it keeps to the quota by itself. */
HOOK(on_unwind) {
    code_note *note = recorder_recent_note(arguments[0]) ?: find_note(arguments[0]);
    if (note && note->function && recording && type_of(arguments[2]) != PyExc_GeneratorExit &&
        (!sampling || note->exits < quota))
        record_raise(note);
    return none();
}

#define LOCKED(hook)                                                                               \
    HOOK(hook##_locked) {                                                                          \
        recorder_lock();                                                                           \
        py_object *result = hook(callable, arguments, count, keywords);                            \
        recorder_unlock();                                                                         \
        return result;                                                                             \
    }
LOCKED(on_start)
LOCKED(on_return)
LOCKED(on_yield)
LOCKED(on_unwind)

static const struct {
    const char *event;
    vector_call *hook, *free_threaded_hook;
} HOOKS[] = {
    {"PY_START", on_start, on_start_locked},
    {"PY_RETURN", on_return, on_return_locked},
    {"PY_YIELD", on_yield, on_yield_locked},
    {"PY_UNWIND", on_unwind, on_unwind_locked},
};

static bool succeeded(py_object *result) {
    Py_DecRef(result);
    return result != NULL;
}

/* -1 with an exception set. */
static long event_named(const char *name) {
    OWNED py_object *events = PyObject_GetAttrString(monitoring, "events");
    OWNED py_object *event = events ? PyObject_GetAttrString(events, name) : NULL;
    return event ? PyLong_AsLong(event) : -1;
}

static bool set_events(long events) {
    return succeeded(PyObject_CallMethod(monitoring, "set_events", "il", tool, events));
}

static py_object *ignore(py_object *self __attribute__((unused)),
                         py_object *arguments __attribute__((unused))) {
    return none();
}

/* The usual entry of a built-in function checks the recursion depth, and so could raise in a job
 * that is near its limit. */
static py_object *new_callback(vector_call *hook) {
    static py_method method = {"wick_hook", ignore, METHOD_NO_ARGUMENTS, NULL};
    py_object *callback = PyCFunction_NewEx(&method, NULL, NULL);
    if (callback)
        MEMBER(vector_call *, callback, builtin_entry) = hook;
    return callback;
}

static bool set_callbacks(bool on) {
    all_events = 0;
    for (size_t i = 0; i < sizeof HOOKS / sizeof *HOOKS; i++) {
        long event = event_named(HOOKS[i].event);
        vector_call *hook = layout.free_threaded ? HOOKS[i].free_threaded_hook : HOOKS[i].hook;
        OWNED py_object *callback = event < 0 ? NULL : on ? new_callback(hook) : none();
        if (!callback || !succeeded(PyObject_CallMethod(monitoring, "register_callback", "ilO",
                                                        tool, event, callback)))
            return false;
        all_events |= event;
    }
    return true;
}

/* Returns the weak references to the code that was silenced, for the caller to release and free. */
static py_object **take_silenced(bool of_unwanted_too, size_t *count) {
    notes_lock();
    size_t most = 1;
    for (const code_note *note = code_notes; note; note = note->next)
        most += note->function || of_unwanted_too;
    py_object **watchers = malloc(most * sizeof(py_object *));
    for (code_note *note = code_notes; watchers && note && *count < most; note = note->next) {
        if (!note->function && !of_unwanted_too)
            continue;
        note->starts = note->exits = 0;
        if (!note->silenced)
            continue;
        note->silenced = false;
        Py_IncRef(note->watcher);
        watchers[(*count)++] = note->watcher;
    }
    notes_unlock();
    return watchers;
}

/* For while the events are off. Code forgets what it has disabled only if it is brought up to date
 * in that state, which a change of its local events forces. restart_events() would do it as well,
 * but for every other tool too. */
static void forget_silence(bool of_unwanted_too) {
    size_t count = 0;
    py_object **watchers = take_silenced(of_unwanted_too, &count);
    for (size_t i = 0; i < count; i++) {
        OWNED py_object *watcher = watchers[i];
        OWNED py_object *code = PyObject_CallNoArgs(watcher);
        if (!code || code == none() ||
            !succeeded(PyObject_CallMethod(monitoring, "set_local_events", "iOl", tool, code,
                                           spare_event)) ||
            !succeeded(PyObject_CallMethod(monitoring, "set_local_events", "iOi", tool, code, 0)))
            PyErr_Clear();
    }
    free(watchers);
    any_settled = false;
}

/* Any code may free the id and take it for itself. */
static bool owns_tool(void) {
    OWNED py_object *owner =
        tool == NO_TOOL ? NULL : PyObject_CallMethod(monitoring, "get_tool", "i", tool);
    if (owner && owner != tool_name) {
        tool = NO_TOOL;
        if (recording)
            journal_note_missed(PY_MISSED_DISPLACED);
    }
    return owner && owner == tool_name;
}

static bool find_module(void) {
    if (!monitoring && (monitoring = PySys_GetObject("monitoring")))
        Py_IncRef(monitoring);
    if (monitoring && !disable)
        disable = PyObject_GetAttrString(monitoring, "DISABLE");
    if (disable && !tool_name)
        tool_name = PyUnicode_InternFromString("wick");
    return tool_name && (spare_event = event_named("PY_RESUME")) >= 0;
}

static bool claim_tool(py_reply *reply) {
    text owners = TEXT_IN(reply->detail);
    for (int id = LAST_FREE_TOOL; id >= FIRST_FREE_TOOL; id--) {
        OWNED py_object *owner = PyObject_CallMethod(monitoring, "get_tool", "i", id);
        if (!owner)
            return false;
        if (owner == none()) {
            if (succeeded(PyObject_CallMethod(monitoring, "use_tool_id", "iO", id, tool_name)))
                tool = id;
            return tool == id && set_callbacks(true);
        }
        text_add(&owners, owners.length ? " and " : "");
        text_add_string(&owners, owner);
    }
    reply->status = PY_REPLY_TOOLS_TAKEN;
    return false;
}

static bool install(bool every_call, py_reply *reply) {
    if (!find_module() || (!owns_tool() && !claim_tool(reply)) || !set_events(0))
        return false;
    forget_silence(true);
    sampling = !every_call;
    quota = FIRST_QUOTA;
    values_before_round = values_seen;
    installed_ns = wk_agent_now_ns();
    round_ns = installed_ns;
    round_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    due_ns = installed_ns + SHORTEST_PERIOD_NS;
    return set_events(all_events);
}

static void remove_hooks(bool in_child) {
    if (!owns_tool() || !set_events(0))
        return;
    /* In a child this would dirty a page for each function. A later `install` sees to it. */
    if (!in_child)
        forget_silence(true);
    if (set_callbacks(false) &&
        succeeded(PyObject_CallMethod(monitoring, "free_tool_id", "i", tool)))
        tool = NO_TOOL;
}

static int64_t patience_ns(void) {
    int64_t left_ns = due_ns - wk_agent_now_ns();
    return left_ns <= 0 && sampling && !any_settled ? SHORTEST_PERIOD_NS : left_ns;
}

/* Rounds grow rarer with age. Python can count only 2^24 changes of the events in a job's life,
 * and this uses a few million in years. */
static int64_t period_at(int64_t age_ns) {
    if (age_ns / 20 < SETTLED_PERIOD_NS)
        return SHORTEST_PERIOD_NS + age_ns / 20;
    return SETTLED_PERIOD_NS + age_ns / 200000;
}

/* Scales a span of the job's CPU time to the wall clock, as they related in the last round. A job
 * that gets a fraction of a core feels the same hooks that much more. */
static int64_t as_wall_time(int64_t span_ns, int64_t now_ns) {
    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    double dilution = (double)(now_ns - round_ns) / (double)(cpu_ns - round_cpu_ns + 1);
    round_ns = now_ns;
    round_cpu_ns = cpu_ns;
    dilution = dilution < MOST_DILUTION ? dilution : MOST_DILUTION;
    return dilution > 1 ? (int64_t)((double)span_ns * dilution) : span_ns;
}

static void plan_round(int64_t rearm_ns) {
    int64_t now_ns = wk_agent_now_ns(), period_ns = period_at(now_ns - installed_ns);
    int64_t hooks_ns = (int64_t)(values_seen - values_before_round) * VALUE_COST_NS;
    int64_t affordable_ns = as_wall_time((hooks_ns + REARM_FACTOR * rearm_ns) * COST_SHARE, now_ns);
    values_before_round = values_seen;
    if (affordable_ns > period_ns && quota > LEAST_QUOTA)
        quota /= 2;
    else if (2 * affordable_ns < period_ns && quota < MOST_QUOTA)
        quota *= 2;
    due_ns = now_ns + jittered(affordable_ns > period_ns ? affordable_ns : period_ns);
}

static void tend(void) {
    due_ns = wk_agent_now_ns() + SETTLED_PERIOD_NS;
    if (!owns_tool() || !sampling)
        return;
    int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!set_events(0))
        return;
    forget_silence(false);
    if (set_events(all_events))
        plan_round(clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

static void exiting(void) {
    owns_tool();
}

const hook_operations monitoring_hooks = {install, remove_hooks, patience_ns, tend, exiting};

/* Hooks through each thread's profile function, for 3.9 to 3.11.
 *
 * It cannot be switched off for one function, so sampling means windows: all threads are hooked
 * until they have used a few milliseconds of CPU, and then left alone for many times as long. A job
 * that is mostly idle is thus hooked nearly all the time.
 *
 * A thread that has another profile function is never touched. */
#include <time.h>

#include "frame_position.h"
#include "handover.h"
#include "hooks.h"
#include "interpreter.h"
#include "journal.h"
#include "recorder.h"
#include "thread_list.h"
#include "value_types.h"

enum {
    EVENT_CALL = 0,
    EVENT_RETURN = 3,
    EVENT_C_CALL = 4,
    EVENT_C_RETURN = 6,

    WINDOW_EVENTS = 16384,
    FIRST_WINDOWS = 8, /* in one, so that a short script is seen beyond its imports */
    PAUSE_FACTOR = 50, /* hooked code takes about twice its time, so this costs 1% */
};

#define WINDOW_CPU_NS (4 * MILLISECOND)
#define LONGEST_PAUSE_NS (5000 * MILLISECOND)
#define CHECK_PERIOD_NS (100 * MILLISECOND)

static profile_function on_event;

static bool sampling;
static _Atomic bool window_open;
static _Atomic int64_t due_ns;
static int64_t opened_ns, opened_cpu_ns, allowed_cpu_ns, events_left;
static uint64_t newest_serial; /* of the threads that have been hooked */

static profile_function **hook_of(py_thread_state *thread) {
    return &MEMBER(profile_function *, thread, thread_profile_function);
}

static void set_hook(py_thread_state *thread, profile_function *hook) {
    *hook_of(thread) = hook;
    refresh_hook_switch(thread);
}

static void hook_thread(py_thread_state *thread) {
    if (!*hook_of(thread))
        set_hook(thread, on_event);
    else if (*hook_of(thread) != on_event)
        journal_note_missed(PY_MISSED_DISPLACED);
}

/* For when every thread that has run should have its hook already. */
static void check_thread(py_thread_state *thread) {
    bool known = MEMBER(uint64_t, thread, thread_serial) <= newest_serial;
    if (!sampling && !*hook_of(thread) && current_frame(thread))
        journal_note_missed(known ? PY_MISSED_DISPLACED : PY_MISSED_FOREIGN_THREAD);
    hook_thread(thread);
}

static void unhook_thread(py_thread_state *thread) {
    if (*hook_of(thread) == on_event)
        set_hook(thread, NULL);
}

static void open_window(int64_t windows) {
    opened_ns = wk_agent_now_ns();
    opened_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    allowed_cpu_ns = windows * WINDOW_CPU_NS;
    events_left = sampling ? windows * WINDOW_EVENTS : INT64_MAX;
    due_ns = opened_ns + CHECK_PERIOD_NS;
    window_open = true;
}

/* Threads that run without the GIL could use more CPU time than has passed. */
static int64_t window_cpu_ns(void) {
    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - opened_cpu_ns;
    int64_t wall_ns = wk_agent_now_ns() - opened_ns;
    return cpu_ns < wall_ns ? cpu_ns : wall_ns;
}

/* A thread that this misses unhooks itself at its next event. */
static void close_window(void) {
    int64_t pause_ns = jittered(PAUSE_FACTOR * window_cpu_ns());
    due_ns = opened_ns + (pause_ns < LONGEST_PAUSE_NS ? pause_ns : LONGEST_PAUSE_NS);
    window_open = false;
    for_each_thread(unhook_thread, &newest_serial);
}

static bool is_suspended(py_frame *frame) {
    if (layout.frame_saved_top != PY_ABSENT)
        return MEMBER(void *, frame, frame_saved_top) != NULL;
    if (layout.frame_state != PY_ABSENT)
        return MEMBER(int8_t, frame, frame_state) == layout.state_suspended;
    return MEMBER(int8_t, (char *)frame - layout.generator_frame, generator_state) ==
           layout.state_suspended;
}

/* A generator that unwinds from just where it was resumed has been closed, and has not failed. */
static py_frame *resumed_frame;
static int64_t resumed_position;

static void record_generator_event(code_note *note, py_frame *frame, int event, py_object *value) {
    int64_t position = position_of(frame);
    if (event == EVENT_CALL) {
        resumed_frame = frame;
        resumed_position = position;
        if (position == -1)
            record_call(note, frame);
    } else if (value && is_suspended(frame)) {
        record_suspension(note, value);
    } else if (value) {
        record_return(note, value);
    } else if (frame != resumed_frame || position != resumed_position ||
               note->flags & PY_CODE_COROUTINE) {
        record_raise(note);
    }
}

/* The value of a return is NULL if an exception ends the call. */
static void record_event(py_frame *frame, int event, py_object *value) {
    code_note *note = recorder_recent_note(code_of(frame)) ?: recorder_note(frame);
    if (!note || !note->function)
        return;
    if (note->flags & (PY_CODE_GENERATOR | PY_CODE_COROUTINE | PY_CODE_ASYNC_GENERATOR))
        record_generator_event(note, frame, event, value);
    else if (event == EVENT_CALL)
        record_call(note, frame);
    else if (value)
        record_return(note, value);
    else
        record_raise(note);
}

static int on_event(py_object *self __attribute__((unused)), void *frame, int event,
                    py_object *argument) {
    /* Python reports the end of a call whose start it has reported, even to a hook that has left.
     */
    handover_watch(event == EVENT_C_CALL ? argument : NULL);
    if (!recording || !window_open) {
        unhook_thread(PyThreadState_Get());
        return 0;
    }
    if (event == EVENT_CALL || event == EVENT_RETURN)
        record_event(layout.minor < 11 ? frame : MEMBER(py_frame *, frame, frame_object_frame),
                     event, argument);
    /* The call that starts a thread makes its state, and returns before the thread can run. */
    if (event == EVENT_C_RETURN && newest_thread_serial() > newest_serial)
        for_each_thread(check_thread, &newest_serial);
    if (--events_left <= 0)
        close_window();
    return 0;
}

static py_reply *pending_reply;

static void look_for_profiler(py_thread_state *thread) {
    if (!*hook_of(thread) || *hook_of(thread) == on_event)
        return;
    pending_reply->status = PY_REPLY_OTHER_PROFILER;
    text name = TEXT_IN(pending_reply->detail);
    if (OBJECT_AT(thread, thread_profile_object))
        text_add_class(&name, type_of(OBJECT_AT(thread, thread_profile_object)));
}

/* Only the agent's thread may do this, as it lets go of the GIL. */
static void for_each_thread_surely(void (*action)(py_thread_state *thread)) {
    while (!for_each_thread(action, &newest_serial))
        interpreter_pause();
}

static bool install(bool every_call, py_reply *reply) {
    pending_reply = reply;
    /* One that has started since the first request only costs the calls of its own thread. */
    if (!recording)
        for_each_thread_surely(look_for_profiler);
    if (reply->status != PY_REPLY_DONE)
        return false;
    sampling = !every_call;
    for_each_thread_surely(hook_thread);
    open_window(FIRST_WINDOWS);
    return true;
}

static void remove_hooks(bool in_child) {
    window_open = false;
    if (in_child)
        unhook_thread(PyThreadState_Get());
    else
        for_each_thread_surely(unhook_thread);
}

/* On 3.11 even code that calls nothing is slower while hooked, so events alone cannot end a window.
 */
static int64_t patience_ns(void) {
    int64_t now_ns = wk_agent_now_ns();
    if (!sampling || !window_open)
        return due_ns - now_ns;
    int64_t left_ns = allowed_cpu_ns - window_cpu_ns(), idle_ns = (now_ns - opened_ns) / 4;
    idle_ns = idle_ns < CHECK_PERIOD_NS / 2 ? idle_ns : CHECK_PERIOD_NS / 2;
    return left_ns > 0 && idle_ns > left_ns ? idle_ns : left_ns;
}

static void tend(void) {
    if (!sampling) {
        for_each_thread(check_thread, &newest_serial);
        due_ns = wk_agent_now_ns() + 5 * CHECK_PERIOD_NS;
    } else if (window_open) {
        close_window();
    } else if (wk_agent_now_ns() >= due_ns && for_each_thread(hook_thread, &newest_serial)) {
        open_window(1);
    }
}

/* No frame is left by now, so a missing hook is the only trace of a profiler that came and went. */
static void exiting(void) {
    if (!sampling && *hook_of(PyThreadState_Get()) != on_event)
        journal_note_missed(PY_MISSED_DISPLACED);
}

const hook_operations profile_function_hooks = {install, remove_hooks, patience_ns, tend, exiting};

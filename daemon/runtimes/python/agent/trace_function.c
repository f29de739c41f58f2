#include "trace_function.h"

#include "call_counts.h"
#include "debugger_services.h"
#include "frame_position.h"
#include "thread_list.h"

enum {
    EVENT_CALL = 0,
    EVENT_LINE = 2,
    EVENT_RETURN = 3,
    EVENT_UNWIND = 7,
    CHAIN_COUNT = 4
};

typedef int trace_function(py_object *self, py_object *frame, int event, py_object *argument);

static py_object *receiver;
static char wanted_lines[TRACE_LINE_FILTER_SIZE];
static int wanted_events;
static bool is_counting; /* so every thread that runs should have its hook */
static uint64_t newest_serial;

/* Each function that a hook displaces gets a hook of its own, so that a thread needs no other
 * state. The first is for threads that had none. */
static trace_function *displaced[CHAIN_COUNT];
static int on_event(int chain, py_object *self, py_object *frame, int event, py_object *argument);
#define CHAIN(number)                                                                              \
    static int chain_##number(py_object *self, py_object *frame, int event, py_object *argument) { \
        return on_event(number, self, frame, event, argument);                                     \
    }
CHAIN(0)
CHAIN(1)
CHAIN(2)
CHAIN(3)
static trace_function *const CHAINS[CHAIN_COUNT] = {chain_0, chain_1, chain_2, chain_3};

static trace_function **hook_of(py_thread_state *thread) {
    return &MEMBER(trace_function *, thread, thread_trace_function);
}

static void set_hook(py_thread_state *thread, trace_function *hook) {
    if (layout.interpreter_tracers != PY_ABSENT)
        MEMBER(int, PyInterpreterState_Main(), interpreter_tracers) += !!hook - !!*hook_of(thread);
    *hook_of(thread) = hook;
    refresh_hook_switch(thread);
}

static void update_thread(py_thread_state *thread) {
    trace_function *present = *hook_of(thread);
    for (int chain = 0; chain < CHAIN_COUNT; chain++) {
        if (present != CHAINS[chain])
            continue;
        if (!wanted_events)
            set_hook(thread, displaced[chain]);
        return;
    }
    if (is_counting && current_frame(thread))
        call_counts_note_missed();
    for (int chain = present != NULL; wanted_events && chain < CHAIN_COUNT; chain++) {
        if (displaced[chain] && displaced[chain] != present)
            continue;
        displaced[chain] = present;
        set_hook(thread, CHAINS[chain]);
        return;
    }
}

/* Python reports each resumption of a generator as a call too. */
static void count_call(py_object *object) {
    py_frame *frame =
        layout.minor < 11 ? (py_frame *)object : MEMBER(py_frame *, object, frame_object_frame);
    if (position_of(frame) < 0)
        call_counts_add(code_of(frame));
}

static int on_event(int chain, py_object *self, py_object *frame, int event, py_object *argument) {
    if (displaced[chain] && displaced[chain](self, frame, event, argument) != 0)
        return -1;
    /* The thread that starts another has its next event before that one can run. */
    if (!wanted_events)
        update_thread(PyThreadState_Get());
    else if (newest_thread_serial() > newest_serial)
        for_each_thread(update_thread, &newest_serial);
    event = event == EVENT_RETURN && !argument ? EVENT_UNWIND : event;
    if (!(wanted_events >> event & 1) ||
        (event == EVENT_LINE &&
         !wanted_lines[(unsigned)PyFrame_GetLineNumber(frame) % TRACE_LINE_FILTER_SIZE]))
        return 0;
    if (event == EVENT_CALL) {
        count_call(frame);
        return 0;
    }
    OWNED py_object *arguments = Py_BuildValue("(OiO)", frame, event, argument ?: none());
    OWNED py_object *result = call_hook(receiver, arguments);
    return result ? 0 : -1;
}

void trace_threads(py_object *callback, const char *lines, int events) {
    OWNED py_object *previous __attribute__((unused)) = receiver;
    receiver = events ? callback : NULL;
    Py_IncRef(receiver);
    memcpy(wanted_lines, lines, sizeof wanted_lines);
    wanted_events = events;
    bool counts = events >> EVENT_CALL & 1;
    is_counting &= counts;
    for_each_thread(update_thread, &newest_serial);
    is_counting = counts;
}

void trace_forget(void) {
    wanted_events = 0;
    is_counting = false;
}

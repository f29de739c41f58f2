#include "debugger_services.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

#include "call_counts.h"
#include "exclusion.h"
#include "hooks.h"
#include "interruption.h"
#include "outbox.h"
#include "trace_function.h"

/* It lives on the stack of the thread that makes it. */
typedef struct limited_call {
    addressee thread;
    int64_t due_ns;
    bool was_interrupted;
    struct limited_call *next;
} limited_call;

static limited_call *calls; /* under the recorder's lock */
static _Atomic bool is_open;
static _Atomic uint32_t current_epoch;

static py_object *new_none(void) {
    Py_IncRef(none());
    return none();
}

void hide_thread(void) {
    if (layout.minor >= 11)
        PyThreadState_EnterTracing(PyThreadState_Get());
    else
        MEMBER(int, PyThreadState_Get(), thread_in_hook)++;
}

void show_thread(void) {
    if (layout.minor >= 11)
        PyThreadState_LeaveTracing(PyThreadState_Get());
    else
        MEMBER(int, PyThreadState_Get(), thread_in_hook)--;
}

py_object *call_hook(py_object *function, py_object *arguments) {
    Py_IncRef(function);
    OWNED py_object *kept = function;
    py_object *result = arguments ? PyObject_Call(kept, arguments, NULL) : NULL;
    if (result || !PyErr_ExceptionMatches(PyExc_RecursionError))
        return result;
    PyErr_Clear();
    return new_none();
}

void interrupt_calls(bool all) {
    int64_t now_ns = wk_agent_now_ns();
    recorder_lock();
    for (limited_call *each = calls; each; each = each->next) {
        if (!all && now_ns < each->due_ns)
            continue;
        each->was_interrupted = true;
        interruption_send(each->thread);
    }
    recorder_unlock();
}

#define SERVICE(name)                                                                              \
    static py_object *name(py_object *self __attribute__((unused)),                                \
                           py_object *argument __attribute__((unused)))

SERVICE(call_within) {
    limited_call call = {interruption_own_address(),
                         .due_ns = wk_agent_now_ns() +
                                   PyLong_AsLong(tuple_items(argument)[0]) * MILLISECOND};
    OWNED py_object *rest = PyTuple_GetSlice(argument, 2, length_of(argument));
    if (!rest)
        return NULL;
    recorder_lock();
    call.next = calls;
    calls = &call;
    recorder_unlock();
    py_object *result = PyObject_Call(tuple_items(argument)[1], rest, NULL);
    recorder_lock();
    limited_call **place = &calls;
    while (*place && *place != &call)
        place = &(*place)->next;
    if (*place)
        *place = call.next;
    recorder_unlock();
    /* One that came too late would be raised in the job's own code. */
    if (call.was_interrupted)
        interruption_withdraw();
    return result;
}

SERVICE(send_message) {
    const char *bytes = PyBytes_AsString(argument);
    if (!bytes)
        return NULL;
    py_thread_state *thread = PyEval_SaveThread();
    if (is_open)
        outbox_send_debugging(bytes, (size_t)length_of(argument));
    PyEval_RestoreThread(thread);
    return new_none();
}

SERVICE(now_ms) {
    return Py_BuildValue("L", (long long)(wk_agent_now_ns() / MILLISECOND));
}

SERVICE(thread_id) {
    return Py_BuildValue("k", PyThread_get_thread_ident());
}

static void run_spawned(void *function) {
    int state = PyGILState_Ensure();
    hide_thread();
    Py_DecRef(PyObject_CallNoArgs(function));
    PyErr_Clear();
    Py_DecRef(function);
    show_thread();
    PyGILState_Release(state);
}

SERVICE(spawn) {
    Py_IncRef(argument);
    if (PyThread_start_new_thread(run_spawned, argument) != ULONG_MAX)
        return new_none();
    Py_DecRef(argument);
    PyErr_SetString(PyExc_RuntimeError, "the job may start no more threads; see its ulimits");
    return NULL;
}

SERVICE(epoch) {
    return Py_BuildValue("k", (unsigned long)current_epoch);
}

SERVICE(wake) {
    current_epoch++;
    wk_agent_syscall(SYS_futex, (long)&current_epoch, FUTEX_WAKE_PRIVATE, INT_MAX, 0, 0, 0);
    return new_none();
}

SERVICE(wait_for_wake) {
    long seen = PyLong_AsLong(argument);
    py_thread_state *thread = PyEval_SaveThread();
    /* With a time limit, a signal ends the wait even if its handler restarts calls. Another thread
     * may also have taken a signal whose Python handler is this one's to run. */
    struct timespec limit = {.tv_sec = 1};
    wk_agent_syscall(SYS_futex, (long)&current_epoch, FUTEX_WAIT_PRIVATE, seen, (long)&limit, 0, 0);
    PyEval_RestoreThread(thread);
    return new_none();
}

SERVICE(store_locals) {
    if (layout.minor < 13)
        PyFrame_LocalsToFast(argument, false);
    return new_none();
}

/* Compiled code, such as Cython's, may fire an event without a frame of its own. */
SERVICE(run_hook) {
    py_object *frame = PyEval_GetFrame();
    OWNED py_object *code = frame ? PyFrame_GetCode(frame) : NULL;
    if (!is_open || !length_of(argument) || code != tuple_items(argument)[0])
        return new_none();
    OWNED py_object *first = Py_BuildValue("(O)", frame);
    OWNED py_object *all = first ? PySequence_Concat(first, argument) : NULL;
    uint32_t began = current_epoch;
    py_object *result = call_hook(self, all);
    if (!result || began == current_epoch)
        return result;
    Py_DecRef(result);
    return new_none();
}

SERVICE(hook) {
    static py_method method = {"wick_debugger", run_hook, METHOD_ANY_ARGUMENTS, NULL};
    return PyCFunction_NewEx(&method, argument, NULL);
}

SERVICE(trace) {
    py_object **items = tuple_items(argument);
    trace_threads(items[0], PyBytes_AsString(items[1]), (int)PyLong_AsLong(items[2]));
    return new_none();
}

SERVICE(count_call) {
    if (is_open && length_of(argument))
        call_counts_add(tuple_items(argument)[0]);
    return new_none();
}

SERVICE(drain_calls) {
    return Py_BuildValue("i", call_counts_drain(argument));
}

py_object *services_open(void) {
    static py_method methods[] = {
        {"send", send_message, METHOD_ONE_ARGUMENT, NULL},
        {"now_ms", now_ms, METHOD_NO_ARGUMENTS, NULL},
        {"thread_id", thread_id, METHOD_NO_ARGUMENTS, NULL},
        {"spawn", spawn, METHOD_ONE_ARGUMENT, NULL},
        {"epoch", epoch, METHOD_NO_ARGUMENTS, NULL},
        {"wake", wake, METHOD_NO_ARGUMENTS, NULL},
        {"wait", wait_for_wake, METHOD_ONE_ARGUMENT, NULL},
        {"call_within", call_within, METHOD_ANY_ARGUMENTS, NULL},
        {"store_locals", store_locals, METHOD_ONE_ARGUMENT, NULL},
        {"hook", hook, METHOD_ONE_ARGUMENT, NULL},
        {"trace", trace, METHOD_ANY_ARGUMENTS, NULL},
        {"count_call", count_call, METHOD_ANY_ARGUMENTS, NULL},
        {"drain_calls", drain_calls, METHOD_ONE_ARGUMENT, NULL},
    };
    py_object *services = Py_BuildValue("{}");
    for (size_t i = 0; services && i < sizeof methods / sizeof *methods; i++) {
        OWNED py_object *function = PyCFunction_NewEx(&methods[i], NULL, NULL);
        if (!function || PyDict_SetItemString(services, methods[i].name, function) != 0) {
            Py_DecRef(services);
            return NULL;
        }
    }
    is_open = true;
    return services;
}

void services_close(bool in_child) {
    is_open = false;
    if (in_child) {
        calls = NULL;
        trace_forget();
    }
}

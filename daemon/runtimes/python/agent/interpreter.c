#include "interpreter.h"

#include <stdatomic.h>
#include <unistd.h>

/* Python ends or hangs a thread that asks for the GIL during shutdown. So an exit handler waits for
 * the agent's thread to be outside, and bars the way. */
typedef enum {
    OUTSIDE,
    INSIDE,
    BARRED
} whereabouts;

static _Atomic whereabouts place;
static py_thread_state *own_state;
static const interpreter_events *subscriber;
static bool collector_was_on;

bool interpreter_is_exiting(void) {
    return place == BARRED;
}

/* Python starts no collection while it believes that one is under way. */
static int *collector_is_busy(void) {
    return &MEMBER(int, &MEMBER(char, PyInterpreterState_Main(), interpreter_collector),
                   collector_busy);
}

bool collector_suspend(void) {
    bool was_on = layout.minor < 12 && !*collector_is_busy();
    if (was_on)
        *collector_is_busy() = true;
    return was_on;
}

void collector_resume(bool was_on) {
    if (was_on)
        *collector_is_busy() = false;
}

static void take_gil(void) {
    PyEval_RestoreThread(own_state);
    collector_was_on = collector_suspend();
}

static void release_gil(void) {
    collector_resume(collector_was_on);
    PyEval_SaveThread();
}

bool interpreter_enter(void) {
    whereabouts expected = OUTSIDE;
    if (!atomic_compare_exchange_strong(&place, &expected, INSIDE))
        return false;
    if (!Py_IsInitialized()) {
        place = own_state ? BARRED : OUTSIDE;
        return false;
    }
    if (!own_state) {
        /* This locks the list of threads without the GIL, and before 3.12 a child inherits that. */
        wk_agent_delay_forks(true);
        own_state = PyThreadState_New(PyInterpreterState_Main());
        wk_agent_delay_forks(false);
    }
    if (!own_state) {
        place = OUTSIDE;
        return false;
    }
    take_gil();
    return true;
}

void interpreter_pause(void) {
    release_gil();
    wk_agent_wait(1);
    take_gil();
}

void interpreter_leave(void) {
    PyErr_Clear();
    release_gil();
    place = OUTSIDE;
}

void interpreter_leave_for_good(void) {
    PyErr_Clear();
    PyThreadState_Clear(own_state);
    collector_resume(collector_was_on);
    own_state = NULL;
    PyThreadState_DeleteCurrent();
    place = OUTSIDE;
}

void interpreter_forget_thread(void) {
    own_state = NULL;
    if (place == INSIDE)
        place = OUTSIDE;
}

static int run_if_returned(void *data) {
    enum {
        MOST_TRIES = 1 << 16
    };
    interpreter_errand *errand = data;
    if (current_frame(PyThreadState_Get()) != errand->frame && ++errand->tries < MOST_TRIES &&
        Py_AddPendingCall(run_if_returned, errand) == 0)
        return 0;
    errand->frame = NULL;
    errand->run();
    PyErr_Clear();
    return 0;
}

void interpreter_after_call(interpreter_errand *errand) {
    bool is_pending = errand->frame;
    errand->frame = current_frame(PyThreadState_Get());
    errand->tries = 0;
    if (!is_pending && Py_AddPendingCall(run_if_returned, errand) != 0)
        errand->frame = NULL;
}

static py_object *finish_event(void (*handler)(void)) {
    handler();
    PyErr_Clear();
    Py_IncRef(none());
    return none();
}

#define EVENT(name)                                                                                \
    static py_object *name(py_object *self __attribute__((unused)),                                \
                           py_object *arguments __attribute__((unused)))

EVENT(on_fork) {
    return finish_event(subscriber->before_fork);
}

EVENT(on_parent) {
    return finish_event(subscriber->in_parent);
}

EVENT(on_child) {
    return finish_event(subscriber->in_child);
}

static bool subscribe_to_exit(void);

static void subscribe_to_exit_again(void) {
    subscribe_to_exit();
}

static void ignore(void) {}

EVENT(on_exit_handlers) {
    /* The job may run its exit handlers itself and go on. That forgets them all. */
    static interpreter_errand again = {.run = subscribe_to_exit_again};
    if (PyEval_GetGlobals()) {
        interpreter_after_call(&again);
        return finish_event(ignore);
    }
    while (true) {
        whereabouts expected = OUTSIDE;
        if (atomic_compare_exchange_strong(&place, &expected, BARRED) || expected == BARRED)
            return finish_event(subscriber->at_exit);
        py_thread_state *thread = PyEval_SaveThread();
        usleep(200);
        PyEval_RestoreThread(thread);
    }
}

py_object *loaded_module(const char *name) {
    return PyDict_GetItemString(PyImport_GetModuleDict(), name);
}

/* A new reference. An import would run the job's import hooks, and wait for locks that it holds. */
static py_object *built_in_module(const char *name) {
    py_object *module = loaded_module(name), *importer = loaded_module("_imp");
    if (module || !importer) {
        Py_IncRef(module);
        return module;
    }
    OWNED py_object *specification = PyModule_New("specification");
    OWNED py_object *name_object = PyUnicode_InternFromString(name);
    if (!specification || !name_object ||
        PyObject_SetAttrString(specification, "name", name_object) != 0 ||
        !(module = PyObject_CallMethod(importer, "create_builtin", "O", specification)))
        return NULL;
    Py_DecRef(PyObject_CallMethod(importer, "exec_builtin", "O", module));
    return module;
}

static bool subscribe_to_exit(void) {
    static py_method method = {"wick_at_exit", on_exit_handlers, METHOD_NO_ARGUMENTS, NULL};
    OWNED py_object *module = built_in_module("atexit");
    /* On 3.9 the handlers live in the module, of which there must be only one. */
    if (!module || PyErr_Occurred() ||
        (layout.minor == 9 && PyDict_SetItemString(PyImport_GetModuleDict(), "atexit", module)))
        return false;
    OWNED py_object *result =
        PyObject_CallMethod(module, "register", "N", PyCFunction_NewEx(&method, NULL, NULL));
    return result != NULL;
}

static bool subscribe_to_forks(void) {
    static py_method before = {"wick_before_fork", on_fork, METHOD_NO_ARGUMENTS, NULL};
    static py_method parent = {"wick_in_parent", on_parent, METHOD_NO_ARGUMENTS, NULL};
    static py_method child = {"wick_in_child", on_child, METHOD_NO_ARGUMENTS, NULL};
    OWNED py_object *module = built_in_module("posix");
    OWNED py_object *function = module ? PyObject_GetAttrString(module, "register_at_fork") : NULL;
    OWNED py_object *positional = function ? Py_BuildValue("()") : NULL;
    if (!positional)
        return false;
    OWNED py_object *keywords =
        Py_BuildValue("{sNsNsN}", "before", PyCFunction_NewEx(&before, NULL, NULL),
                      "after_in_parent", PyCFunction_NewEx(&parent, NULL, NULL), "after_in_child",
                      PyCFunction_NewEx(&child, NULL, NULL));
    OWNED py_object *result = keywords ? PyObject_Call(function, positional, keywords) : NULL;
    return result != NULL;
}

bool interpreter_subscribe(const interpreter_events *events) {
    static bool to_exit, to_forks;
    subscriber = events;
    to_exit = to_exit || subscribe_to_exit();
    to_forks = to_forks || (to_exit && subscribe_to_forks());
    return to_forks;
}

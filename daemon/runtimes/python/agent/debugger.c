#include "debugger.h"

#include <stdatomic.h>

#include "debugger_services.h"
#include "hooks.h"

enum {
    FILE_INPUT = 257 /* for Py_CompileString */
};

static py_object *_Atomic session; /* the module */
static _Atomic int64_t due_ns;

/* Takes over `arguments`. Returns -1 for an exception, and otherwise an integer result, or 0. */
static long call(py_object *module, const char *name, py_object *arguments) {
    OWNED py_object *taken = arguments;
    py_object *function = PyDict_GetItemString(PyModule_GetDict(module), name);
    hide_thread();
    OWNED py_object *result = function && taken ? PyObject_Call(function, taken, NULL) : NULL;
    show_thread();
    return !result ? -1 : result == none() ? 0 : PyLong_AsLong(result);
}

static py_object *load(const char *bundle, size_t size) {
    size_t skipped = strlen(bundle) + 1;
    OWNED py_object *code = Py_CompileStringExFlags(bundle, "<wick loader>", FILE_INPUT, NULL, 0);
    OWNED py_object *names =
        code ? Py_BuildValue("{sO}", "__builtins__", PyEval_GetBuiltins()) : NULL;
    OWNED py_object *done = names ? PyEval_EvalCode(code, names, names) : NULL;
    if (!done || skipped > size)
        return NULL;
    OWNED py_object *arguments = Py_BuildValue(
        "(NON)", PyBytes_FromStringAndSize(bundle + skipped, (ptrdiff_t)(size - skipped)),
        PyImport_GetModuleDict(), services_open());
    return arguments ? PyObject_Call(PyDict_GetItemString(names, "load"), arguments, NULL) : NULL;
}

bool debugger_begin(const py_request *request, const char *bundle) {
    debugger_end(false);
    hide_thread();
    OWNED py_object *module = load(bundle, request->payload_size);
    show_thread();
    if (!module || call(module, "begin",
                        Py_BuildValue("(iI)", (int)(request->flags & PY_DEBUG_AT_START),
                                      request->pause_limit_ms)) <= 0)
        return false;
    Py_IncRef(module);
    session = module;
    due_ns = 0;
    return true;
}

void debugger_handle(const char *json, size_t size) {
    if (session)
        call(session, "handle",
             Py_BuildValue("(N)", PyBytes_FromStringAndSize(json, (ptrdiff_t)size)));
    due_ns = 0;
}

int64_t debugger_patience_ns(void) {
    return session ? due_ns - wk_agent_now_ns() : INT64_MAX;
}

void debugger_tend(void) {
    enum {
        RETRY_MS = 250
    };
    if (!session)
        return;
    interrupt_calls(false);
    long wait_ms = call(session, "tend", Py_BuildValue("()"));
    if (wait_ms < 0 && !PyErr_Occurred())
        debugger_end(false);
    PyErr_Clear();
    due_ns = wk_agent_now_ns() + (wait_ms > 0 ? wait_ms : RETRY_MS) * MILLISECOND;
}

void debugger_end(bool in_child) {
    OWNED py_object *module = atomic_exchange(&session, NULL);
    if (!module)
        return;
    PyErr_Clear();
    services_close(false);
    interrupt_calls(true);
    call(module, "end", Py_BuildValue("(i)", in_child));
    PyErr_Clear();
}

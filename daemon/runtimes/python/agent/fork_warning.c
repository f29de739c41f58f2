#include "fork_warning.h"

#include <fcntl.h>
#include <unistd.h>

#include "interpreter.h"

enum {
    THREAD_COUNT_FIELD = 18 /* of /proc/PID/stat, after the name */
};

#define GRACE_NS INT64_C(100000000)

enum {
    CALL_COUNT = 2
};
static const char *const CALLS[CALL_COUNT] = {"fork", "forkpty"};

static py_object *filters, *added[CALL_COUNT];
static _Atomic int64_t due_back_ns; /* 0 unless there is a filter whose fork is over */

/* Python is about to read the same file, so no seccomp filter can mind. */
static bool has_two_threads(void) {
    char stat[512];
    int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, stat, sizeof stat), at = size;
    close(file);
    while (at > 0 && stat[at - 1] != ')')
        at--;
    for (int field = 0; at < size && field < THREAD_COUNT_FIELD; at++)
        field += stat[at] == ' ';
    return at > 0 && at + 1 < size && stat[at] == '2' && stat[at + 1] == ' ';
}

void fork_warning_hide(void) {
    fork_warning_restore();
    if (layout.minor < 12 || !has_two_threads())
        return;
    py_object *module = loaded_module("warnings");
    module = module ? module : loaded_module("_warnings");
    OWNED py_object *list = module ? PyObject_GetAttrString(module, "filters") : NULL;
    if (!list || type_of(list) != &PyList_Type)
        return;
    Py_IncRef(list);
    filters = list;
    for (size_t i = 0; i < CALL_COUNT; i++) {
        py_object *message = PyUnicode_FromFormat("This process (pid=%d) is multi-threaded, use of "
                                                  "%s() may lead to deadlocks in the child.",
                                                  (int)getpid(), CALLS[i]);
        /* A plain string in place of a pattern must match the whole message. */
        added[i] = Py_BuildValue("(sNOOi)", "ignore", message, PyExc_DeprecationWarning, none(), 0);
        if (!added[i] || PyList_Insert(list, 0, added[i]) != 0)
            return;
    }
}

void fork_warning_restore(void) {
    OWNED py_object *list = filters;
    filters = NULL;
    due_back_ns = 0;
    for (size_t call = 0; call < CALL_COUNT; call++) {
        OWNED py_object *item = added[call];
        added[call] = NULL;
        for (ptrdiff_t i = list ? length_of(list) : 0; i-- > 0;)
            if (list_items(list)[i] == item)
                PyList_SetSlice(list, i, i + 1, NULL);
    }
}

/* Only the main thread runs errands, so the agent's thread sees to it too, a little later. */
void fork_warning_note_forked(void) {
    static interpreter_errand restore = {.run = fork_warning_restore};
    if (!filters)
        return;
    due_back_ns = wk_agent_now_ns() + GRACE_NS;
    interpreter_after_call(&restore);
}

bool fork_warning_is_due_back(void) {
    int64_t due_ns = due_back_ns;
    return due_ns && wk_agent_now_ns() >= due_ns;
}

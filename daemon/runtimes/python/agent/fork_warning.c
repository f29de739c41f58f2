#include "fork_warning.h"

#include <fcntl.h>
#include <unistd.h>

#include "interpreter.h"

enum {
    THREAD_COUNT_FIELD = 18 /* of /proc/PID/stat, after the name */
};

#define GRACE_NS INT64_C(100000000)

static py_object *filters, *filter;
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
    py_object *message = PyUnicode_FromFormat("This process (pid=%d) is multi-threaded, use of "
                                              "fork() may lead to deadlocks in the child.",
                                              (int)getpid());
    /* A plain string in place of a pattern must match the whole message. */
    filter = Py_BuildValue("(sNOOi)", "ignore", message, PyExc_DeprecationWarning, none(), 0);
    if (!filter)
        return;
    Py_IncRef(list);
    filters = list;
    PyList_Insert(list, 0, filter);
}

void fork_warning_restore(void) {
    OWNED py_object *list = filters;
    OWNED py_object *item = filter;
    filters = filter = NULL;
    due_back_ns = 0;
    for (ptrdiff_t i = list ? length_of(list) : 0; i-- > 0;)
        if (list_items(list)[i] == item)
            PyList_SetSlice(list, i, i + 1, NULL);
}

void fork_warning_note_forked(void) {
    if (filter)
        due_back_ns = wk_agent_now_ns() + GRACE_NS;
}

bool fork_warning_is_due_back(void) {
    int64_t due_ns = due_back_ns;
    return due_ns && wk_agent_now_ns() >= due_ns;
}

#include "fork_warning.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "exclusion.h"
#include "interpreter.h"

enum {
    THREAD_COUNT_FIELD = 18 /* of /proc/PID/stat, after the name */
};

#define GRACE_NS INT64_C(100000000)

static py_object *_Atomic hidden;   /* a tuple of the list of filters and those added to it */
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

/* A plain string in place of a pattern must match the whole message. */
static py_object *new_filter(const char *call) {
    py_object *message = PyUnicode_FromFormat("This process (pid=%d) is multi-threaded, use of "
                                              "%s() may lead to deadlocks in the child.",
                                              (int)getpid(), call);
    return Py_BuildValue("(sNOOi)", "ignore", message, PyExc_DeprecationWarning, none(), 0);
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
    py_object *all = Py_BuildValue("(ONN)", list, new_filter("fork"), new_filter("forkpty"));
    for (ptrdiff_t i = 1; all && i < length_of(all); i++)
        PyList_Insert(list, 0, tuple_items(all)[i]);
    hidden = all;
}

void fork_warning_restore(void) {
    OWNED py_object *all = atomic_exchange(&hidden, NULL);
    due_back_ns = 0;
    if (!all)
        return;
    py_object *list = tuple_items(all)[0];
    py_critical_section section;
    container_lock(&section, list);
    for (ptrdiff_t added = 1; added < length_of(all); added++)
        for (ptrdiff_t i = length_of(list); i-- > 0;)
            if (list_items(list)[i] == tuple_items(all)[added])
                PyList_SetSlice(list, i, i + 1, NULL);
    container_unlock(&section);
}

/* Only the main thread runs errands, so the agent's thread sees to it too, a little later. */
void fork_warning_note_forked(void) {
    static interpreter_errand restore = {.run = fork_warning_restore};
    if (!hidden)
        return;
    due_back_ns = wk_agent_now_ns() + GRACE_NS;
    interpreter_after_call(&restore);
}

bool fork_warning_is_due_back(void) {
    int64_t due_ns = due_back_ns;
    return due_ns && wk_agent_now_ns() >= due_ns;
}

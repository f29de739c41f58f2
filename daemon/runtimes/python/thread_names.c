#include "thread_names.h"

#include "objects.h"
#include "wick/clock.h"

/* A search reads the name of every module, so it gets one part in this many of the time. */
enum {
    SEARCH_SHARE = 50
};

static uint64_t find_active(const py_interpreter *python, py_thread_names *names) {
    uint64_t modules = py_read_word(python, python->main + python->layout.interpreter_modules);
    g_autoptr(GArray) loaded = py_read_dict(python, modules);
    uint64_t threading = py_find_item(python, loaded, "threading", &names->threading_key);
    g_autoptr(GArray) globals = py_read_attributes(python, threading);
    return py_find_item(python, globals, "_active", &names->active_key);
}

static char *look_up(const py_interpreter *python, py_thread_names *names, uint64_t pthread,
                     pid_t tid) {
    g_autoptr(GArray) active = py_read_dict(python, names->active);
    for (guint i = 0; i < active->len; i++) {
        const py_item *item = &g_array_index(active, py_item, i);
        /* An int of this size is its own hash. */
        if (item->hash != pthread || py_read_unsigned(python, item->key) != pthread)
            continue;
        g_autoptr(GArray) attributes = py_read_attributes(python, item->value);
        /* The C library gives an ended thread's pthread to the next one. A forked child's first
         * thread may keep its parent's id, so only a later id counts against it. */
        uint64_t owner = py_read_unsigned(
            python, py_find_item(python, attributes, "_native_id", &names->tid_key));
        if (owner > (uint64_t)tid)
            return NULL;
        return py_read_string(python, py_find_item(python, attributes, "_name", &names->name_key),
                              NULL);
    }
    return NULL;
}

char *py_thread_name(const py_interpreter *python, py_thread_names *names, uint64_t pthread,
                     pid_t tid) {
    char *name = look_up(python, names, pthread, tid);
    int64_t start_ns = wk_now_ns();
    if (name || start_ns < names->search_due_ns)
        return name;
    int64_t cpu_before_ns = wk_thread_cpu_ns();
    names->active = find_active(python, names);
    names->search_due_ns = start_ns + SEARCH_SHARE * (wk_thread_cpu_ns() - cpu_before_ns);
    return look_up(python, names, pthread, tid);
}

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

/* With `exactly`, only a Thread that has this very id will do. */
static char *read_name(const py_interpreter *python, py_thread_names *names, uint64_t pthread,
                       pid_t tid, bool exactly) {
    void *thread =
        names->threads ? g_hash_table_lookup(names->threads, GSIZE_TO_POINTER(pthread)) : NULL;
    if (!thread)
        return NULL;
    g_autoptr(GArray) attributes = py_read_attributes(python, GPOINTER_TO_SIZE(thread));
    /* The C library gives an ended thread's pthread to the next one. A forked child's first
     * thread may keep its parent's id, so only a later id counts against it. */
    uint64_t owner =
        py_read_unsigned(python, py_find_item(python, attributes, "_native_id", &names->tid_key));
    if (exactly ? owner != (uint64_t)tid : owner > (uint64_t)tid)
        return NULL;
    return py_read_string(python, py_find_item(python, attributes, "_name", &names->name_key),
                          NULL);
}

static void index_threads(const py_interpreter *python, py_thread_names *names) {
    py_thread_names_clear(names);
    names->threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) active = py_read_dict(python, names->active);
    for (guint i = 0; i < active->len; i++) {
        const py_item *item = &g_array_index(active, py_item, i);
        /* The key is the pthread, and an int of that size is its own hash. */
        g_hash_table_insert(names->threads, GSIZE_TO_POINTER(item->hash),
                            GSIZE_TO_POINTER(item->value));
    }
}

static char *look_up(const py_interpreter *python, py_thread_names *names, uint64_t pthread,
                     pid_t tid) {
    char *name = read_name(python, names, pthread, tid, true);
    if (name || !names->active)
        return name;
    index_threads(python, names);
    return read_name(python, names, pthread, tid, false);
}

void py_thread_names_clear(py_thread_names *names) {
    g_clear_pointer(&names->threads, g_hash_table_unref);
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

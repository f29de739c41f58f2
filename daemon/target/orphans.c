#include "orphans.h"

#include <unistd.h>

#include "wick/clock.h"

#define BIRTH_MEMORY_NS WK_SECOND

enum {
    MOST_NEW_PIDS = 4096, /* in one search */
    MOST_BIRTHS = 256,
};

typedef struct {
    pid_t pid, parent;
    int64_t seen_ns;
} birth;

struct wk_orphans {
    GHashTable *followed; /* wk_procfs_stat by pid */
    birth births[MOST_BIRTHS];
    uint32_t birth_count;
    pid_t searched; /* the newest pid at the last search */
};

wk_orphans *wk_orphans_new(void) {
    wk_orphans *orphans = g_new0(wk_orphans, 1);
    orphans->followed = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return orphans;
}

void wk_orphans_free(wk_orphans *orphans) {
    g_hash_table_unref(orphans->followed);
    g_free(orphans);
}

static const wk_procfs_stat *followed(const wk_orphans *orphans, pid_t pid) {
    return g_hash_table_lookup(orphans->followed, GINT_TO_POINTER(pid));
}

void wk_orphans_note_process(wk_orphans *orphans, pid_t pid, const wk_procfs_stat *stat) {
    if (!g_hash_table_size(orphans->followed))
        orphans->searched = wk_procfs_newest_pid();
    if (stat->stack_start || !followed(orphans, pid))
        g_hash_table_insert(orphans->followed, GINT_TO_POINTER(pid), g_memdup2(stat, sizeof *stat));
}

void wk_orphans_forget_process(wk_orphans *orphans, pid_t pid) {
    g_hash_table_remove(orphans->followed, GINT_TO_POINTER(pid));
}

void wk_orphans_note_birth(wk_orphans *orphans, pid_t pid, pid_t parent) {
    orphans->births[orphans->birth_count++ % MOST_BIRTHS] = (birth){pid, parent, wk_now_ns()};
}

/* A fork keeps the stack where it is, and an exec picks a random place. */
static pid_t find_by_memory(const wk_orphans *orphans, const wk_procfs_stat *stat) {
    GHashTableIter each;
    void *pid, *other;
    g_hash_table_iter_init(&each, orphans->followed);
    while (stat->stack_start && g_hash_table_iter_next(&each, &pid, &other))
        if (((const wk_procfs_stat *)other)->stack_start == stat->stack_start)
            return GPOINTER_TO_INT(pid);
    return 0;
}

/* It is in a session or group that a recent child made, or that the child would have passed on. */
static pid_t find_by_birth(const wk_orphans *orphans, pid_t pid, const wk_procfs_stat *stat) {
    int64_t oldest_ns = wk_now_ns() - BIRTH_MEMORY_NS;
    for (uint32_t i = 0; i < MIN(orphans->birth_count, MOST_BIRTHS); i++) {
        const birth *child = &orphans->births[i];
        const wk_procfs_stat *parent = followed(orphans, child->parent);
        if (parent && child->seen_ns > oldest_ns && child->pid < pid &&
            (stat->session == child->pid || stat->group == child->pid ||
             stat->group == parent->group))
            return child->parent;
    }
    return 0;
}

static pid_t find_ancestor(const wk_orphans *orphans, pid_t pid) {
    wk_procfs_stat stat;
    /* Most have ended by now, which this is the cheapest way to learn. */
    if (getsid(pid) < 0 || followed(orphans, pid) || !wk_procfs_read_stat(pid, &stat, NULL) ||
        stat.is_further_thread || stat.exiting)
        return 0;
    if (followed(orphans, stat.parent))
        return stat.parent;
    if (followed(orphans, stat.session))
        return stat.session;
    bool may_be_orphan = stat.parent == 1 || getsid(stat.parent) != stat.session;
    if (!may_be_orphan)
        return 0;
    pid_t ancestor = find_by_memory(orphans, &stat);
    return ancestor ? ancestor : find_by_birth(orphans, pid, &stat);
}

void wk_orphans_search(wk_orphans *orphans, void (*found)(pid_t pid, pid_t ancestor, void *data),
                       void *data) {
    pid_t newest = wk_procfs_newest_pid();
    pid_t last = orphans->searched <= newest ? orphans->searched : 1; /* pids wrap around */
    orphans->searched = newest;
    for (pid_t pid = MAX(last, newest - MOST_NEW_PIDS) + 1; pid <= newest; pid++) {
        pid_t ancestor = find_ancestor(orphans, pid);
        if (ancestor)
            found(pid, ancestor, data);
    }
}

#include "bench_strays.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wick/clock.h"
#include "wick/procfs.h"

enum {
    POLL_MICROSECONDS = 2000
};

struct cli_strays {
    GHashTable *earlier; /* pids; a shell that execs Wick hands its children down */
};

static GArray *list_children(void) {
    GArray *children = g_array_new(false, false, sizeof(pid_t));
    wk_procfs_add_children(getpid(), getpid(), children);
    return children;
}

cli_strays *cli_strays_new(void) {
    cli_strays *strays = g_new(cli_strays, 1);
    strays->earlier = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) children = list_children();
    for (guint i = 0; i < children->len; i++)
        g_hash_table_add(strays->earlier, GINT_TO_POINTER(g_array_index(children, pid_t, i)));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return strays;
}

void cli_strays_free(cli_strays *strays) {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    g_hash_table_unref(strays->earlier);
    g_free(strays);
}

/* A GArray of pid_t. */
static GArray *list_strays(const cli_strays *strays, pid_t job) {
    GArray *children = list_children();
    for (guint i = children->len; i-- > 0;) {
        pid_t pid = g_array_index(children, pid_t, i);
        if (pid == job || g_hash_table_contains(strays->earlier, GINT_TO_POINTER(pid)))
            g_array_remove_index_fast(children, i);
    }
    return children;
}

/* waitpid would also take the news of a stop from the thread that traces the process. */
static void reap_if_ended(pid_t pid) {
    wk_procfs_stat stat;
    if (wk_procfs_read_stat(pid, &stat, NULL) && stat.state == 'Z' && stat.thread_count <= 1)
        waitpid(pid, NULL, WNOHANG);
}

void cli_strays_reap(const cli_strays *strays, pid_t job) {
    g_autoptr(GArray) pids = list_strays(strays, job);
    for (guint i = 0; i < pids->len; i++)
        reap_if_ended(g_array_index(pids, pid_t, i));
}

/* Each one that ends hands its own children to Wick, so this goes on until none is found. */
static void signal_until_gone(const cli_strays *strays, int number, int64_t patience_ns) {
    g_autoptr(GHashTable) signalled = g_hash_table_new(NULL, NULL);
    for (int64_t end_ns = wk_now_ns() + patience_ns; wk_now_ns() < end_ns;) {
        g_autoptr(GArray) pids = list_strays(strays, 0);
        bool is_any_found = false;
        for (guint i = 0; i < pids->len; i++) {
            pid_t pid = g_array_index(pids, pid_t, i);
            if (getsid(pid) != getsid(0))
                continue;
            is_any_found = true;
            if (g_hash_table_add(signalled, GINT_TO_POINTER(pid)))
                kill(pid, number);
            reap_if_ended(pid);
        }
        if (!is_any_found)
            return;
        g_usleep(POLL_MICROSECONDS);
    }
}

void cli_strays_end(const cli_strays *strays, int64_t patience_ns) {
    signal_until_gone(strays, SIGTERM, patience_ns);
    signal_until_gone(strays, SIGKILL, patience_ns);
}

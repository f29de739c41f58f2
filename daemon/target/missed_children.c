#include "missed_children.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "wick/clock.h"
#include "wick/procfs.h"

/* An account is two numbers, each rounded down to 10 ms. */
#define ROUNDING_NS (20 * WK_MILLISECOND)

enum {
    /* A process that is found gone may have been reaped just before the last reading, or after. */
    DOUBTFUL_READINGS = 2
};

struct wk_missed_children {
    GHashTable *accounts; /* by parent, the int64_t that was last read */
    GHashTable *excluded; /* pids, until they have been reaped */
    pid_t child;
    int64_t balance_ns;
    int doubtful_readings;
};

wk_missed_children *wk_missed_children_new(void) {
    wk_missed_children *missed = g_new(wk_missed_children, 1);
    *missed = (wk_missed_children){.accounts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                   .excluded = g_hash_table_new(NULL, NULL)};
    return missed;
}

void wk_missed_children_free(wk_missed_children *missed) {
    g_hash_table_unref(missed->accounts);
    g_hash_table_unref(missed->excluded);
    g_free(missed);
}

/* cutime and cstime are the 14th and 15th fields after the name. */
static bool read_account(pid_t pid, int64_t *cpu_ns) {
    g_autofree char *name = g_strdup_printf("task/%d/stat", pid);
    g_autofree char *text = wk_procfs_read(pid, name, NULL, NULL);
    const char *name_end = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", 17);
    if (g_strv_length(fields) < 17)
        return false;
    int64_t ticks = g_ascii_strtoll(fields[14], NULL, 10) + g_ascii_strtoll(fields[15], NULL, 10);
    *cpu_ns = ticks * (WK_SECOND / sysconf(_SC_CLK_TCK));
    return true;
}

void wk_missed_children_watch(wk_missed_children *missed, pid_t parent, pid_t child) {
    int64_t cpu_ns;
    missed->child = child;
    if (!g_hash_table_size(missed->accounts)) /* earlier credits were for others' children */
        missed->balance_ns = MAX(missed->balance_ns, 0);
    if (!g_hash_table_contains(missed->accounts, GINT_TO_POINTER(parent)) &&
        read_account(parent, &cpu_ns))
        g_hash_table_insert(missed->accounts, GINT_TO_POINTER(parent),
                            g_memdup2(&cpu_ns, sizeof cpu_ns));
}

void wk_missed_children_forget(wk_missed_children *missed, pid_t parent) {
    g_hash_table_remove(missed->accounts, GINT_TO_POINTER(parent));
}

void wk_missed_children_exclude(wk_missed_children *missed, pid_t pid) {
    g_hash_table_add(missed->excluded, GINT_TO_POINTER(pid));
}

void wk_missed_children_credit(wk_missed_children *missed, int64_t cpu_ns) {
    missed->balance_ns -= cpu_ns;
}

static int64_t read_gains(wk_missed_children *missed) {
    int64_t gained_ns = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, missed->accounts);
    for (void *pid, *value; g_hash_table_iter_next(&each, &pid, &value);) {
        int64_t *known_ns = value, cpu_ns;
        if (read_account(GPOINTER_TO_INT(pid), &cpu_ns) && cpu_ns > *known_ns) {
            gained_ns += cpu_ns - *known_ns;
            *known_ns = cpu_ns;
        }
    }
    return gained_ns;
}

static gboolean was_reaped(void *pid, void *value G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    return kill(GPOINTER_TO_INT(pid), 0) != 0 && errno == ESRCH;
}

int64_t wk_missed_children_take(wk_missed_children *missed, pid_t *child) {
    /* Only what has outlasted a reading is taken, since a credit may come a little late. */
    int64_t taken_ns = MAX(missed->balance_ns - ROUNDING_NS, 0);
    int64_t gained_ns = read_gains(missed);
    if (g_hash_table_foreach_remove(missed->excluded, was_reaped, NULL))
        missed->doubtful_readings = DOUBTFUL_READINGS;
    if (missed->doubtful_readings)
        missed->doubtful_readings--;
    else
        missed->balance_ns += gained_ns;
    *child = missed->child;
    return taken_ns;
}

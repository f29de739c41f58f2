/* What /proc says about a process. Failures explain a missing process or a missing permission. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "wick/error.h"

/* The text of /proc/PID/NAME, with a NUL after it. `length` may be NULL. */
char *wk_procfs_read(pid_t pid, const char *name, size_t *length, GError **error);

/* The error for a failed access to a process, with errno value `number`. Returns false. */
bool wk_fail_process(GError **error, pid_t pid, int number);

typedef struct {
    char comm[64];
    char state; /* R, S, D, T, t, Z, ... */
    bool exiting;
    bool only_forked;       /* it has not called exec */
    bool is_further_thread; /* not its process's main one */
    pid_t parent, group, session;
    uint64_t stack_start; /* 0 without the right to read its memory */
    int32_t thread_count;
    uint64_t start_ticks; /* with the pid, identifies a process */
} wk_procfs_stat;

/* Works for a thread id too. */
bool wk_procfs_read_stat(pid_t pid, wk_procfs_stat *stat, GError **error);
bool wk_procfs_parse_stat(const char *text, wk_procfs_stat *stat);
int64_t wk_procfs_age_ns(const wk_procfs_stat *stat);

/* The last number on a line of /proc/PID/status, such as "NSpid" or "Tgid"; -1 if there is none. */
int64_t wk_procfs_status_number(pid_t pid, const char *key);

/* The id that was last given to a process or thread. */
pid_t wk_procfs_newest_pid(void);

/* Each returns a GArray of pid_t, which is empty if the process is gone. */
GArray *wk_procfs_processes(void);
GArray *wk_procfs_threads(pid_t pid);
GArray *wk_procfs_children(pid_t pid);

/* The pid, or another thread's id if the main thread has exited. The kernel shows a process's
 * memory, root and command line only through a thread that lives. */
pid_t wk_procfs_live_thread(pid_t pid);

/* Appends the children of just one thread. */
void wk_procfs_add_children(pid_t pid, pid_t tid, GArray *children);

/* The words of the command line, for g_strfreev; empty for a kernel thread or a dead process. */
char **wk_procfs_arguments(pid_t pid);

typedef struct {
    uint64_t start, end, offset;
    uint64_t inode;
    bool executable;
    bool deleted;
    char *path; /* as Wick would name it, without " (deleted)"; "" if anonymous */
} wk_mapping;

/* A GArray of wk_mapping by rising address, which frees their paths. */
GArray *wk_procfs_mappings(pid_t pid, GError **error);

/* How many cores the cgroups of this process let it use; 0 if they set no limit. */
double wk_cgroup_cpu_quota(void);

#include "wick/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "wick/cleanup.h"
#include "wick/clock.h"

static char *read_text(const char *path, size_t *length) {
    char *text = NULL;
    return g_file_get_contents(path, &text, length, NULL) ? text : NULL;
}

static int64_t status_number(pid_t pid, const char *key, bool first) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = read_text(path, NULL);
    g_autofree char *label = g_strdup_printf("\n%s:", key);
    char *line = status ? strstr(status, label) : NULL;
    if (!line)
        return -1;
    line += strlen(label);
    *strchrnul(line, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    return g_ascii_strtoll(first || !last ? line : last, NULL, 10);
}

int64_t wk_procfs_status_number(pid_t pid, const char *key) {
    return status_number(pid, key, false);
}

bool wk_fail_process(GError **error, pid_t pid, int number) {
    if (number == ENOENT || number == ESRCH)
        return wk_fail(error, WK_ERROR_NOT_FOUND, "no process has pid %d; look it up with `ps`",
                       pid);
    if (number != EPERM && number != EACCES)
        return wk_fail_errno(error, number, "cannot read process %d", pid);

    g_autofree char *scope = read_text("/proc/sys/kernel/yama/ptrace_scope", NULL);
    int64_t owner = status_number(pid, "Uid", true);
    const char *cause = "the kernel refuses", *fix = "run wick with sudo";
    if (scope && scope[0] == '3') {
        cause = "kernel.yama.ptrace_scope is 3";
        fix = "boot with a lower value";
    } else if (geteuid() == 0) {
        fix = "give wick CAP_SYS_PTRACE (in Docker, --cap-add SYS_PTRACE)";
    } else if (owner >= 0 && owner != geteuid()) {
        cause = "it belongs to another user";
    } else if (scope && scope[0] != '0') {
        cause = "kernel.yama.ptrace_scope restricts it";
    }
    return wk_fail(error, WK_ERROR_PERMISSION, "no permission to read process %d: %s; %s", pid,
                   cause, fix);
}

char *wk_procfs_read(pid_t pid, const char *name, size_t *length, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autoptr(GError) failure = NULL;
    char *text = NULL;
    if (g_file_get_contents(path, &text, length, &failure))
        return text;
    if (failure->code == G_FILE_ERROR_ACCES || failure->code == G_FILE_ERROR_PERM)
        wk_fail_process(error, pid, EACCES);
    else if (failure->code == G_FILE_ERROR_MFILE)
        wk_fail_process(error, pid, EMFILE);
    else
        wk_fail_process(error, pid, ESRCH);
    return NULL;
}

bool wk_procfs_parse_stat(const char *text, wk_procfs_stat *stat) {
    /* The name may hold spaces and parentheses, so fields count from the last parenthesis. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || strlen(close) < 3)
        return false;
    *stat = (wk_procfs_stat){.state = close[2]};
    g_strlcpy(stat->comm, open + 1, MIN(sizeof stat->comm, (size_t)(close - open)));
    enum {
        PARENT = 4,
        GROUP = 5,
        SESSION = 6,
        FLAGS = 9,
        THREAD_COUNT = 20,
        START_TIME = 22,
        STACK_START = 28,
        EXIT_SIGNAL = 38
    };
    enum {
        FLAG_EXITING = 4,
        FLAG_ONLY_FORKED = 0x40
    };
    uint64_t fields[EXIT_SIGNAL + 1] = {0};
    int number = 3;
    for (const char *field = close + 1; field && number <= EXIT_SIGNAL;
         field = strchr(field + 1, ' '))
        fields[number++] = g_ascii_strtoull(field, NULL, 10);
    stat->exiting = fields[FLAGS] & FLAG_EXITING;
    stat->only_forked = fields[FLAGS] & FLAG_ONLY_FORKED;
    stat->is_further_thread = (int64_t)fields[EXIT_SIGNAL] == -1;
    stat->parent = (pid_t)fields[PARENT];
    stat->group = (pid_t)fields[GROUP];
    stat->session = (pid_t)fields[SESSION];
    stat->thread_count = (int32_t)fields[THREAD_COUNT];
    stat->start_ticks = fields[START_TIME];
    stat->stack_start = fields[STACK_START];
    return number > START_TIME;
}

bool wk_procfs_read_stat(pid_t pid, wk_procfs_stat *stat, GError **error) {
    /* The process's own stat file would sum over all its threads, for fields that we skip. */
    g_autofree char *name = g_strdup_printf("task/%d/stat", pid);
    g_autofree char *text = wk_procfs_read(pid, name, NULL, error);
    return text && (wk_procfs_parse_stat(text, stat) || wk_fail_process(error, pid, ESRCH));
}

int64_t wk_procfs_age_ns(const wk_procfs_stat *stat) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t start_ns = (int64_t)stat->start_ticks * (WK_SECOND / sysconf(_SC_CLK_TCK));
    return now.tv_sec * WK_SECOND + now.tv_nsec - start_ns;
}

static GArray *numbered_entries(const char *path) {
    GArray *numbers = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        pid_t number = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (number > 0)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *wk_procfs_processes(void) {
    return numbered_entries("/proc");
}

pid_t wk_procfs_newest_pid(void) {
    g_autofree char *text = read_text("/proc/loadavg", NULL);
    const char *last = text ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)g_ascii_strtoll(last, NULL, 10) : 0;
}

GArray *wk_procfs_threads(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return numbered_entries(path);
}

pid_t wk_procfs_live_thread(pid_t pid) {
    wk_procfs_stat stat = {0};
    if (!wk_procfs_read_stat(pid, &stat, NULL) || !stat.exiting || stat.thread_count < 2)
        return pid;
    g_autoptr(GArray) threads = wk_procfs_threads(pid);
    for (guint i = 0; i < threads->len; i++)
        if (wk_procfs_read_stat(g_array_index(threads, pid_t, i), &stat, NULL) && !stat.exiting)
            return g_array_index(threads, pid_t, i);
    return pid;
}

/* For a file that describes the process's memory. */
static char *read_of_memory(pid_t pid, const char *name, size_t *length, GError **error) {
    g_autofree char *text = wk_procfs_read(pid, name, length, NULL);
    return text && *text ? g_steal_pointer(&text)
                         : wk_procfs_read(wk_procfs_live_thread(pid), name, length, error);
}

void wk_procfs_add_children(pid_t pid, pid_t tid, GArray *children) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", pid, tid);
    g_autofree char *text = read_text(path, NULL);
    for (char *next = text; next;) {
        pid_t child = (pid_t)g_ascii_strtoll(next, &next, 10);
        if (child <= 0)
            break;
        g_array_append_val(children, child);
    }
}

GArray *wk_procfs_children(pid_t pid) {
    GArray *children = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) threads = wk_procfs_threads(pid);
    for (guint i = 0; i < threads->len; i++)
        wk_procfs_add_children(pid, g_array_index(threads, pid_t, i), children);
    return children;
}

char **wk_procfs_arguments(pid_t pid) {
    size_t length = 0;
    g_autofree char *text = read_of_memory(pid, "cmdline", &length, NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t at = 0; text && at < length; at += strlen(text + at) + 1)
        g_strv_builder_add(words, text + at);
    return g_strv_builder_end(words);
}

static void clear_mapping(void *mapping) {
    g_free(((wk_mapping *)mapping)->path);
}

static bool parse_mapping(const char *line, wk_mapping *mapping) {
    static const char deleted[] = " (deleted)";
    char permissions[5];
    int path_start = 0;
    // NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping->start,
               &mapping->end, permissions, &mapping->offset, &mapping->inode, &path_start) != 5)
        return false;
    const char *path = line + path_start;
    mapping->executable = permissions[2] == 'x';
    mapping->deleted = g_str_has_suffix(path, deleted);
    mapping->path = g_strndup(path, strlen(path) - (mapping->deleted ? strlen(deleted) : 0));
    return true;
}

GArray *wk_procfs_mappings(pid_t pid, GError **error) {
    g_autofree char *text = read_of_memory(pid, "maps", NULL, error);
    if (!text)
        return NULL;
    GArray *mappings = g_array_new(false, false, sizeof(wk_mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        wk_mapping mapping;
        if (parse_mapping(line, &mapping))
            g_array_append_val(mappings, mapping);
    }
    return mappings;
}

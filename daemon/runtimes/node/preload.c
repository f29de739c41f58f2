#include "preload.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "wick/clock.h"
#include "wick/memory.h"
#include "wick/procfs.h"

/* A built-in module, whose name is as long as the file's path. */
static const char STAND_IN[] = "node:diagnostics_channel";

/* By then Node has long read its options. */
#define STARTING_CPU_NS (300 * WK_MILLISECOND)

enum {
    PATH_LENGTH = sizeof STAND_IN - 1,
    SEARCHED_SIZE = 4 << 20,
    MOST_PASSES = 4,
};

static char *write_in(const char *folder, const char *hash, const char *text) {
    int digits = PATH_LENGTH - (int)strlen(folder) - (int)strlen("/wick-.cjs");
    g_autofree char *path = g_strdup_printf("%s/wick-%.*s.cjs", folder, digits, hash);
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int file = g_mkstemp(draft);
    if (file < 0)
        return NULL;
    bool is_written = write(file, text, strlen(text)) == (ssize_t)strlen(text) &&
                      fchmod(file, 0644) == 0 && rename(draft, path) == 0;
    close(file);
    unlink(draft);
    return is_written ? g_steal_pointer(&path) : NULL;
}

/* Sandboxes often have a /tmp of their own, and read-only containers nothing else. */
char *node_write_preload(const char *text) {
    g_autofree char *signed_text = g_strdup_printf("%u %s", geteuid(), text);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, signed_text, -1);
    char *path = write_in("/var/tmp", hash, text);
    return path ? path : write_in("/tmp", hash, text);
}

bool node_restricts_itself(const char *options, char *const *arguments) {
    g_autofree char *words = g_strjoinv(" ", (char **)arguments);
    g_autofree char *all = g_strjoin(" ", words, options, NULL);
    return g_regex_match_simple("--(experimental-)?permission(?![\\w-])", all, 0, 0);
}

/* Returns whether the path was found. */
static bool replace_in(pid_t pid, uint64_t start, uint64_t end, const char *path) {
    size_t size = MIN(end - start, SEARCHED_SIZE);
    g_autofree char *copy = g_malloc(size);
    bool is_found = false;
    if (!wk_memory_read(pid, start, copy, size))
        return false;
    for (char *at = copy; (at = memmem(at, size - (size_t)(at - copy), path, PATH_LENGTH)); at++) {
        char now[PATH_LENGTH];
        uint64_t address = start + (uint64_t)(at - copy);
        struct iovec local = {(void *)STAND_IN, PATH_LENGTH};
        struct iovec remote = {GSIZE_TO_POINTER(address), PATH_LENGTH};
        is_found = true;
        if (wk_memory_read(pid, address, now, sizeof now) && memcmp(now, path, sizeof now) == 0)
            process_vm_writev(pid, &local, 1, &remote, 1, 0);
    }
    return is_found;
}

/* Node copies the option from the stack to its heap, and from there to V8's, maybe just now. */
static void withdraw(pid_t pid, const char *path) {
    wk_procfs_stat stat;
    bool is_found = wk_procfs_read_stat(pid, &stat, NULL);
    for (int pass = 0; is_found && pass < MOST_PASSES; pass++) {
        g_autoptr(GArray) mappings = wk_procfs_mappings(pid, NULL);
        is_found = false;
        for (guint i = mappings ? mappings->len : 0; i-- > 0;) {
            const wk_mapping *each = &g_array_index(mappings, wk_mapping, i);
            if (each->start <= stat.stack_start && stat.stack_start < each->end)
                is_found |= replace_in(pid, stat.stack_start, each->end, path);
            else if (g_str_equal(each->path, "[heap]") ||
                     (pass && !each->path[0] && each->end - each->start <= SEARCHED_SIZE))
                is_found |= replace_in(pid, each->start, each->end, path);
        }
    }
}

bool node_check_preload(const node_process *node, const char *path, const char *options,
                        GError **error) {
    g_auto(GStrv) arguments = wk_procfs_arguments(node->pid);
    g_autofree char *as_seen = g_strdup_printf("/proc/%d/root%s", node->pid, path);
    bool is_hidden = access(as_seen, F_OK) != 0;
    if (!is_hidden && !node_restricts_itself(options, arguments))
        return true;
    if (wk_process_cpu_ns(node->pid) < STARTING_CPU_NS)
        withdraw(node->pid, path);
    return wk_fail(error, WK_ERROR_UNSUPPORTED, "%s",
                   is_hidden ? "the agent's file is outside its sandbox; attach to it by its pid"
                             : "Node's permission model bars the agent; run it without that");
}

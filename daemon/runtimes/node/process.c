#include "process.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "wick/memory.h"
#include "wick/procfs.h"

enum {
    INSPECTOR_CODE_SIZE = 8192,
    INSPECTOR_STACK_SIZE = 64 << 10,
    EARLY_HEAP_SIZE = 16 << 20,
    HEAP_STEP = 256 << 10,
    TCP_LISTENING = 0x0a,
};

/* libstdc++'s std::string, which keeps a short text inside. */
typedef struct {
    uint64_t text, length;
    char inside[16];
} cxx_string;

static bool is_image_start(const wk_mapping *mapping) {
    return mapping->offset == 0 && mapping->inode && mapping->path[0] == '/';
}

/* process.versions.node comes first in Node's metadata. */
static bool read_version(node_process *node, uint64_t metadata, GError **error) {
    cxx_string string = {0};
    char text[32] = "";
    if (wk_memory_read(node->pid, metadata, &string, sizeof string))
        wk_memory_read(node->pid, string.text, text, MIN(string.length, sizeof text - 1));
    /* While a library is being loaded, other bytes of its file lie there. */
    if (!g_regex_match_simple("^\\d+\\.\\d+\\.\\d", text, G_REGEX_RAW, 0))
        return wk_fail(error, WK_ERROR_NOT_READY, "process %d is starting; try again", node->pid);
    g_strcanon(text, "0123456789.-abcdefghijklmnopqrstuvwxyz", '?');
    g_snprintf(node->version, sizeof node->version, "Node %s", text);
    return true;
}

bool node_locate(pid_t pid, const GArray *mappings, node_process *node, GError **error) {
    *node = (node_process){.pid = pid};
    uint64_t metadata = 0;
    bool is_program = true;
    for (guint i = 0; i < mappings->len; i++) {
        const wk_mapping *each = &g_array_index(mappings, wk_mapping, i);
        if (!node->heap_start && g_str_equal(each->path, "[heap]"))
            node->heap_start = each->start;
        wk_image image;
        if (!is_image_start(each) ||
            !(is_program || strstr(each->path, "node") || strstr(each->path, "/libuv.")) ||
            !wk_image_open(&image, pid, each->start))
            continue;
        is_program = false;
        if (!node->libuv.pid && wk_image_export(&image, "uv_default_loop"))
            node->libuv = image;
        if (!metadata) {
            metadata = wk_image_export(&image, "_ZN4node11per_process8metadataE");
            node->image = image;
        }
    }
    if (!metadata)
        return false;
    node->inspector_code =
        wk_image_export(&node->image, "_ZN4node9inspector11InspectorIo10ThreadMainEv");
    wk_procfs_stat stat;
    if (wk_procfs_read_stat(pid, &stat, NULL) && stat.only_forked)
        return wk_fail(error, WK_ERROR_NOT_READY, "process %d is starting; try again", pid);
    return read_version(node, metadata, error);
}

bool node_catches_signal(pid_t pid) {
    g_autofree char *status = wk_procfs_read(pid, "status", NULL, NULL);
    const char *line = status ? strstr(status, "\nSigCgt:") : NULL;
    return line && g_ascii_strtoull(line + strlen("\nSigCgt:"), NULL, 16) >> (SIGUSR1 - 1) & 1;
}

bool node_read_activity(pid_t pid, pid_t tid, node_activity *activity) {
    g_autofree char *name = g_strdup_printf("task/%d/syscall", tid);
    g_autofree char *text = wk_procfs_read(pid, name, NULL, NULL);
    *activity = (node_activity){.call = -1};
    if (!text || !g_ascii_isdigit(text[0]))
        return text != NULL;
    /* The number, six arguments, and then the stack pointer. */
    char *next = text;
    activity->call = (long)g_ascii_strtoll(next, &next, 10);
    activity->first_argument = g_ascii_strtoull(next, &next, 16);
    for (int i = 0; i < 6; i++)
        activity->stack_pointer = g_ascii_strtoull(next, &next, 16);
    return true;
}

bool node_waits_for_events(const node_activity *activity) {
    return activity->call == SYS_epoll_wait || activity->call == SYS_epoll_pwait ||
           activity->call == SYS_epoll_pwait2;
}

/* A worker's loop waits in just the same way, but has no return address into that function. */
static bool is_inspector(const node_process *node, const node_activity *activity) {
    uint64_t words[128];
    for (size_t done = 0; done < INSPECTOR_STACK_SIZE; done += sizeof words) {
        if (!wk_memory_read(node->pid, activity->stack_pointer + done, words, sizeof words))
            return false;
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            if (words[i] > node->inspector_code &&
                words[i] < node->inspector_code + INSPECTOR_CODE_SIZE)
                return true;
    }
    return false;
}

static void parse_address(const char *text, struct sockaddr_storage *address) {
    uint32_t words[4] = {0};
    size_t count = MIN(strcspn(text, ":") / 8, G_N_ELEMENTS(words));
    for (size_t i = 0; i < count; i++) {
        g_autofree char *word = g_strndup(text + 8 * i, 8);
        words[i] = (uint32_t)g_ascii_strtoull(word, NULL, 16);
    }
    uint16_t port = htons((uint16_t)g_ascii_strtoull(text + 8 * count + 1, NULL, 16));
    struct sockaddr_in four = {AF_INET, port, {words[0] ? words[0] : htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = port};
    memcpy(&six.sin6_addr, words, sizeof words);
    if (IN6_IS_ADDR_UNSPECIFIED(&six.sin6_addr))
        six.sin6_addr = in6addr_loopback;
    memcpy(address, count == 1 ? (void *)&four : &six, count == 1 ? sizeof four : sizeof six);
}

/* `watched` is what fdinfo says of an epoll descriptor. */
static bool find_listener(pid_t pid, const char *table, const char *watched,
                          struct sockaddr_storage *address) {
    g_autofree char *text = wk_procfs_read(pid, table, NULL, NULL);
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char local[48], state[4], inode[24];
        if (sscanf(line, "%*s %47s %*s %3s %*s %*s %*s %*s %*s %23s", local, state, inode) != 3 ||
            g_ascii_strtoull(state, NULL, 16) != TCP_LISTENING)
            continue;
        g_autofree char *mark =
            g_strdup_printf(" ino:%" G_GINT64_MODIFIER "x ", g_ascii_strtoull(inode, NULL, 10));
        if (strstr(watched, mark)) {
            parse_address(local, address);
            return true;
        }
    }
    return false;
}

bool node_find_inspector(const node_process *node, struct sockaddr_storage *address) {
    g_autoptr(GArray) tids = wk_procfs_threads(node->pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        node_activity activity;
        if (tid == node->pid || !node_read_activity(node->pid, tid, &activity) ||
            !node_waits_for_events(&activity) || !is_inspector(node, &activity))
            continue;
        g_autofree char *name = g_strdup_printf("fdinfo/%d", (int)activity.first_argument);
        g_autofree char *watched = wk_procfs_read(node->pid, name, NULL, NULL);
        if (watched && (find_listener(node->pid, "net/tcp", watched, address) ||
                        find_listener(node->pid, "net/tcp6", watched, address)))
            return true;
    }
    return false;
}

/* The block of the shared pointer that holds Node's setting. */
typedef struct {
    uint64_t virtual_table;
    uint32_t owners, weak_owners;
    char mutex[sizeof(pthread_mutex_t)];
    cxx_string host;
    uint16_t port;
} port_setting;

static bool is_port_setting(const port_setting *setting, uint64_t address) {
    static const char UNLOCKED[sizeof setting->mutex];
    return setting->host.text == address + offsetof(port_setting, host.inside) &&
           setting->host.length == strlen("127.0.0.1") &&
           memcmp(setting->host.inside, "127.0.0.1", sizeof "127.0.0.1") == 0 &&
           setting->owners > 0 && setting->weak_owners == 1 &&
           memcmp(setting->mutex, UNLOCKED, sizeof UNLOCKED) == 0;
}

/* The main thread makes it while Node starts, so it lies near the start of the heap. */
uint64_t node_find_port_setting(const node_process *node, uint16_t *port) {
    g_autofree char *copy = g_malloc(HEAP_STEP + sizeof(port_setting));
    for (uint64_t start = node->heap_start; start < node->heap_start + EARLY_HEAP_SIZE;
         start += HEAP_STEP) {
        memset(copy, 0, HEAP_STEP + sizeof(port_setting));
        bool is_whole = wk_memory_read(node->pid, start, copy, HEAP_STEP + sizeof(port_setting));
        for (size_t offset = 0; offset < HEAP_STEP; offset += sizeof(uint64_t)) {
            const port_setting *setting = (const port_setting *)(copy + offset);
            if (is_port_setting(setting, start + offset)) {
                *port = setting->port;
                return start + offset + offsetof(port_setting, port);
            }
        }
        if (!is_whole)
            break;
    }
    return 0;
}

/* Options take values in ways that change with the version, and a value may be code or a secret.
 * So only a word that follows no option, or is named as scripts are, counts. */
char *node_script_name(char *const *arguments) {
    static const char *const CODE[] = {"-e", "--eval", "-p", "--print", "-pe", "-", NULL};
    static const char *const MODULE[] = {
        "-r", "--require", "--import", "--loader", "--experimental-loader", NULL};
    for (size_t i = 1; arguments[0] && arguments[i]; i++) {
        const char *word = arguments[i], *before = arguments[i - 1];
        if (g_strv_contains(CODE, word) || g_str_has_prefix(word, "--eval=") || !word[0])
            return NULL;
        if (word[0] == '-' || g_strv_contains(MODULE, before))
            continue;
        bool is_sure = i == 1 || before[0] != '-' || strchr(before, '=') ||
                       g_regex_match_simple("\\.[cm]?[jt]sx?$", word, 0, 0);
        return is_sure ? g_path_get_basename(word) : NULL;
    }
    return NULL;
}

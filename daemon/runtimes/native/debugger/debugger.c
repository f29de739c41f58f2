/* The link to gdb, which passes messages on as they are. */
#include "debugger.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "gdb.h"
#include "wick/cleanup.h"

enum {
    PATIENCE_AT_START_MS = 20000,
    PATIENCE_AT_END_MS = 5000,
};

typedef struct {
    const wk_debug_terms *terms;
    pid_t gdb;
    int channel;
    GMutex lock; /* of what follows */
    GCond changed;
    bool is_ready, has_ended, is_abandoned;
    char *refusal;
} gdb_link;

static bool wants_file(const char *path) {
    static const char *const ENDINGS[] = {"c",   "h",   "cc",  "hh", "cpp", "hpp", "cxx",
                                          "hxx", "c++", "h++", "C",  "H",   "inc", "inl",
                                          "ipp", "tcc", "tpp", "rs", NULL};
    const char *dot = strrchr(path, '.');
    return dot && g_strv_contains(ENDINGS, dot + 1);
}

static bool needs_other_runtime(Elf *elf, Elf_Scn *section, const GElf_Shdr *header) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, header->sh_link, entry.d_un.d_val) : NULL;
        if (name && g_regex_match_simple("(^|/)lib(python|jli|jvm|node)[0-9.]", name, 0, 0))
            return true;
    }
    return false;
}

/* Whether it has lines to stop at, and is not just the launcher of another language. */
static bool is_debuggable(Elf *elf) {
    size_t names;
    bool has_lines = false;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name)
            return false;
        if (g_str_equal(name, ".PyRuntime") ||
            (header.sh_type == SHT_DYNAMIC && needs_other_runtime(elf, section, &header)))
            return false;
        has_lines |= g_str_equal(name, ".debug_line");
    }
    return has_lines;
}

static bool can_start(void *session) {
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", GPOINTER_TO_INT(session));
    wk_autoclose int file = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ, NULL);
    bool debuggable = elf && is_debuggable(elf);
    elf_end(elf);
    return debuggable;
}

static void clear_link(void *data) {
    gdb_link *link = data;
    close(link->channel);
    g_free(link->refusal);
    g_mutex_clear(&link->lock);
    g_cond_clear(&link->changed);
}

/* The driver's first message says whether it is ready. */
static void take_message(gdb_link *link, json_t *message) {
    g_mutex_lock(&link->lock);
    const char *refusal = json_string_value(json_object_get(message, "error"));
    if (link->is_ready && !link->is_abandoned)
        link->terms->deliver(g_steal_pointer(&message), link->terms->data);
    else if (refusal && !link->refusal)
        link->refusal = g_strdup(refusal);
    link->is_ready |= !link->refusal;
    g_cond_broadcast(&link->changed);
    g_mutex_unlock(&link->lock);
    json_decref(message);
}

static void *read_messages(void *data) {
    gdb_link *link = data;
    g_autoptr(FILE) lines = fdopen(fcntl(link->channel, F_DUPFD_CLOEXEC, 0), "r");
    char *line = NULL;
    size_t size = 0;
    for (ssize_t length; lines && (length = getline(&line, &size, lines)) > 0;) {
        json_t *message = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
        if (message)
            take_message(link, message);
    }
    free(line);
    shutdown(link->channel, SHUT_RDWR);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(link->gdb, &status, 0));
    if (link->is_ready)
        take_message(
            link,
            json_pack("{s:s, s:s*}", "event", "closed", "error",
                      WIFSIGNALED(status)
                          ? "gdb has died; a breakpoint that it left in the job will end the job"
                          : NULL));
    g_mutex_lock(&link->lock);
    link->has_ended = true;
    g_cond_broadcast(&link->changed);
    g_mutex_unlock(&link->lock);
    g_atomic_rc_box_release_full(link, clear_link);
    return NULL;
}

/* With the lock held. */
static void wait_for(gdb_link *link, const bool *condition, int64_t limit_ms) {
    int64_t deadline = g_get_monotonic_time() + limit_ms * G_TIME_SPAN_MILLISECOND;
    while (!*condition && !link->has_ended &&
           g_cond_wait_until(&link->changed, &link->lock, deadline)) {
    }
}

/* A gdb that is still busy lets go of the job when it is done, and its reader then frees the link.
 */
static void disconnect(void *data) {
    gdb_link *link = data;
    shutdown(link->channel, SHUT_WR);
    g_mutex_lock(&link->lock);
    link->is_abandoned = true;
    wait_for(link, &link->has_ended, PATIENCE_AT_END_MS);
    g_mutex_unlock(&link->lock);
    g_atomic_rc_box_release_full(link, clear_link);
}

static void *connect_to(void *session, const wk_debug_terms *terms, GError **error) {
    (void)session;
    int channel;
    pid_t gdb = native_gdb_start(terms, &channel, error);
    if (gdb < 0)
        return NULL;
    gdb_link *link = g_atomic_rc_box_new0(gdb_link);
    link->terms = terms;
    link->gdb = gdb;
    link->channel = channel;
    g_mutex_init(&link->lock);
    g_cond_init(&link->changed);
    g_thread_unref(g_thread_new("wick-gdb", read_messages, g_atomic_rc_box_acquire(link)));
    g_mutex_lock(&link->lock);
    wait_for(link, &link->is_ready, PATIENCE_AT_START_MS);
    bool is_ready = link->is_ready;
    if (link->refusal)
        wk_fail(error, WK_ERROR_FAILED, "%s", link->refusal);
    else if (!is_ready)
        wk_fail(error, WK_ERROR_UNSUPPORTED, "%s",
                link->has_ended
                    ? "this gdb cannot run Python; install the package gdb in place of gdb-minimal"
                    : "gdb takes too long to read the program's symbols; index them with "
                      "gdb-add-index");
    g_mutex_unlock(&link->lock);
    if (is_ready)
        return link;
    disconnect(link);
    return NULL;
}

/* If gdb has gone, its reader says so. */
static void send_request(void *link, const json_t *request) {
    native_gdb_send(((gdb_link *)link)->channel, request);
}

const wk_debugger_operations native_debugger = {
    .wants_file = wants_file,
    .can_start = can_start,
    .connect = connect_to,
    .send = send_request,
    .disconnect = disconnect,
    .silence =
        "gdb is still reading symbols, or a thread is in a system call that cannot be interrupted",
};

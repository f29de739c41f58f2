/* Makes views of the files that a Node writes under --trace-turbo. */
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "../node.h"
#include "command.h"
#include "folder.h"
#include "heat.h"
#include "privacy.h"
#include "wick/cleanup.h"
#include "wick/code_store.h"
#include "wick/compiler_log.h"
#include "wick/turbo.h"

enum {
    MAX_FOLDER_MIB = 1024,
    MAX_VIEWS = 64,
    MAX_COMPILATIONS = 8, /* of one name */
    HEAD_BYTES = 4096,
};

struct wk_compiler_log {
    char *glob;
    char **command;
    wk_recording *recording;
    node_folder *folder;
    node_heat *heat;
    bool is_full;
};

bool wk_compiler_log_covers(const wk_frame *frame) {
    return g_str_equal(frame->language, wk_node_runtime.code->language);
}

wk_compiler_log *wk_compiler_log_new(char *const *arguments, const char *glob,
                                     wk_recording *recording, GError **error) {
    node_folder *folder = node_folder_new(error);
    if (!folder)
        return NULL;
    wk_compiler_log *log = g_new(wk_compiler_log, 1);
    *log = (wk_compiler_log){g_strdup(glob),
                             node_traced_command(arguments, glob, node_folder_path(folder)),
                             recording,
                             folder,
                             node_heat_new(recording),
                             false};
    return log;
}

void wk_compiler_log_free(wk_compiler_log *log) {
    node_heat_free(log->heat);
    node_folder_free(log->folder);
    g_strfreev(log->command);
    g_free(log->glob);
    g_free(log);
}

char *const *wk_compiler_log_command(const wk_compiler_log *log) {
    return log->command;
}

G_GNUC_PRINTF(2, 3) static void tell(const wk_compiler_log *log, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    wk_recording_add_notice(log->recording, text);
}

/* The job may need the same disk, so V8 gets at most half of the room that is left. */
void wk_compiler_log_tend(wk_compiler_log *log) {
    if (log->is_full)
        return;
    int64_t bytes = 0;
    g_ptr_array_unref(node_folder_list(log->folder, &bytes));
    bool is_too_large = bytes > (int64_t)MAX_FOLDER_MIB << 20;
    log->is_full = is_too_large || bytes >= node_folder_room(log->folder);
    if (!log->is_full)
        return;
    node_folder_close(log->folder);
    if (is_too_large)
        tell(log,
             "V8 wrote %d MiB about its compiler, so later code is left out; begin the pattern of "
             "--code with more of the name",
             MAX_FOLDER_MIB);
    else
        tell(log, "the temporary folder is nearly full, so later code is left out; make room "
                  "there, or set TMPDIR");
}

/* agent/tracing-guard.js leaves a word in verdict.PID. Returns whether any process has. */
static bool tell_of_early_ends(const wk_compiler_log *log, const GPtrArray *files) {
    static const struct {
        const char *word, *deed;
    } reasons[] = {{"descriptors", "used half of its file descriptors, and V8 ends a job that has "
                                   "none for it; raise `ulimit -n`"},
                   {"user", "changed its user; start it as that user"}};
    bool has_any = false;
    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i];
        wk_autoclose int descriptor =
            g_str_has_prefix(file, "verdict.") ? node_folder_open(log->folder, file) : -1;
        char word[32] = "";
        if (descriptor < 0 || read(descriptor, word, sizeof word - 1) <= 0)
            continue;
        for (size_t r = 0; r < G_N_ELEMENTS(reasons); r++)
            if (g_str_equal(word, reasons[r].word))
                tell(log, "code is left out from when process %" G_GINT64_FORMAT " %s",
                     g_ascii_strtoll(strchr(file, '.') + 1, NULL, 10), reasons[r].deed);
        has_any = true;
    }
    return has_any;
}

/* A file is named PID-FUNCTION-NUMBER.json. */
typedef struct {
    const char *file;
    char *function;
    pid_t pid;
    int64_t number;
    size_t rank; /* 0 if the function was never sampled */
} compilation;

static void clear_compilation(void *data) {
    g_free(((compilation *)data)->function);
}

/* The file's name has lost some characters of the function's. NULL if it does not say. */
static char *function_in(const node_folder *folder, const char *file) {
    static const char key[] = "\"functionName\":";
    wk_autoclose int descriptor = node_folder_open(folder, file);
    char head[HEAD_BYTES + 1] = "";
    const char *at =
        descriptor >= 0 && read(descriptor, head, HEAD_BYTES) > 0 ? strstr(head, key) : NULL;
    json_auto_t *name =
        at ? json_loads(at + strlen(key), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const char *text = json_string_value(name);
    return g_strdup(text && !*text ? "(anonymous)" : text);
}

/* The hottest function first, and of each the latest compilation. */
static int compare_compilations(const void *left, const void *right) {
    const compilation *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? 1 : -1;
    if (!g_str_equal(a->function, b->function))
        return strcmp(a->function, b->function);
    return a->number != b->number ? (a->number < b->number ? 1 : -1) : strcmp(a->file, b->file);
}

static GArray *find_compilations(const wk_compiler_log *log, const GPtrArray *files,
                                 GHashTable *ranks) {
    GArray *found = g_array_new(false, false, sizeof(compilation));
    g_array_set_clear_func(found, clear_compilation);
    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i], *number = strrchr(file, '-');
        g_autofree char *function = number ? function_in(log->folder, file) : NULL;
        if (!function || !wk_code_name_matches(log->glob, function))
            continue;
        size_t rank = GPOINTER_TO_SIZE(g_hash_table_lookup(ranks, function));
        compilation row = {file, g_steal_pointer(&function), (pid_t)g_ascii_strtoll(file, NULL, 10),
                           g_ascii_strtoll(number + 1, NULL, 10), rank};
        g_array_append_val(found, row);
    }
    g_array_sort(found, compare_compilations);
    return found;
}

static wk_code *make_view(const wk_compiler_log *log, const compilation *each,
                          wk_code_file_reader *read, void *data, GError **error) {
    wk_autoclose int descriptor = node_folder_open(log->folder, each->file);
    wk_code *code = wk_turbo_read(descriptor, error);
    if (!code)
        return NULL;
    wk_code_read_sources(code, read, data);
    node_hide_values(code);
    g_autofree char *title =
        g_strdup_printf("compilation %" G_GINT64_FORMAT ", pid %d", each->number, each->pid);
    wk_code_set_title(code, title);
    return code;
}

/* Returns whether it stored a view. */
static bool store(const wk_compiler_log *log, const compilation *each, wk_code_file_reader *read,
                  void *data) {
    g_autoptr(GError) error = NULL;
    g_autoptr(wk_code) code = make_view(log, each, read, data, &error);
    bool was_sampled = code && node_heat_apply(log->heat, code, each->pid);
    /* Wick's agent and Node's own modules are compiled too, but matter only where they have
     * samples. */
    if (code && !was_sampled && !g_path_is_absolute(wk_code_frame(code)->file) &&
        !g_str_equal(log->glob, each->function))
        return false;
    if (code && wk_code_store(code, log->recording, &error))
        return true;
    if (!log->is_full)
        tell(log, "a compilation of %s is left out, as when two threads wrote one file: %s",
             each->function, error->message);
    return false;
}

/* Names the hottest function that matches and was never compiled. */
static void tell_of_missing(const wk_compiler_log *log, GHashTable *ranks, const GArray *compiled) {
    for (guint i = 0; i < compiled->len; i++)
        g_hash_table_remove(ranks, g_array_index(compiled, compilation, i).function);
    const char *hottest = NULL;
    size_t most = 0, count = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, ranks);
    for (void *name, *rank; g_hash_table_iter_next(&each, &name, &rank);) {
        if (!wk_code_name_matches(log->glob, name))
            continue;
        count++;
        hottest = GPOINTER_TO_SIZE(rank) > most ? name : hottest;
        most = MAX(most, GPOINTER_TO_SIZE(rank));
    }
    g_autofree char *others =
        count > 1 ? g_strdup_printf(" and %zu more", count - 1) : g_strdup("");
    g_autofree char *filter = node_turbo_filter(log->glob);
    if (hottest && !g_pattern_match_simple(filter, hottest))
        tell(log,
             "the code of %s%s is not available, because V8 needs a name from its start; give "
             "--code '%s'",
             hottest, others, hottest);
    else if (hottest)
        tell(
            log,
            "the code of %s%s is not available, because TurboFan did not compile it on its own; it "
            "ran too little, or was inlined into a caller, which --code can name",
            hottest, others);
}

uint32_t wk_compiler_log_store(wk_compiler_log *log, wk_code_file_reader *read, void *data) {
    wk_compiler_log_tend(log);
    node_folder_close(log->folder);
    g_autoptr(GPtrArray) files = node_folder_list(log->folder, NULL);
    g_autoptr(GHashTable) ranks = node_heat_by_name(log->heat);
    g_autoptr(GArray) found = find_compilations(log, files, ranks);
    uint32_t stored = 0, of_name = 0, left_out = 0;
    for (guint i = 0; i < found->len; i++) {
        const compilation *each = &g_array_index(found, compilation, i);
        of_name = i && g_str_equal(each->function, each[-1].function) ? of_name + 1 : 0;
        if (stored == MAX_VIEWS || of_name >= MAX_COMPILATIONS)
            left_out++;
        else
            stored += store(log, each, read, data);
    }
    if (left_out)
        tell(log,
             "%u compilations are left out; --code keeps the last %d of each name, and %d in all",
             left_out, MAX_COMPILATIONS, MAX_VIEWS);
    if (!tell_of_early_ends(log, files) && !log->is_full)
        tell_of_missing(log, ranks, found);
    return stored;
}

/* The SQLite databases of the Ascend PyTorch profiler. Each row of PYTORCH_API is one call. */
#include <inttypes.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

#include "calls.h"
#include "names.h"

enum {
    MAX_MEMORY_BYTES = 2000 << 20,
    MAX_VALUE_BYTES = 16 << 20,
    HEADER_BYTES = 100,
    /* A scan takes about one step for each byte of the file. Only a damaged or contrived file,
     * such as one whose pages form a loop, takes many more. */
    STEPS_PER_BYTE = 20,
    STEPS_PER_CHECK = 1000,
};

static const char SIGNATURE[] = "SQLite format 3";
static const char STEP_PREFIX[] = "ProfilerStep#";

typedef struct {
    gint64 global_tid; /* the pid is its high half, and the tid its low one */
    GArray *calls;
} ascend_thread;

typedef struct {
    wk_import *import;
    wk_labels *labels;
    sqlite3 *database;
    int64_t steps_left;
    GHashTable *names;   /* id -> text */
    GHashTable *threads; /* global tid -> ascend_thread */
} ascend;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static bool is_sqlite(wk_bytes head) {
    return head.length >= sizeof SIGNATURE && !memcmp(head.data, SIGNATURE, sizeof SIGNATURE);
}

static void free_thread(void *data) {
    g_array_unref(((ascend_thread *)data)->calls);
    g_free(data);
}

static void clear_file(ascend *file) {
    sqlite3_close(file->database);
    g_hash_table_unref(file->names);
    g_hash_table_unref(file->threads);
    wk_labels_free(file->labels);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ascend, clear_file)

static int spend_steps(void *data) {
    ascend *file = data;
    return (file->steps_left -= STEPS_PER_CHECK) < 0;
}

static size_t page_bytes(const char *header) {
    return (size_t)(guchar)header[16] << 8 | (size_t)(guchar)header[17] << 16;
}

static uint64_t declared_bytes(const char *header) {
    uint32_t pages;
    memcpy(&pages, header + 28, sizeof pages);
    return (uint64_t)page_bytes(header) * GUINT32_FROM_BE(pages);
}

static uint64_t size_of(const char *path, const char *suffix) {
    g_autofree char *name = g_strconcat(path, suffix, NULL);
    struct stat status;
    return stat(name, &status) ? 0 : (uint64_t)status.st_size;
}

/* Opening a database that keeps a log would leave files beside it, or fail in a folder that is
 * read-only. "immutable" avoids both, and is right unless the log has rows. */
static int open_file(ascend *file, const char *path) {
    g_autofree char *escaped = g_uri_escape_string(path, NULL, false);
    g_autofree char *uri =
        g_strconcat("file:", escaped, size_of(path, "-wal") ? "" : "?immutable=1", NULL);
    return sqlite3_open_v2(uri, &file->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
}

static int open_memory(ascend *file, wk_bytes content) {
    /* These two say whether it keeps a log, which one in memory cannot. The input is ours. */
    unsigned char *bytes = (unsigned char *)content.data;
    bytes[18] = bytes[19] = 1;
    int status = sqlite3_open_v2(":memory:", &file->database, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_int64 length = (sqlite3_int64)content.length;
    return status ? status
                  : sqlite3_deserialize(file->database, "main", bytes, length, length,
                                        SQLITE_DESERIALIZE_READONLY);
}

static bool open_database(ascend *file, wk_input *input, GError **error) {
    wk_bytes content;
    if (!wk_input_peek(input, HEADER_BYTES, &content, error))
        return false;
    if (content.length < HEADER_BYTES)
        return wk_fail(error, WK_ERROR_INVALID, "the database is cut off; copy it again");
    const char *path = wk_input_path(input);
    uint64_t bytes = path ? size_of(path, "") + size_of(path, "-wal") : 0;
    /* SQLite would fill a part of a page with zeros, so a short file is trimmed in memory. */
    bool in_memory = !path || bytes < declared_bytes(content.data);
    if (in_memory) {
        if (!wk_input_peek_all(input, MAX_MEMORY_BYTES,
                               "a database that is piped, gzipped or cut off", &content, error))
            return false;
        file->import->cut_off = content.length < declared_bytes(content.data);
        if (file->import->cut_off)
            content.length -= content.length % page_bytes(content.data);
        bytes = content.length;
    }
    int status = in_memory ? open_memory(file, content) : open_file(file, path);
    if (status)
        return wk_fail(error, WK_ERROR_FAILED, "%s", sqlite3_errstr(status));
    file->steps_left = STEPS_PER_BYTE * (int64_t)bytes;
    sqlite3_progress_handler(file->database, STEPS_PER_CHECK, spend_steps, file);
    sqlite3_limit(file->database, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_drop_modules(file->database, NULL);
    /* With this, SQLite reads the pages that a short file has. It still cannot write. */
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_WRITABLE_SCHEMA, file->import->cut_off, NULL);
    sqlite3_exec(file->database, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
    return true;
}

static void read_table(ascend *file, const char *table, const char *columns,
                       void (*use)(ascend *, sqlite3_stmt *)) {
    if (file->import->error)
        return;
    g_autofree char *query = g_strdup_printf("SELECT %s FROM %s", columns, table);
    g_autoptr(sqlite3_stmt) row = NULL;
    int status = sqlite3_prepare_v2(file->database, query, -1, &row, NULL);
    if (status == SQLITE_ERROR && !file->import->cut_off) {
        wk_import_fail(file->import,
                       "this database is not one of the Ascend PyTorch profiler (%s); open "
                       "ascend_pytorch_profiler_RANK.db, recorded with ProfilerActivity.CPU",
                       sqlite3_errmsg(file->database));
        return;
    }
    int64_t number = 1;
    for (; row && (status = sqlite3_step(row)) == SQLITE_ROW; number++) {
        use(file, row);
        if (!wk_import_count_record(file->import))
            break;
    }
    if (status != SQLITE_DONE && !file->import->cut_off)
        wk_import_fail(file->import, "%s; copy or record it again",
                       status == SQLITE_INTERRUPT ? "it takes more work than its size explains"
                                                  : sqlite3_errmsg(file->database));
    wk_import_locate(file->import, "row %" PRId64 " of %s", number, table);
}

static void add_name(ascend *file, sqlite3_stmt *row) {
    gint64 id = sqlite3_column_int64(row, 0);
    const char *text = (const char *)sqlite3_column_text(row, 1);
    file->steps_left -= sqlite3_column_bytes(row, 1); /* a computed column can be any size */
    if (file->steps_left < 0)
        wk_import_fail(file->import, "it has more text than its size explains");
    else if (text && *text)
        g_hash_table_insert(file->names, g_memdup2(&id, sizeof id), g_strdup(text));
}

/* Times are text, too large for a double. */
static int64_t time_in(ascend *file, sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    gint64 time_ns = 0;
    if (!text || !g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &time_ns, NULL))
        wk_import_fail(file->import, "%s is \"%.40s\", which is not a whole number",
                       sqlite3_column_name(row, column), text ? text : "");
    return wk_import_round(file->import, time_ns);
}

static void add_call(ascend *file, sqlite3_stmt *row) {
    for (int column = 0; column < 3; column++)
        if (sqlite3_column_type(row, column) == SQLITE_NULL)
            return;
    bool has_name = sqlite3_column_type(row, 3) != SQLITE_NULL;
    gint64 global_tid = sqlite3_column_int64(row, 2), name_id = sqlite3_column_int64(row, 3);
    const char *name = has_name ? g_hash_table_lookup(file->names, &name_id) : NULL;
    if (name && !g_ascii_strncasecmp(name, STEP_PREFIX, strlen(STEP_PREFIX)))
        return;
    ascend_thread *thread = g_hash_table_lookup(file->threads, &global_tid);
    if (!thread) {
        thread = g_new(ascend_thread, 1);
        *thread = (ascend_thread){global_tid, g_array_new(false, false, sizeof(wk_call))};
        g_hash_table_insert(file->threads, &thread->global_tid, thread);
    }
    file->steps_left -= name ? (int64_t)strlen(name) / 16 : 0;
    wk_call call = {.start_ns = time_in(file, row, 0), .order = thread->calls->len};
    call.end_ns = time_in(file, row, 1);
    call.end_ns = MAX(call.end_ns, call.start_ns);
    call.frame = wk_label_frame(file->labels, name ? name : "unknown", WK_CATEGORY_UNKNOWN);
    g_array_append_val(thread->calls, call);
    file->import->origin_ns = MIN(file->import->origin_ns, call.start_ns);
}

/* NULL if the database lacks it, as older ones do. */
static char *query_text(ascend *file, const char *query) {
    g_autoptr(sqlite3_stmt) row = NULL;
    if (sqlite3_prepare_v2(file->database, query, -1, &row, NULL) ||
        sqlite3_step(row) != SQLITE_ROW)
        return NULL;
    return g_strdup((const char *)sqlite3_column_text(row, 0));
}

static int compare_threads(const void *left_thread, const void *right_thread) {
    const ascend_thread *left = left_thread, *right = right_thread;
    return (left->global_tid > right->global_tid) - (left->global_tid < right->global_tid);
}

static void build(ascend *file) {
    g_autofree char *host = query_text(file, "SELECT hostName FROM HOST_INFO");
    g_autofree char *name =
        query_text(file, "SELECT 'rank ' || rankId FROM RANK_DEVICE_MAP WHERE rankId >= 0");
    g_autoptr(GList) threads = g_list_sort(g_hash_table_get_values(file->threads), compare_threads);
    int64_t latest_pid = -1;
    uint32_t process = 0;
    for (const GList *link = threads; link && !file->import->error; link = link->next) {
        ascend_thread *thread = link->data;
        int64_t pid = (int64_t)((uint64_t)thread->global_tid >> 32);
        if (pid != latest_pid)
            process = wk_import_process(file->import, pid, name, host);
        latest_pid = pid;
        uint32_t id = wk_import_thread(file->import, process, (uint32_t)thread->global_tid, NULL);
        wk_import_calls(file->import, id, thread->calls);
    }
    if (!threads) {
        file->import->origin_ns = 0;
        wk_import_notice(file->import,
                         "PYTORCH_API has no calls; record with ProfilerActivity.CPU");
    }
}

static wk_profile *read_ascend(wk_input *input, GError **error) {
    g_autoptr(wk_import) import = wk_import_new();
    g_auto(ascend) file = {
        .import = import,
        .labels = wk_labels_new(import),
        .names = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
        .threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_thread)};
    if (!open_database(&file, input, error))
        return NULL;
    import->origin_ns = INT64_MAX;
    read_table(&file, "STRING_IDS", "id, value", add_name);
    read_table(&file, "PYTORCH_API", "startNs, endNs, globalTid, name", add_call);
    build(&file);
    wk_import_notice_elapsed(import);
    return wk_import_finish(import, error);
}

const wk_reader wk_ascend_reader = {"Ascend PyTorch profiler databases", is_sqlite, read_ascend};

#include "digester.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/digest.h"
#include "wick/language.h"
#include "wick/procfs.h"
#include "wick/visits.h"

enum {
    MOST_FILES = 8192,
    MOST_ANCESTORS = 64,
    CLOCK_READINGS = 3,
};

typedef struct {
    pid_t pid;
    int64_t started_us; /* its code was loaded after this date */
    int64_t built_us;   /* the date of its executable */
    GArray *visited;    /* a bit for each stack; NULL until it has one, and once it has ended */
    GHashTable *files;  /* the ids of those that have been asked for */
} process;

typedef struct {
    const wk_frame *frame;
    wk_file_access *access;
    process owner;
    char *text;
} item;

struct wk_digester {
    uv_loop_t *loop;
    wk_recording *recording;
    wk_engine *engine;
    GArray *processes; /* by id */
    GHashTable *rows;  /* "file text" of those in the recording */
    GArray *waiting;   /* item */
    GArray *working;   /* item; NULL while the work queue has none */
    uv_work_t work;
    void (*done)(void *data);
    void *done_data;
};

static int64_t microseconds(struct timespec date) {
    return date.tv_sec * G_USEC_PER_SEC + date.tv_nsec / WK_MICROSECOND;
}

static bool stat_file(wk_file_access *access, const char *path, struct stat *status) {
    wk_autoclose int file = wk_file_access_open(access, path, NULL);
    return file >= 0 && fstat(file, status) == 0;
}

/* A frame does not say which library it is from, so the newest stands for all. */
static bool is_built_after(const item *file, int64_t date_us) {
    if (file->owner.built_us >= date_us)
        return true;
    g_autoptr(GArray) mappings = wk_procfs_mappings(file->owner.pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const wk_mapping *mapping = &g_array_index(mappings, wk_mapping, i);
        struct stat status;
        if (mapping->executable && !mapping->deleted && *mapping->path == '/' &&
            stat_file(file->access, mapping->path, &status) &&
            microseconds(status.st_mtim) >= date_us)
            return true;
    }
    return false;
}

/* The dates are read after the text, so a change in between shows. A copy can keep its original's
 * mtime, but not its ctime. */
static char *describe(const item *file) {
    const char *path = file->frame->file;
    g_autofree char *text = wk_read_source(file->access, path, NULL);
    struct stat status;
    if (!text || !stat_file(file->access, path, &status))
        return g_strdup_printf(WK_DIGEST_BEFORE "%" PRId64, file->owner.started_us);
    bool is_compiled = !wk_language_named(file->frame->language);
    if (microseconds(status.st_ctim) > file->owner.started_us ||
        (is_compiled && !is_built_after(file, microseconds(status.st_mtim))))
        return g_strdup(WK_DIGEST_UNKNOWN);
    return wk_source_digest(text);
}

static void describe_all(uv_work_t *work) {
    const wk_digester *self = work->data;
    for (guint i = 0; i < self->working->len; i++) {
        item *file = &g_array_index(self->working, item, i);
        file->text = describe(file);
    }
}

static void clear_item(void *data) {
    item *file = data;
    wk_file_access_unref(file->access);
    g_free(file->text);
}

static GArray *items_new(void) {
    GArray *items = g_array_new(false, false, sizeof(item));
    g_array_set_clear_func(items, clear_item);
    return items;
}

static void finish_closing(wk_digester *self) {
    void (*done)(void *data) = self->done;
    void *data = self->done_data;
    g_array_unref(self->processes);
    g_array_unref(self->waiting);
    g_hash_table_unref(self->rows);
    g_free(self);
    done(data);
}

static void take_results(uv_work_t *work, int status);

static void move_on(wk_digester *self) {
    if (self->working)
        return;
    if (self->waiting->len) {
        self->working = self->waiting;
        self->waiting = items_new();
        uv_queue_work(self->loop, &self->work, describe_all, take_results);
    } else if (self->done) {
        finish_closing(self);
    }
}

static void take_results(uv_work_t *work, int status G_GNUC_UNUSED) {
    wk_digester *self = work->data;
    for (guint i = 0; i < self->working->len; i++) {
        const item *file = &g_array_index(self->working, item, i);
        /* Of the dates, the first process's says all that the later ones would. */
        const char *gist = g_str_has_prefix(file->text, WK_DIGEST_BEFORE) ? "" : file->text;
        if (g_hash_table_add(self->rows, g_strdup_printf("%u %s", file->frame->file_id, gist)))
            wk_recording_add_attachment(
                self->recording,
                &(wk_attachment_row){WK_ATTACHMENT_DIGEST, file->frame->file, file->text});
    }
    wk_recording_flush(self->recording);
    g_clear_pointer(&self->working, g_array_unref);
    move_on(self);
}

/* A process that has only forked runs what an ancestor loaded. The kernel rounds a start down to a
 * tick, in which no runtime gets as far as reading a source. */
static int64_t start_of(pid_t pid) {
    wk_procfs_stat stat;
    if (!wk_procfs_read_stat(pid, &stat, NULL))
        return wk_origin_unix_us();
    wk_procfs_stat parent;
    for (int i = 0;
         i < MOST_ANCESTORS && stat.only_forked && wk_procfs_read_stat(stat.parent, &parent, NULL);
         i++)
        stat = parent;
    /* The age comes first, so that a wait between the two clocks only makes the date later. */
    int64_t start_us = INT64_MAX;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        int64_t age_us = wk_procfs_age_ns(&stat) / WK_MICROSECOND;
        int64_t reading_us = g_get_real_time() - age_us;
        start_us = MIN(start_us, reading_us);
    }
    return start_us + G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

static void clear_process(void *data) {
    process *known = data;
    g_clear_pointer(&known->visited, g_array_unref);
    g_clear_pointer(&known->files, g_hash_table_unref);
}

/* A row comes again after an exec. */
static void note_process(wk_digester *self, const wk_process *row) {
    if (row->id >= self->processes->len)
        g_array_set_size(self->processes, row->id + 1);
    process *known = &g_array_index(self->processes, process, row->id);
    if (!known->pid)
        *known = (process){.pid = row->pid, .started_us = wk_origin_unix_us()};
    g_autofree char *executable = g_strdup_printf("/proc/%d/exe", row->pid);
    struct stat status;
    if (row->end_ns == WK_NOT_ENDED && stat(executable, &status) == 0) {
        known->started_us = start_of(row->pid);
        known->built_us = microseconds(status.st_mtim);
    }
}

static void note_stack(wk_digester *self, const wk_batch *batch, uint32_t id, uint32_t owner) {
    if (owner >= self->processes->len)
        return;
    process *known = &g_array_index(self->processes, process, owner);
    if (!known->visited) {
        known->visited = wk_visits_new();
        known->files = g_hash_table_new(NULL, NULL);
    }
    for (; wk_visit(known->visited, id); id = wk_stack_at(batch->table, id)->parent) {
        const wk_frame *frame = wk_frame_at(batch->table, wk_stack_at(batch->table, id)->frame);
        if (!frame->file_id || !wk_names_a_file(frame->file) || !frame->line ||
            frame->category == WK_CATEGORY_STDLIB ||
            g_hash_table_size(self->rows) + self->waiting->len >= MOST_FILES ||
            !g_hash_table_add(known->files, GUINT_TO_POINTER(frame->file_id)))
            continue;
        wk_file_access *access = wk_engine_file_access(self->engine, owner);
        if (access)
            g_array_append_val(self->waiting,
                               ((item){frame, wk_file_access_ref(access), *known, NULL}));
    }
}

static void note_batch(const wk_batch *batch, void *data) {
    wk_digester *self = data;
    const wk_process *rows = (const wk_process *)batch->processes->data;
    for (guint i = 0; i < batch->processes->len; i++)
        note_process(self, &rows[i]);
    for (wk_weights each = {.batch = batch}; wk_weights_next(&each);)
        note_stack(self, batch, each.weight.stack,
                   wk_recording_thread(self->recording, each.weight.thread)->process);
    for (guint i = 0; i < batch->processes->len; i++)
        if (rows[i].end_ns != WK_NOT_ENDED)
            clear_process(&g_array_index(self->processes, process, rows[i].id));
    move_on(self);
}

wk_digester *wk_digester_new(uv_loop_t *loop, wk_recording *recording, wk_engine *engine) {
    wk_digester *self = g_new(wk_digester, 1);
    *self = (wk_digester){.loop = loop,
                          .recording = recording,
                          .engine = engine,
                          .processes = g_array_new(false, true, sizeof(process)),
                          .rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .waiting = items_new(),
                          .work.data = self};
    g_array_set_clear_func(self->processes, clear_process);
    wk_recording_listen(recording, note_batch, self);
    return self;
}

void wk_digester_close(wk_digester *digester, void (*done)(void *data), void *data) {
    wk_recording_flush(digester->recording);
    wk_recording_unlisten(digester->recording, note_batch, digester);
    digester->done = done;
    digester->done_data = data;
    move_on(digester);
}

#include "wick/recording.h"

#include "history.h"
#include "internal.h"
#include "sites.h"

enum {
    MAX_CHUNK_SAMPLES = 1 << 16 /* so that a large batch is never held twice */
};

typedef struct {
    wk_batch_listener *call; /* NULL once removed */
    void *data;
} listener_slot;

/* Where a thread's latest rows are in the open batch, counted from 1; 0 for none. */
typedef struct {
    uint32_t sample;
    uint32_t gap[WK_GAP_CAUSE_COUNT];
} open_rows;

struct wk_recording {
    wk_stack_table *table;
    GArray *processes, *threads;
    GArray *changed_processes, *changed_threads; /* ids, possibly repeated */
    GArray *open_rows;                           /* by thread id */
    GArray *open_samples;
    wk_batch *open;
    wk_history *history;
    GArray *listeners;
};

wk_recording *wk_recording_new(int64_t origin_unix_us, size_t window) {
    wk_recording *recording = g_new0(wk_recording, 1);
    recording->table = wk_stack_table_new();
    recording->processes = g_array_new(false, false, sizeof(wk_process));
    recording->threads = g_array_new(false, false, sizeof(wk_thread));
    recording->changed_processes = g_array_new(false, false, sizeof(uint32_t));
    recording->changed_threads = g_array_new(false, false, sizeof(uint32_t));
    recording->open_rows = g_array_new(false, true, sizeof(open_rows));
    recording->open_samples = g_array_new(false, false, sizeof(wk_sample));
    recording->open = wk_batch_new(recording->table, origin_unix_us);
    recording->history = wk_history_new(window);
    recording->listeners = g_array_new(false, false, sizeof(listener_slot));
    return recording;
}

void wk_recording_free(wk_recording *recording) {
    g_array_unref(recording->listeners);
    wk_history_free(recording->history);
    wk_batch_unref(recording->open);
    g_array_unref(recording->open_samples);
    g_array_unref(recording->open_rows);
    g_array_unref(recording->changed_threads);
    g_array_unref(recording->changed_processes);
    g_array_unref(recording->threads);
    g_array_unref(recording->processes);
    wk_stack_table_unref(recording->table);
    g_free(recording);
}

wk_stack_table *wk_recording_table(wk_recording *recording) {
    return recording->table;
}

int64_t wk_recording_origin_unix_us(const wk_recording *recording) {
    return recording->open->origin_unix_us;
}

uint32_t wk_recording_add_process(wk_recording *recording, const wk_process *process) {
    wk_process row = *process;
    row.id = recording->processes->len;
    g_array_append_val(recording->processes, row);
    wk_recording_update_process(recording, &row);
    return row.id;
}

uint32_t wk_recording_add_thread(wk_recording *recording, const wk_thread *thread) {
    wk_thread row = *thread;
    row.id = recording->threads->len;
    g_array_append_val(recording->threads, row);
    g_array_set_size(recording->open_rows, recording->threads->len);
    wk_recording_update_thread(recording, &row);
    return row.id;
}

void wk_recording_update_process(wk_recording *recording, const wk_process *process) {
    wk_process row = *process;
    row.host = wk_intern_string(recording->table, row.host);
    row.name = wk_intern_string(recording->table, row.name);
    row.runtime = wk_intern_string(recording->table, row.runtime);
    g_array_index(recording->processes, wk_process, row.id) = row;
    g_array_append_val(recording->changed_processes, row.id);
}

void wk_recording_update_thread(wk_recording *recording, const wk_thread *thread) {
    wk_thread row = *thread;
    row.name = wk_intern_string(recording->table, row.name);
    g_array_index(recording->threads, wk_thread, row.id) = row;
    g_array_append_val(recording->changed_threads, row.id);
}

uint32_t wk_recording_process_count(const wk_recording *recording) {
    return recording->processes->len;
}

uint32_t wk_recording_thread_count(const wk_recording *recording) {
    return recording->threads->len;
}

const wk_process *wk_recording_process(const wk_recording *recording, uint32_t id) {
    return &g_array_index(recording->processes, wk_process, id);
}

const wk_thread *wk_recording_thread(const wk_recording *recording, uint32_t id) {
    return &g_array_index(recording->threads, wk_thread, id);
}

static open_rows *open_rows_of(wk_recording *recording, uint32_t thread) {
    return &g_array_index(recording->open_rows, open_rows, thread);
}

static void close_chunk(wk_recording *recording) {
    const wk_sample *samples = (const wk_sample *)recording->open_samples->data;
    uint32_t length = recording->open_samples->len;
    if (length)
        g_ptr_array_add(recording->open->chunks, wk_chunk_new(samples, length));
    for (uint32_t i = 0; i < length; i++)
        open_rows_of(recording, samples[i].thread)->sample = 0;
    g_array_set_size(recording->open_samples, 0);
}

static void add_plain_sample(wk_recording *recording, const wk_sample *sample) {
    open_rows *rows = open_rows_of(recording, sample->thread);
    if (rows->sample) {
        wk_sample *last = &g_array_index(recording->open_samples, wk_sample, rows->sample - 1);
        if (last->stack == sample->stack && last->state == sample->state &&
            last->start_ns + last->wall_ns == sample->start_ns &&
            sample->count <= UINT32_MAX - last->count) {
            last->wall_ns += sample->wall_ns;
            last->cpu_ns += sample->cpu_ns;
            last->count += sample->count;
            return;
        }
    }
    if (recording->open_samples->len == MAX_CHUNK_SAMPLES)
        close_chunk(recording);
    g_array_append_vals(recording->open_samples, sample, 1);
    rows->sample = recording->open_samples->len;
}

void wk_recording_add_sample(wk_recording *recording, const wk_sample *sample) {
    wk_sample plain = *sample;
    if (wk_sites_of(recording->table)) {
        const wk_thread *thread = wk_recording_thread(recording, sample->thread);
        if (thread->kind == WK_THREAD_OS) /* a task's time is its thread's too */
            wk_sites_add_sample(recording->table, sample, thread->process);
        plain.stack = wk_plain_stack(recording->table, sample->stack);
    }
    add_plain_sample(recording, &plain);
}

void wk_recording_add_total(wk_recording *recording, const wk_total *total) {
    g_array_append_vals(recording->open->totals, total, 1);
}

void wk_recording_add_gap(wk_recording *recording, const wk_gap *gap) {
    GArray *gaps = recording->open->gaps;
    uint32_t *position = &open_rows_of(recording, gap->thread)->gap[gap->cause];
    if (*position) {
        g_array_index(gaps, wk_gap, *position - 1).count += gap->count;
        return;
    }
    g_array_append_vals(gaps, gap, 1);
    *position = gaps->len;
}

void wk_recording_add_type(wk_recording *recording, const wk_type_row *row) {
    wk_type_row copy = *row;
    copy.type = wk_intern_string(recording->table, row->type);
    g_array_append_val(recording->open->types, copy);
}

void wk_recording_add_stats(wk_recording *recording, const wk_sampler_stats *stats) {
    wk_stats_add(&recording->open->stats, stats);
}

void wk_recording_add_attachment(wk_recording *recording, const wk_attachment_row *row) {
    wk_stack_table *table = recording->table;
    wk_attachment_row copy = {wk_intern_string(table, row->kind),
                              wk_intern_string(table, row->name),
                              wk_intern_string(table, row->text)};
    g_array_append_val(recording->open->attachments, copy);
}

void wk_recording_add_notice(wk_recording *recording, const char *text) {
    g_ptr_array_add(recording->open->notices, (void *)wk_intern_string(recording->table, text));
}

void wk_recording_mark_cut_off(wk_recording *recording) {
    recording->open->cut_off = true;
}

void wk_recording_mark_untimed(wk_recording *recording) {
    recording->open->untimed = true;
}

static int compare_ids(const void *left_id, const void *right_id) {
    uint32_t left = *(const uint32_t *)left_id, right = *(const uint32_t *)right_id;
    return (left > right) - (left < right);
}

static void move_changed_rows(GArray *changed_ids, GArray *all_rows, GArray *batch_rows) {
    g_array_sort(changed_ids, compare_ids);
    const uint32_t *ids = (const uint32_t *)changed_ids->data;
    size_t row_size = g_array_get_element_size(all_rows);
    for (guint i = 0; i < changed_ids->len; i++)
        if (i == 0 || ids[i] != ids[i - 1])
            g_array_append_vals(batch_rows, all_rows->data + ids[i] * row_size, 1);
    g_array_set_size(changed_ids, 0);
}

static wk_batch *close_open_batch(wk_recording *recording) {
    close_chunk(recording);
    wk_batch *batch = recording->open;
    recording->open = wk_batch_new(recording->table, batch->origin_unix_us);
    batch->frame_count = wk_frame_count(recording->table);
    batch->stack_count = wk_stack_count(recording->table);
    batch->function_count = wk_function_count(recording->table);
    wk_types_sum(batch->types);
    move_changed_rows(recording->changed_processes, recording->processes, batch->processes);
    move_changed_rows(recording->changed_threads, recording->threads, batch->threads);

    for (guint i = 0; i < batch->gaps->len; i++)
        *open_rows_of(recording, g_array_index(batch->gaps, wk_gap, i).thread) = (open_rows){0};
    return batch;
}

static bool is_empty(const wk_batch *batch) {
    return !batch->processes->len && !batch->threads->len && !batch->chunks->len &&
           !batch->totals->len && !batch->gaps->len && !batch->notices->len &&
           !batch->attachments->len && !batch->stats.ticks && !batch->stats.sampled_ns &&
           !batch->stats.sampler_cpu_ns && !batch->types->len && !batch->cut_off && !batch->untimed;
}

void wk_recording_flush(wk_recording *recording) {
    g_autoptr(wk_batch) batch = close_open_batch(recording);
    if (is_empty(batch))
        return;
    wk_history_add(recording->history, batch);
    GArray *listeners = recording->listeners;
    for (guint i = 0, count = listeners->len; i < count; i++) {
        listener_slot slot = g_array_index(listeners, listener_slot, i);
        if (slot.call)
            slot.call(batch, slot.data);
    }
    for (guint i = listeners->len; i-- > 0;)
        if (!g_array_index(listeners, listener_slot, i).call)
            g_array_remove_index(listeners, i);
}

wk_profile *wk_recording_outline(wk_recording *recording) {
    wk_recording_flush(recording);
    wk_profile *profile = wk_batch_new(recording->table, recording->open->origin_unix_us);
    g_array_append_vals(profile->processes, recording->processes->data, recording->processes->len);
    g_array_append_vals(profile->threads, recording->threads->data, recording->threads->len);
    return profile;
}

wk_profile *wk_recording_snapshot(wk_recording *recording) {
    wk_profile *profile = wk_recording_outline(recording);
    wk_history_copy(recording->history, profile);
    return profile;
}

void wk_recording_listen(wk_recording *recording, wk_batch_listener *listener, void *data) {
    listener_slot slot = {listener, data};
    g_array_append_val(recording->listeners, slot);
}

void wk_recording_unlisten(wk_recording *recording, wk_batch_listener *listener, void *data) {
    for (guint i = 0; i < recording->listeners->len; i++) {
        listener_slot *slot = &g_array_index(recording->listeners, listener_slot, i);
        if (slot->call == listener && slot->data == data)
            slot->call = NULL;
    }
}

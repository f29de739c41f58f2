/* Cuts the measured iterations out of a profile of the harness. What is kept is copied row by row,
 * so not even the tables hold a frame from before. */
#include <math.h>

#include "internal.h"
#include "wick/runtime.h"

#define HARNESS_MARKER "(benchmark harness)"
#define UNSET UINT32_MAX

enum {
    MOST_ATTACHED_VALUES = 10000 /* two such lists fit in an attachment */
};

typedef enum {
    PLACE_BENCHMARK,
    PLACE_TIMED, /* a function of the harness that calls the benchmark */
    PLACE_HARNESS,
    PLACE_UNTIMED, /* what the harness's other functions call, such as the file while it loads */
} place;

typedef struct {
    const wk_bench_run *run;
    wk_bench_result *result;
    const wk_profile *whole;
    wk_recording *destination;
    wk_stack_table *table;
    place *places;                          /* by the whole's stack */
    uint32_t *stacks, *processes, *threads; /* the whole's id -> the destination's, or UNSET */
    bool *is_sampled;                       /* by the whole's frame */
    GArray *path;
} cropper;

/* The folder does not tell: a JVM may know a file by its package and name alone, and a C
 * benchmark's code without debug information has the program in the folder as its file. */
static bool is_harness_file(const cropper *self, const char *file) {
    for (const bench_file *each = self->run->language->files; each->name; each++)
        if (g_str_has_suffix(file, each->name))
            return true;
    return false;
}

static void find_places(cropper *self) {
    const wk_stack_table *table = self->whole->table;
    for (uint32_t id = WK_ROOT_STACK + 1; id < self->whole->stack_count; id++) {
        const wk_stack *stack = wk_stack_at(table, id);
        const wk_frame *frame = wk_frame_at(table, stack->frame);
        if (is_harness_file(self, frame->file))
            self->places[id] = strstr(frame->name, "timed") ? PLACE_TIMED : PLACE_HARNESS;
        else if (self->places[stack->parent] >= PLACE_HARNESS)
            self->places[id] = PLACE_UNTIMED;
    }
}

/* A worker that the file forked while it loaded keeps that stack, and does run()'s work on top. */
static bool is_kept(place where, bool is_forked) {
    return where == PLACE_BENCHMARK || (is_forked && where == PLACE_UNTIMED);
}

static uint32_t copy_stack(cropper *self, uint32_t id, uint32_t thread) {
    uint32_t process = wk_profile_thread(self->whole, thread)->process;
    bool is_forked = wk_profile_process(self->whole, process)->pid != self->run->pid;
    if (!is_kept(self->places[id], is_forked))
        return wk_intern_marker(self->table, WK_ROOT_STACK, HARNESS_MARKER);
    const wk_stack_table *table = self->whole->table;
    for (; self->stacks[id] == UNSET && is_kept(self->places[id], is_forked);
         id = wk_stack_at(table, id)->parent)
        g_array_append_val(self->path, id);
    uint32_t copy = self->stacks[id] == UNSET ? WK_ROOT_STACK : self->stacks[id];
    for (; self->path->len; g_array_set_size(self->path, self->path->len - 1)) {
        id = g_array_index(self->path, uint32_t, self->path->len - 1);
        const wk_stack *stack = wk_stack_at(table, id);
        uint32_t frame = wk_intern_frame(self->table, wk_frame_at(table, stack->frame));
        self->is_sampled[stack->frame] = true;
        self->stacks[id] = copy = wk_intern_stack(self->table, copy, frame, stack->line);
    }
    return copy;
}

static int64_t crop_end(const cropper *self, int64_t end_ns) {
    return end_ns == WK_NOT_ENDED ? self->run->end_ns
                                  : CLAMP(end_ns, self->run->begin_ns, self->run->end_ns);
}

static uint32_t copy_process(cropper *self, uint32_t id) {
    if (self->processes[id] == UNSET) {
        wk_process row = *wk_profile_process(self->whole, id);
        row.name = row.pid == self->run->pid ? self->result->name : row.name;
        row.end_ns = crop_end(self, row.end_ns);
        self->processes[id] = wk_recording_add_process(self->destination, &row);
    }
    return self->processes[id];
}

static uint32_t copy_thread(cropper *self, uint32_t id) {
    if (self->threads[id] == UNSET) {
        wk_thread row = *wk_profile_thread(self->whole, id);
        row.process = copy_process(self, row.process);
        row.start_ns = CLAMP(row.start_ns, self->run->begin_ns, self->run->end_ns);
        row.end_ns = crop_end(self, row.end_ns);
        self->threads[id] = wk_recording_add_thread(self->destination, &row);
    }
    return self->threads[id];
}

/* A Python on a JVM, for one, is sampled as what it runs on. */
static bool sees_language(const cropper *self, const wk_process *process) {
    const bench_language *language = self->run->language;
    if (language->is_native)
        return true;
    if (language->is_sampled_from_start)
        return !g_str_equal(process->runtime, WK_NATIVE_VERSION);
    for (uint32_t id = 0; id < self->whole->stack_count; id++)
        if (self->places[id] != PLACE_BENCHMARK)
            return true;
    return false;
}

/* The last row with its pid is the harness's; earlier ones are of programs that ran it by exec. */
static void copy_harness_process(cropper *self) {
    guint id = self->whole->processes->len;
    while (id > 0 && wk_profile_process(self->whole, id - 1)->pid != self->run->pid)
        id--;
    if (id-- == 0)
        return;
    copy_process(self, id);
    if (sees_language(self, wk_profile_process(self->whole, id)))
        return;
    char *notice = g_strdup_printf("the profile has the functions of %s itself, and not the file's",
                                   self->result->runtime);
    wk_recording_add_notice(self->destination, notice);
    g_ptr_array_add(self->result->notices, notice);
}

/* Returns false if no part of it is in the measured time. */
static bool clip(const cropper *self, wk_sample *sample) {
    int64_t start_ns = MAX(sample->start_ns, self->run->begin_ns);
    int64_t end_ns = MIN(sample->start_ns + sample->wall_ns, self->run->end_ns);
    if (end_ns < start_ns || (end_ns == start_ns && sample->wall_ns))
        return false;
    double share = sample->wall_ns ? (double)(end_ns - start_ns) / (double)sample->wall_ns : 1;
    sample->start_ns = start_ns;
    sample->wall_ns = end_ns - start_ns;
    sample->cpu_ns = llround(share * (double)sample->cpu_ns);
    sample->count = (uint32_t)lround(share * sample->count);
    return true;
}

/* The sampler's own figures have no place in time, so they are shared out evenly. */
static void copy_stats(const cropper *self, int64_t ticks) {
    const wk_sampler_stats *all = &self->whole->stats;
    double share = all->ticks ? (double)ticks / (double)all->ticks : 0;
    wk_sampler_stats stats = {.ticks = ticks,
                              .late_ticks = llround(share * (double)all->late_ticks),
                              .sampled_ns = self->run->end_ns - self->run->begin_ns,
                              .sampler_cpu_ns = llround(share * (double)all->sampler_cpu_ns)};
    wk_recording_add_stats(self->destination, &stats);
}

static void copy_samples(cropper *self) {
    g_autofree int64_t *counts = g_new0(int64_t, self->whole->threads->len);
    int64_t ticks = 0;
    for (guint c = 0; c < self->whole->chunks->len; c++) {
        const wk_chunk *chunk = self->whole->chunks->pdata[c];
        for (uint32_t i = 0; i < chunk->length; i++) {
            wk_sample sample = chunk->samples[i];
            if (!clip(self, &sample))
                continue;
            counts[sample.thread] += sample.count;
            ticks = MAX(ticks, counts[sample.thread]);
            sample.stack = copy_stack(self, sample.stack, sample.thread);
            sample.thread = copy_thread(self, sample.thread);
            wk_recording_add_sample(self->destination, &sample);
        }
    }
    copy_stats(self, ticks);
}

static void copy_gaps(cropper *self) {
    for (guint i = 0; i < self->whole->gaps->len; i++) {
        wk_gap gap = g_array_index(self->whole->gaps, wk_gap, i);
        if (gap.time_ns < self->run->begin_ns || gap.time_ns > self->run->end_ns)
            continue;
        gap.thread = copy_thread(self, gap.thread);
        wk_recording_add_gap(self->destination, &gap);
    }
}

/* Hooks are in place for the measured part alone, but declared types come with any sample. */
static void copy_types(const cropper *self) {
    for (guint i = 0; i < self->whole->types->len; i++) {
        wk_type_row row = g_array_index(self->whole->types, wk_type_row, i);
        wk_function function = *wk_function_at(self->whole->table, row.function);
        const wk_frame *frame = wk_frame_at(self->whole->table, function.frame);
        if (is_harness_file(self, frame->file) ||
            (function.kind == WK_FUNCTION_DECLARED && !self->is_sampled[function.frame]))
            continue;
        function.frame = wk_intern_frame(self->table, frame);
        row.function = wk_intern_function(self->table, &function);
        if (row.function != WK_NO_FUNCTION)
            wk_recording_add_type(self->destination, &row);
    }
}

static void copy_texts(const cropper *self) {
    const wk_profile *whole = self->whole;
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 0; id < wk_frame_count(self->table); id++)
        g_hash_table_add(files, (void *)wk_frame_at(self->table, id)->file);
    for (guint i = 0; i < whole->attachments->len; i++) {
        const wk_attachment_row *row = &g_array_index(whole->attachments, wk_attachment_row, i);
        if (g_hash_table_contains(files, row->name))
            wk_recording_add_attachment(self->destination, row);
    }
    for (guint i = 0; i < whole->notices->len; i++)
        wk_recording_add_notice(self->destination, whole->notices->pdata[i]);
}

static uint32_t *new_ids(size_t count) {
    uint32_t *ids = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = UNSET;
    return ids;
}

static void copy_measured_part(const wk_bench_run *run, wk_bench_result *result,
                               const wk_profile *whole, wk_recording *destination) {
    g_autofree place *places = g_new0(place, whole->stack_count);
    g_autofree uint32_t *stacks = new_ids(whole->stack_count);
    g_autofree uint32_t *processes = new_ids(whole->processes->len);
    g_autofree uint32_t *threads = new_ids(whole->threads->len);
    g_autofree bool *is_sampled = g_new0(bool, whole->frame_count);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    stacks[WK_ROOT_STACK] = WK_ROOT_STACK;
    cropper self = {.run = run,
                    .result = result,
                    .whole = whole,
                    .destination = destination,
                    .table = wk_recording_table(destination),
                    .places = places,
                    .stacks = stacks,
                    .threads = threads,
                    .processes = processes,
                    .is_sampled = is_sampled,
                    .path = path};
    find_places(&self);
    copy_harness_process(&self);
    copy_samples(&self);
    copy_gaps(&self);
    copy_types(&self);
    copy_texts(&self);
}

void wk_bench_run_crop(const wk_bench_run *run, wk_bench_result *result, const wk_profile *whole,
                       wk_recording *destination) {
    if (!run->begin_ns)
        return;
    copy_measured_part(run, result, whole, destination);
    json_auto_t *json = wk_bench_result_json(result, MOST_ATTACHED_VALUES);
    g_autofree char *text = wk_bench_json_text(json);
    wk_recording_add_attachment(destination,
                                &(wk_attachment_row){WK_ATTACHMENT_BENCH, result->name, text});
    wk_recording_flush(destination);
}

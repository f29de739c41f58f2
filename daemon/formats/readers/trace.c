/* Traces: an array of events, alone or as "traceEvents".
 *
 * A trace that has CPU profiles gives those. Its other events cover the same time again, so they
 * are left out. Any other trace gives its calls: "X" events, and pairs of "B" and "E".
 */
#include <inttypes.h>

#include "json.h"
#include "marks.h"
#include "names.h"
#include "trace_event.h"

#define NOT_ADDED UINT32_MAX

/* Complete events go inside a pair of marks that has the same start and end. */
#define FIRST_COMPLETE_ORDER ((uint32_t)WK_MAX_RECORDS)

typedef struct {
    char *pid, *name;
    uint32_t id;
    GHashTable *threads;  /* tid -> trace_thread */
    GHashTable *profiles; /* id -> trace_profile */
} trace_process;

typedef struct {
    trace_process *process;
    char *tid, *name;
    bool is_task;
    GArray *calls, *marks;
} trace_thread;

typedef struct {
    trace_thread *thread;
    wk_v8_profile *data;
} trace_profile;

typedef struct {
    wk_import *import;
    wk_labels *labels;
    wk_trace_event *event;
    GHashTable *processes; /* pid -> trace_process */
    GPtrArray *threads, *profiles;
    trace_thread *latest_thread;
    int64_t first_ns, base_ns, rank;
    int64_t events, known_events, calls;
    char *host;
    bool has_samples, written_by_wick;
} trace_file;

static void free_process(void *data) {
    trace_process *process = data;
    g_hash_table_unref(process->threads);
    g_hash_table_unref(process->profiles);
    g_free(process->pid);
    g_free(process->name);
    g_free(process);
}

static void free_thread(void *data) {
    trace_thread *thread = data;
    g_array_unref(thread->calls);
    g_array_unref(thread->marks);
    g_free(thread->tid);
    g_free(thread->name);
    g_free(thread);
}

static void free_profile(void *data) {
    wk_v8_profile_free(((trace_profile *)data)->data);
    g_free(data);
}

static void *begin(wk_import *import) {
    trace_file *file = g_new(trace_file, 1);
    *file = (trace_file){.import = import,
                         .labels = wk_labels_new(import),
                         .event = wk_trace_event_new(),
                         .processes =
                             g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_process),
                         .threads = g_ptr_array_new_with_free_func(free_thread),
                         .profiles = g_ptr_array_new_with_free_func(free_profile),
                         .first_ns = INT64_MAX,
                         .rank = -1};
    return file;
}

static void free_file(void *state) {
    trace_file *file = state;
    g_ptr_array_unref(file->profiles);
    g_ptr_array_unref(file->threads);
    g_hash_table_unref(file->processes);
    wk_trace_event_free(file->event);
    wk_labels_free(file->labels);
    g_free(file->host);
    g_free(file);
}

static trace_process *process_of_event(trace_file *file) {
    trace_process *process = g_hash_table_lookup(file->processes, file->event->pid->str);
    if (!process) {
        process = g_new(trace_process, 1);
        *process = (trace_process){
            .pid = g_strdup(file->event->pid->str),
            .id = NOT_ADDED,
            .threads = g_hash_table_new(g_str_hash, g_str_equal),
            .profiles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_hash_table_insert(file->processes, process->pid, process);
    }
    return process;
}

static trace_thread *thread_of_event(trace_file *file) {
    const char *tid = file->event->tid->str;
    trace_thread *thread = file->latest_thread;
    if (thread && g_str_equal(thread->tid, tid) &&
        g_str_equal(thread->process->pid, file->event->pid->str))
        return thread;
    trace_process *process = process_of_event(file);
    thread = g_hash_table_lookup(process->threads, tid);
    if (!thread) {
        thread = g_new(trace_thread, 1);
        *thread = (trace_thread){.process = process,
                                 .tid = g_strdup(tid),
                                 .calls = g_array_new(false, false, sizeof(wk_call)),
                                 .marks = g_array_new(false, false, sizeof(wk_mark))};
        g_hash_table_insert(process->threads, thread->tid, thread);
        g_ptr_array_add(file->threads, thread);
    }
    return file->latest_thread = thread;
}

static void add_call(trace_file *file) {
    const wk_trace_event *event = file->event;
    if (!event->has_time) {
        wk_import_fail(file->import, "an event of phase \"%c\" has no \"ts\"", event->phase);
        return;
    }
    if (event->origin == WK_EVENT_OF_PROFILER && g_str_equal(event->pid->str, "Spans"))
        return;
    file->calls += event->phase != 'E';
    if (file->has_samples || !wk_import_count_record(file->import))
        return;
    trace_thread *thread = thread_of_event(file);
    wk_category category =
        event->origin == WK_EVENT_ON_DEVICE ? WK_CATEGORY_ACCELERATOR : WK_CATEGORY_UNKNOWN;
    uint32_t frame = event->phase == 'E' && !event->name->len
                         ? WK_NO_FRAME
                         : wk_label_frame(file->labels, event->name->str, category);
    file->first_ns = MIN(file->first_ns, event->time_ns);
    if (event->phase == 'X') {
        int64_t end_ns = wk_import_round(file->import, event->time_ns + MAX(event->duration_ns, 0));
        wk_call call = {event->time_ns, end_ns, frame, FIRST_COMPLETE_ORDER + thread->calls->len};
        g_array_append_val(thread->calls, call);
    } else {
        wk_mark mark = {event->time_ns, frame, event->phase == 'B'};
        g_array_append_val(thread->marks, mark);
    }
}

/* A profile's chunks come from another thread than the one that it is of. */
static void add_profile_piece(trace_file *file) {
    wk_trace_event *event = file->event;
    bool is_whole = g_str_equal(event->name->str, "CpuProfile");
    bool is_chunk = g_str_equal(event->name->str, "ProfileChunk");
    if (!is_whole && !is_chunk && !g_str_equal(event->name->str, "Profile"))
        return;
    trace_thread *thread = thread_of_event(file);
    GHashTable *by_id = thread->process->profiles;
    trace_profile *profile = is_whole ? NULL : g_hash_table_lookup(by_id, event->id->str);
    if (!profile) {
        profile = g_new(trace_profile, 1);
        *profile = (trace_profile){thread, wk_v8_profile_new()};
        g_ptr_array_add(file->profiles, profile);
        if (!is_whole)
            g_hash_table_insert(by_id, g_strdup(event->id->str), profile);
    }
    if (!is_chunk)
        profile->thread = thread;
    wk_v8_move_piece(profile->data, event->data, event->time_ns);
    file->has_samples |= profile->data->samples->len > 0;
}

static void add_name(trace_file *file) {
    const wk_trace_event *event = file->event;
    char **name = NULL;
    if (g_str_equal(event->name->str, "process_name")) {
        name = &process_of_event(file)->name;
    } else if (g_str_equal(event->name->str, "thread_name")) {
        name = &thread_of_event(file)->name;
        thread_of_event(file)->is_task = event->is_task;
    }
    if (name) {
        g_free(*name);
        *name = g_strdup(event->label->str);
    }
}

static void use_event(trace_file *file) {
    const wk_trace_event *event = file->event;
    file->events++;
    file->known_events += event->phase != '\0';
    file->written_by_wick |= event->origin == WK_EVENT_OF_WICK;
    if (event->phase == 'X' || event->phase == 'B' || event->phase == 'E')
        add_call(file);
    else if (event->phase == 'M')
        add_name(file);
    else if (event->has_data)
        add_profile_piece(file);
    if (MAX(file->threads->len, file->profiles->len) > WK_MAX_THREADS ||
        g_hash_table_size(file->processes) > WK_MAX_THREADS)
        wk_import_fail(file->import, "it has more than %d threads, which is Wick's limit",
                       WK_MAX_THREADS);
}

static void read_events(trace_file *file, wk_cursor *json) {
    for (bool is = wk_enter_array(json); is && wk_next_element(json);) {
        wk_trace_event_read(file->event, json);
        if (wk_cursor_ok(json))
            use_event(file);
    }
}

static bool read_member(void *state, wk_cursor *json) {
    trace_file *file = state;
    if (wk_at_key(json, "traceEvents")) {
        read_events(file, json);
        return true;
    }
    /* These three are PyTorch's. */
    if (wk_at_key(json, "baseTimeNanoseconds"))
        file->base_ns = wk_take_integer(json);
    else if (wk_at_key(json, "host_name"))
        wk_keep_text(json, &file->host);
    else if (wk_at_key(json, "distributedInfo"))
        for (bool is = wk_enter_object(json); is && wk_next_member(json);)
            if (wk_at_key(json, "rank"))
                file->rank = wk_take_integer(json);
    return false;
}

/* 0 for an id that is a name. */
static int64_t number_of(const char *id) {
    gint64 number = 0;
    return g_ascii_string_to_signed(id, 10, INT64_MIN, INT64_MAX, &number, NULL) ? number : 0;
}

static const char *name_of(const char *name, const char *id) {
    static const char zero_width_space[] = "\u200b"; /* Wick puts it before some for DevTools */
    if (name && g_str_has_prefix(name, zero_width_space))
        return name + strlen(zero_width_space);
    return name || number_of(id) || g_str_equal(id, "0") ? name : id;
}

static uint32_t add_thread(trace_file *file, const trace_thread *thread) {
    trace_process *process = thread->process;
    if (process->id == NOT_ADDED) {
        const char *name = name_of(process->name, process->pid);
        g_autofree char *ranked =
            g_strdup_printf("%s%srank %" PRId64, name ? name : "", name ? ", " : "", file->rank);
        process->id = wk_import_process(file->import, number_of(process->pid),
                                        file->rank < 0 ? name : ranked, file->host);
    }
    uint32_t id = wk_import_thread(file->import, process->id, number_of(thread->tid),
                                   name_of(thread->name, thread->tid));
    if (thread->is_task && file->written_by_wick) {
        wk_thread row = *wk_recording_thread(file->import->recording, id);
        row.kind = WK_THREAD_TASK;
        wk_recording_update_thread(file->import->recording, &row);
    }
    return id;
}

static void build_profiles(trace_file *file) {
    wk_import *import = file->import;
    import->origin_ns = INT64_MAX;
    for (guint i = 0; i < file->profiles->len; i++) {
        const trace_profile *profile = file->profiles->pdata[i];
        if (profile->data->samples->len)
            import->origin_ns = MIN(import->origin_ns, wk_v8_start_ns(import, profile->data));
    }
    for (guint i = 0; i < file->profiles->len && !import->error; i++) {
        trace_profile *profile = file->profiles->pdata[i];
        if (profile->data->samples->len)
            wk_v8_build(import, profile->data, add_thread(file, profile->thread),
                        file->written_by_wick);
    }
    if (file->calls)
        wk_import_notice(import,
                         "these are the trace's CPU profiles; its %" PRId64
                         " other timed events are left out",
                         file->calls);
}

static void build_calls(trace_file *file) {
    wk_import *import = file->import;
    import->origin_ns = file->first_ns == INT64_MAX ? 0 : file->first_ns;
    wk_unpaired unpaired = {0};
    for (guint i = 0; i < file->threads->len && !import->error; i++) {
        trace_thread *thread = file->threads->pdata[i];
        wk_pair_marks(thread->marks, thread->calls, &unpaired);
        g_free(g_array_steal(thread->marks, NULL));
        if (thread->calls->len)
            wk_import_calls(import, add_thread(file, thread), thread->calls);
        g_free(g_array_steal(thread->calls, NULL));
    }
    import->origin_ns = wk_import_round(import, import->origin_ns + file->base_ns);
    if (unpaired.unended)
        wk_import_notice(import,
                         "calls that never end last until their thread's last event: %" PRId64,
                         unpaired.unended);
    if (unpaired.unbegun)
        wk_import_notice(import, "calls that end but never begin are left out: %" PRId64,
                         unpaired.unbegun);
    if (!file->calls)
        wk_import_notice(import, "the trace has no CPU profile, and no B, E or X event");
}

static void build(void *state) {
    trace_file *file = state;
    if (file->events && !file->known_events)
        wk_import_fail(file->import, "this JSON array is not a trace: no element has a \"ph\"");
    else if (file->has_samples)
        build_profiles(file);
    else
        build_calls(file);
    if (file->import->time_sum_ns && !file->written_by_wick)
        wk_import_notice_elapsed(file->import);
}

const wk_json_format wk_trace_json = {begin, read_member, build, free_file};

/* A task that runs takes its thread's state and CPU time. One that waits stays as the runtime last
 * saw it, and its row catches up with the ticks only when something changes, so it costs nothing.
 *
 * There may be a task for each request, so only so many get a row. The others of one function share
 * a row, which shows whichever of them runs, and otherwise one of the waiting ones.
 */
#include "task_rows.h"

#include <fnmatch.h>

#include "wick/clock.h"

enum {
    MOST_OWN_ROWS = 200,
    MOST_ROWS_OF_FUNCTION = 32,
    MOST_ROWS_FOR_DEFAULT_NAMES =
        8,               /* a function that has so many keeps the rest for named tasks */
    MOST_BRIEF_ROWS = 4, /* after so many brief tasks of a function, one must last to get a row */
    MOST_SHARED_ROWS = 50,
};

#define BRIEF_NS WK_SECOND

typedef struct {
    wk_track track;
    int64_t start_ns;
    uint64_t tick;   /* the last that the track has */
    bool is_present; /* ticks since then count as more of the same */
    bool has_ended;
    pid_t runner; /* the thread that it was last seen on, while it is there */
    uint32_t running_stack, waiting_stack;
    wk_state waiting_state;
    uint32_t members, candidates; /* of a shared row */
    uint64_t candidates_tick;
} row;

typedef struct {
    uint32_t own_rows, brief_rows;
    row *shared;
} family;

/* A thread that this tick has read. */
typedef struct {
    pid_t inner_tid;
    wk_state state;
    int64_t cpu_ns;
    bool has_moved; /* its stack was read again, or it has ended */
} carrier;

struct wk_task_rows {
    wk_process_context *context;
    bool one_look, warned;
    GPtrArray *rows;
    GHashTable *families; /* by function */
    GHashTable *running;  /* row, by inner thread id */
    GArray *carriers;
    GPtrArray *changed; /* rows that may have to show a wait in this tick */
    row *rest;          /* shared by the functions that have no row */
    uint32_t own_rows, shared_rows;
    uint64_t tick;
    int64_t now_ns, last_ns; /* of this tick and of the one before */
};

wk_task_rows *wk_task_rows_new(wk_process_context *context, bool one_look) {
    wk_task_rows *self = g_new(wk_task_rows, 1);
    *self = (wk_task_rows){.context = context,
                           .one_look = one_look,
                           .rows = g_ptr_array_new_with_free_func(g_free),
                           .families = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           .running = g_hash_table_new(NULL, NULL),
                           .carriers = g_array_new(false, false, sizeof(carrier)),
                           .changed = g_ptr_array_new(),
                           .now_ns = wk_now_ns()};
    return self;
}

static row *add_row(wk_task_rows *self, const char *name) {
    wk_recording *recording = self->context->recording;
    wk_thread thread = {.process = self->context->process,
                        .kind = WK_THREAD_TASK,
                        .name = name,
                        .start_ns = self->last_ns - self->last_ns % WK_MICROSECOND,
                        .end_ns = WK_NOT_ENDED};
    row *added = g_new0(row, 1);
    added->track =
        wk_track_begin(recording, wk_recording_add_thread(recording, &thread), thread.start_ns);
    added->start_ns = thread.start_ns;
    g_ptr_array_add(self->rows, added);
    return added;
}

static void catch_up(row *each, uint64_t tick, int64_t time_ns) {
    if (each->tick >= tick)
        return;
    if (each->is_present) {
        wk_track_repeat(&each->track, time_ns, (uint32_t)(tick - each->tick));
    } else {
        wk_track_flush(&each->track, true);
        each->track.open.start_ns = time_ns - time_ns % WK_MICROSECOND;
    }
    each->tick = tick;
}

/* Gives a row this tick, unless it has had it. */
static void show(wk_task_rows *self, row *each, uint32_t stack, wk_state state) {
    if (each->tick == self->tick && state != WK_STATE_RUNNING)
        return;
    catch_up(each, self->tick - 1, self->last_ns);
    wk_track_tick(&each->track, self->now_ns, stack, state);
    each->tick = self->tick;
    each->is_present = true;
}

static void hide(wk_task_rows *self, row *each) {
    catch_up(each, self->tick - 1, self->last_ns);
    each->is_present = false;
}

static void end_row(wk_task_rows *self, row *each, int64_t end_ns) {
    wk_track_flush(&each->track, true);
    each->has_ended = true;
    each->is_present = false;
    wk_thread thread = *wk_recording_thread(self->context->recording, each->track.open.thread);
    thread.end_ns = end_ns == WK_NOT_ENDED ? end_ns : MAX(end_ns, each->track.open.start_ns);
    wk_recording_update_thread(self->context->recording, &thread);
}

static family *family_of(wk_task_rows *self, uint32_t function) {
    family *found = g_hash_table_lookup(self->families, GUINT_TO_POINTER(function));
    if (!found) {
        found = g_new0(family, 1);
        g_hash_table_insert(self->families, GUINT_TO_POINTER(function), found);
    }
    return found;
}

static bool is_wanted(const wk_task_rows *self, const char *name) {
    return !self->context->thread_glob || fnmatch(self->context->thread_glob, name, 0) == 0;
}

/* NULL if it is filtered out. */
static row *shared_row(wk_task_rows *self, uint32_t function) {
    family *kin = family_of(self, function);
    if (kin->shared)
        return kin->shared;
    bool has_room = self->shared_rows < MOST_SHARED_ROWS && function;
    const wk_frame *frame = wk_frame_at(wk_recording_table(self->context->recording), function);
    g_autofree char *name =
        has_room ? g_strconcat(frame->name, " (other tasks)", NULL) : g_strdup("(other tasks)");
    if (!is_wanted(self, name))
        return NULL;
    if (!has_room && !self->rest)
        self->rest = add_row(self, name);
    self->shared_rows += has_room;
    return kin->shared = has_room ? add_row(self, name) : self->rest;
}

static void warn_of_limit(wk_task_rows *self) {
    if (self->warned)
        return;
    self->warned = true;
    g_autofree char *notice =
        g_strdup_printf("process %d has too many tasks to show one by one, so some share rows "
                        "named \"(other tasks)\"; "
                        "pick tasks by name with --thread, or list them all with `wick dump`",
                        self->context->pid);
    wk_recording_add_notice(self->context->recording, notice);
}

static bool deserves_row(wk_task_rows *self, const wk_task *task) {
    if (!task->name || !is_wanted(self, task->name))
        return false;
    const family *kin = family_of(self, task->function);
    uint32_t most = task->has_default_name ? MOST_ROWS_FOR_DEFAULT_NAMES : MOST_ROWS_OF_FUNCTION;
    bool has_room =
        self->own_rows < MOST_OWN_ROWS && kin->own_rows < most &&
        (kin->brief_rows < MOST_BRIEF_ROWS || self->now_ns - task->first_seen_ns >= BRIEF_NS);
    if (!has_room && !self->one_look)
        warn_of_limit(self);
    return has_room || self->one_look;
}

static void leave_shared_row(wk_task_rows *self, wk_task *task) {
    row *shared = task->row;
    task->row = NULL;
    if (!shared || --shared->members)
        return;
    shared->waiting_stack = WK_ROOT_STACK;
    if (!shared->runner)
        hide(self, shared);
}

static void keep_name(wk_task_rows *self, const row *own, const char *name) {
    wk_thread thread = *wk_recording_thread(self->context->recording, own->track.open.thread);
    if (g_str_equal(thread.name, name))
        return;
    thread.name = name;
    wk_recording_update_thread(self->context->recording, &thread);
}

/* NULL if the task is filtered out. */
static row *row_of(wk_task_rows *self, wk_task *task, bool was_just_read) {
    if (!task->first_seen_ns)
        task->first_seen_ns = self->now_ns;
    if (task->is_followed) {
        keep_name(self, task->row, task->name);
    } else if ((was_just_read || !task->row) && deserves_row(self, task)) {
        leave_shared_row(self, task);
        task->row = add_row(self, task->name);
        task->is_followed = true;
        self->own_rows++;
        family_of(self, task->function)->own_rows++;
    } else if (!task->row && (task->row = shared_row(self, task->function)) && task->name) {
        ((row *)task->row)->members++;
    }
    return task->row;
}

static void hear_waits(wk_task_rows *self, wk_task *task) {
    row *each = row_of(self, task, true);
    if (!each)
        return;
    /* Of those that one tick hears of, each is as likely to stand for all. */
    each->candidates = each->candidates_tick == self->tick ? each->candidates + 1 : 1;
    each->candidates_tick = self->tick;
    if (!task->is_followed && each->candidates > 1 &&
        g_random_int_range(0, (int32_t)each->candidates))
        return;
    each->waiting_stack = task->stack;
    each->waiting_state = task->state;
    if (each->candidates == 1)
        g_ptr_array_add(self->changed, each);
}

static const carrier *find_carrier(const wk_task_rows *self, pid_t inner_tid) {
    for (guint i = 0; i < self->carriers->len; i++)
        if (g_array_index(self->carriers, carrier, i).inner_tid == inner_tid)
            return &g_array_index(self->carriers, carrier, i);
    return NULL;
}

static void run_on(wk_task_rows *self, row *each, const carrier *thread, uint32_t stack) {
    catch_up(each, self->tick - 1, self->last_ns);
    wk_track_add_cpu(&each->track, thread->cpu_ns);
    show(self, each, stack, thread->state);
    each->runner = thread->inner_tid;
    each->running_stack = stack;
}

static void hear_runs(wk_task_rows *self, wk_task *task) {
    const carrier *thread = find_carrier(self, task->inner_tid);
    row *each = thread && thread->has_moved ? row_of(self, task, false) : NULL;
    if (!each)
        return;
    run_on(self, each, thread, task->stack);
    g_hash_table_insert(self->running, GINT_TO_POINTER(task->inner_tid), each);
}

static void hear_ended(wk_task_rows *self, wk_task *task) {
    if (!task->is_followed) {
        leave_shared_row(self, task);
        return;
    }
    row *own = task->row;
    family_of(self, task->function)->brief_rows += self->now_ns - own->start_ns < BRIEF_NS;
    hide(self, own);
    end_row(self, own, self->last_ns);
}

static void hear(void *data, wk_task *task, wk_task_event event) {
    if (event == WK_TASK_RUNS)
        hear_runs(data, task);
    else if (event == WK_TASK_WAITS)
        hear_waits(data, task);
    else
        hear_ended(data, task);
}

/* A thread that has moved has left its task, unless the runtime says otherwise. */
static void carry_on(wk_task_rows *self, const carrier *thread) {
    row *each = g_hash_table_lookup(self->running, GINT_TO_POINTER(thread->inner_tid));
    if (each && !thread->has_moved && !each->has_ended) {
        run_on(self, each, thread, each->running_stack);
    } else if (each) {
        g_hash_table_remove(self->running, GINT_TO_POINTER(thread->inner_tid));
        each->runner = 0;
        g_ptr_array_add(self->changed, each);
    }
}

void wk_task_rows_note_thread(wk_task_rows *self, wk_sampled_thread *thread, bool has_stack) {
    const wk_attachment *attachment = &self->context->attachment;
    const wk_sampler_operations *sampler = attachment->runtime->sampler;
    const wk_thread_reading *reading = thread->reading;
    if (!sampler->read_tasks)
        return;
    carrier noted = {thread->inner_tid, reading->state, 0, has_stack || reading->ended};
    if (thread->shown)
        noted.state = thread->track.open.state;
    else if (reading->futex_address)
        noted.state = sampler->futex_state(attachment->session, reading->futex_address);
    if (noted.state == WK_STATE_RUNNING) {
        noted.cpu_ns = MAX(thread->unclaimed_cpu_ns, 0);
        thread->unclaimed_cpu_ns -= noted.cpu_ns;
    }
    g_array_append_val(self->carriers, noted);
}

void wk_task_rows_tick(wk_task_rows *self, int64_t now_ns) {
    const wk_attachment *attachment = &self->context->attachment;
    if (!attachment->runtime->sampler->read_tasks)
        return;
    self->tick++;
    self->last_ns = MIN(self->now_ns, now_ns);
    self->now_ns = now_ns;
    for (guint i = 0; g_hash_table_size(self->running) && i < self->carriers->len; i++)
        carry_on(self, &g_array_index(self->carriers, carrier, i));
    wk_task_listener listener = {hear, self, now_ns, self->one_look};
    attachment->runtime->sampler->read_tasks(attachment->session, &listener);
    for (guint i = 0; i < self->changed->len; i++) {
        row *each = self->changed->pdata[i];
        if (each->runner || each->has_ended)
            continue;
        if (each->waiting_stack)
            show(self, each, each->waiting_stack, each->waiting_state);
        else
            hide(self, each);
    }
    g_ptr_array_set_size(self->changed, 0);
    g_array_set_size(self->carriers, 0);
}

void wk_task_rows_flush(wk_task_rows *self) {
    for (guint i = 0; i < self->rows->len; i++) {
        row *each = self->rows->pdata[i];
        if (each->has_ended)
            continue;
        catch_up(each, self->tick, self->now_ns);
        wk_track_flush(&each->track, false);
    }
}

void wk_task_rows_finish(wk_task_rows *self, int64_t end_ns) {
    wk_task_rows_flush(self);
    for (guint i = 0; i < self->rows->len; i++)
        if (!((row *)self->rows->pdata[i])->has_ended)
            end_row(self, self->rows->pdata[i], end_ns);
    g_ptr_array_unref(self->rows);
    g_ptr_array_unref(self->changed);
    g_array_unref(self->carriers);
    g_hash_table_unref(self->families);
    g_hash_table_unref(self->running);
    g_free(self);
}

/* A task that runs is seen in its thread's stack, which is read anyway. The rest is three chores:
 * finding new tasks, looking at the parked ones that the listener follows, and looking at the
 * others. Each takes a short slice of a tick and then rests in proportion, so that any number of
 * tasks costs the same share of a core and only makes the news older. None is done unless a thread
 * has run.
 */
#include "tracker.h"

#include "greenlet_search.h"
#include "registry.h"
#include "wick/clock.h"

enum {
    MOST_TASKS = 100000,
    KNOWN_CUTS = 1024,
    /* Each chore gets one part in so many of the time. */
    FOLLOWING_SHARE = 50,
    GLANCING_SHARE = 200,
    FIRST_SEARCH_SHARE = 10,
    SEARCH_SHARE = 100,
    ASKING_SHARE = 100,
    WHOLE_SEARCH_RARITY = 10, /* so many times its own duration passes before the next */
};

#define SLICE_NS (150 * WK_MICROSECOND)
#define BEAT_NS (5 * WK_MILLISECOND)
#define IDLE_BEAT_NS (50 * WK_MILLISECOND)

typedef struct {
    wk_task shown;
    uint64_t address, root;
    GList link;
    GQueue *queue;
    int64_t looked_ns;
} task;

/* A function that has been some task's outermost. */
typedef struct {
    uint32_t live;
    uintptr_t sum; /* of the live tasks' pointers, which is the pointer if there is one */
} task_function;

/* A thread that was running what may be a task. */
typedef struct {
    pid_t tid;
    bool at_rest; /* so it will not be seen again for now */
    uint32_t stack;
    uint64_t coroutine; /* the frame of the outermost one, or 0 */
    uint64_t root;      /* the outermost frame of all */
    uint32_t coroutine_function, root_function;
} sighting;

/* The part of a thread's stack that is a task's. */
typedef struct {
    uint32_t whole, part, function;
} cut;

struct py_tracker {
    py_task_reader reader;
    py_registry registry;
    py_greenlet_search *greenlets;
    GHashTable *by_address, *by_root; /* task */
    GHashTable *functions;            /* task_function, by frame */
    GQueue followed, others;          /* the one that was looked at longest ago comes first */
    GArray *sightings, *found;
    GHashTable *running; /* task, by the thread that was last seen running it */
    const wk_task_listener *listener;
    int64_t now_ns, ran_ns, updated_ns;
    int64_t following_due_ns, glancing_due_ns, search_due_ns, asking_due_ns, whole_search_due_ns;
    int64_t pass_start_ns;
    bool has_run, must_update, in_pass, pass_is_whole, has_passed;
    cut cuts[KNOWN_CUTS];
};

static void free_task(void *data) {
    g_free((char *)((task *)data)->shown.name);
    g_free(data);
}

py_tracker *py_tracker_new(py_walker *walker, py_interner *interner, const py_threads *threads,
                           wk_stack_table *table) {
    py_tracker *self = g_new0(py_tracker, 1);
    self->reader = (py_task_reader){.walker = walker,
                                    .interner = interner,
                                    .table = table,
                                    .kinds = g_hash_table_new(NULL, NULL)};
    self->registry = (py_registry){.python = walker->python,
                                   .threads = threads,
                                   .list_heads = g_array_new(false, false, sizeof(uint64_t))};
    self->greenlets = py_greenlet_search_new(&self->reader);
    self->by_address = g_hash_table_new_full(NULL, NULL, NULL, free_task);
    self->by_root = g_hash_table_new(NULL, NULL);
    self->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->running = g_hash_table_new(NULL, NULL);
    self->sightings = g_array_new(false, false, sizeof(sighting));
    self->found = g_array_new(false, false, sizeof(uint64_t));
    return self;
}

void py_tracker_free(py_tracker *self) {
    g_hash_table_unref(self->reader.kinds);
    g_array_unref(self->registry.list_heads);
    g_free(self->greenlets);
    g_hash_table_unref(self->by_address);
    g_hash_table_unref(self->by_root);
    g_hash_table_unref(self->functions);
    g_hash_table_unref(self->running);
    g_array_unref(self->sightings);
    g_array_unref(self->found);
    g_free(self);
}

static void *lookup(GHashTable *table, uint64_t key) {
    return g_hash_table_lookup(table, GSIZE_TO_POINTER(key));
}

static bool is_active(const py_tracker *self) {
    return self->registry.task_set || self->registry.has_greenlets;
}

static void requeue(py_tracker *self, task *each) {
    if (each->queue)
        g_queue_unlink(each->queue, &each->link);
    each->queue = each->shown.is_followed ? &self->followed : &self->others;
    g_queue_push_tail_link(each->queue, &each->link);
}

static void tell(py_tracker *self, task *each, wk_task_event event) {
    self->listener->hear(self->listener->data, &each->shown, event);
}

static bool is_on_thread(const py_tracker *self, const task *each) {
    return lookup(self->running, (uint64_t)each->shown.inner_tid) == each;
}

static void end_task(py_tracker *self, task *each) {
    tell(self, each, WK_TASK_ENDED);
    task_function *function = lookup(self->functions, each->shown.function);
    function->live--;
    function->sum -= (uintptr_t)each;
    if (is_on_thread(self, each))
        g_hash_table_remove(self->running, GINT_TO_POINTER(each->shown.inner_tid));
    if (lookup(self->by_root, each->root) == each)
        g_hash_table_remove(self->by_root, GSIZE_TO_POINTER(each->root));
    g_queue_unlink(each->queue, &each->link);
    g_hash_table_remove(self->by_address, GSIZE_TO_POINTER(each->address));
}

static task *add_task(py_tracker *self, uint64_t address, const py_task_view *view) {
    task *each = g_new(task, 1);
    *each = (task){.shown.function = view->function,
                   .address = address,
                   .root = view->root,
                   .link.data = each};
    g_hash_table_insert(self->by_address, GSIZE_TO_POINTER(address), each);
    task_function *function = lookup(self->functions, view->function);
    if (!function) {
        function = g_new0(task_function, 1);
        g_hash_table_insert(self->functions, GUINT_TO_POINTER(view->function), function);
        memset(self->cuts, 0, sizeof self->cuts);
    }
    function->live++;
    function->sum += (uintptr_t)each;
    return each;
}

/* A task that takes the place of an ended one often has all the same addresses. */
static bool differ_only_in_numbers(const char *left, const char *right) {
    if (g_str_equal(left, right))
        return false;
    for (;; left++, right++) {
        left += strspn(left, "0123456789");
        right += strspn(right, "0123456789");
        if (*left != *right || !*left)
            return *left == *right;
    }
}

static bool is_successor(const task *each, const py_task_view *view) {
    return view->name && (view->root != each->root || view->function != each->shown.function ||
                          differ_only_in_numbers(view->name, each->shown.name));
}

/* Returns the task at an address, or NULL if there is none now. */
static task *look(py_tracker *self, uint64_t address) {
    py_task_view view;
    py_task_status status = py_read_task(&self->reader, address, &view);
    g_autofree char *name = view.name;
    task *each = lookup(self->by_address, address);
    if (each && (status == PY_TASK_GONE || is_successor(each, &view))) {
        end_task(self, each);
        each = NULL;
    }
    if (!each && (!name || g_hash_table_size(self->by_address) >= MOST_TASKS))
        return NULL;
    each = each ? each : add_task(self, address, &view);
    each->looked_ns = self->now_ns;
    if (name) {
        g_free((char *)each->shown.name);
        each->shown.name = g_steal_pointer(&name);
        each->shown.has_default_name = view.has_default_name;
        g_hash_table_insert(self->by_root, GSIZE_TO_POINTER(each->root), each);
    }
    if (status == PY_TASK_PARKED && !is_on_thread(self, each)) {
        each->shown.stack = view.stack;
        each->shown.state = view.state;
        tell(self, each, WK_TASK_WAITS);
    }
    requeue(self, each);
    return each;
}

void py_tracker_note_stack(py_tracker *self, const wk_stack_request *request) {
    self->has_run = true;
    if (!is_active(self) && !request->at_rest && self->updated_ns)
        return;
    sighting seen = {.tid = request->inner_tid, .at_rest = request->at_rest};
    const GArray *path = self->reader.walker->path;
    for (guint i = 0; request->outcome == WK_STACK_WHOLE && i < path->len && !seen.coroutine; i++) {
        const py_frame *frame = &g_array_index(path, py_frame, i);
        if (i == 0) {
            seen.stack = wk_plain_stack(self->reader.table, request->stack);
            seen.root = frame->address;
            seen.root_function = frame->code->frame;
        }
        if (frame->code->is_coroutine) {
            seen.coroutine = frame->address;
            seen.coroutine_function = frame->code->frame;
        }
    }
    self->must_update |= seen.coroutine && seen.at_rest && !self->registry.task_set;
    /* With mixed stacks a thread is read several times in a round. */
    for (guint i = 0; i < self->sightings->len; i++)
        if (g_array_index(self->sightings, sighting, i).tid == seen.tid)
            g_array_remove_index_fast(self->sightings, i);
    g_array_append_val(self->sightings, seen);
}

/* From the outermost coroutine that is some task's own. The function is 0 if there is none. */
static cut cut_stack(py_tracker *self, uint32_t stack) {
    cut *known = &self->cuts[stack % KNOWN_CUTS];
    if (known->whole == stack)
        return *known;
    wk_stack_table *table = self->reader.table;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(wk_stack));
    *known = (cut){.whole = stack};
    guint length = 0;
    for (uint32_t id = stack; id != WK_ROOT_STACK; id = wk_stack_at(table, id)->parent) {
        const wk_stack *row = wk_stack_at(table, id);
        g_array_append_vals(rows, row, 1);
        if (row->parent != WK_ROOT_STACK && lookup(self->functions, row->frame)) {
            length = rows->len;
            known->function = row->frame;
        }
    }
    while (length-- > 0) {
        const wk_stack *row = &g_array_index(rows, wk_stack, length);
        known->part = wk_intern_stack(table, known->part, row->frame, row->line);
    }
    return *known;
}

static task *task_with_root(const py_tracker *self, uint64_t root, uint32_t function) {
    task *each = root ? lookup(self->by_root, root) : NULL;
    return each && each->shown.function == function ? each : NULL;
}

/* When a chore that began at `start_ns` may go on. A slice that lost its core is not held against
 * it. */
static int64_t rest_until(int64_t start_ns, int share) {
    int64_t now_ns = wk_now_ns();
    return now_ns + share * MIN(now_ns - start_ns, 2 * SLICE_NS);
}

/* A task that is running need not wait for the search to come by. */
static task *ask_for_running(py_tracker *self, const sighting *seen) {
    const py_thread *thread = py_threads_find(self->registry.threads, seen->tid);
    if (!thread || !self->registry.task_set ||
        (self->now_ns < self->asking_due_ns && !seen->at_rest && !self->listener->wants_all))
        return NULL;
    int64_t start_ns = wk_now_ns();
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(uint64_t));
    py_registry_running(&self->registry, thread, candidates);
    for (guint i = 0; i < candidates->len; i++)
        look(self, g_array_index(candidates, uint64_t, i));
    self->asking_due_ns = rest_until(start_ns, ASKING_SHARE);
    return task_with_root(self, seen->coroutine, seen->coroutine_function);
}

/* Returns the task that a thread was running. If only its function is known, that is in `part`. */
static task *identify(py_tracker *self, const sighting *seen, cut *part) {
    task *each = task_with_root(self, seen->coroutine, seen->coroutine_function);
    if (!each && seen->coroutine)
        each = ask_for_running(self, seen);
    *part = seen->coroutine ? cut_stack(self, seen->stack) : (cut){0};
    if (part->function == seen->coroutine_function && part->function)
        return each;
    if (part->function) { /* its own coroutine had yielded by the time that it was read */
        const task_function *function = lookup(self->functions, part->function);
        return function->live == 1 ? GSIZE_TO_POINTER(function->sum) : NULL;
    }
    each = task_with_root(self, seen->root, seen->root_function);
    /* Every thread starts in the same function, which its main greenlet does not make a task's. */
    bool is_greenlet =
        each ||
        (seen->root && lookup(self->functions, seen->root_function) &&
         !g_str_has_prefix(wk_frame_at(self->reader.table, seen->root_function)->name, "Thread._"));
    if (is_greenlet)
        *part = (cut){seen->stack, seen->stack, seen->root_function};
    return each;
}

static void take_sighting(py_tracker *self, const sighting *seen) {
    cut part;
    task *each = identify(self, seen, &part);
    task *last = lookup(self->running, (uint64_t)seen->tid);
    if (last && last != each) {
        g_hash_table_remove(self->running, GINT_TO_POINTER(seen->tid));
        if (last->shown.is_followed)
            look(self, last->address);
    }
    if (!part.function)
        return;
    task unknown = {.shown.function = part.function};
    task *runner = each ? each : &unknown;
    if (each && each != last && is_on_thread(self, each))
        g_hash_table_remove(self->running, GINT_TO_POINTER(each->shown.inner_tid));
    runner->shown.inner_tid = seen->tid;
    runner->shown.stack = part.part;
    tell(self, runner, WK_TASK_RUNS);
    if (!each)
        return;
    g_hash_table_insert(self->running, GINT_TO_POINTER(seen->tid), each);
    if (each->shown.is_followed && each->queue != &self->followed)
        requeue(self, each);
}

static bool has_time(const py_tracker *self, int64_t start_ns) {
    return self->listener->wants_all || wk_now_ns() - start_ns < SLICE_NS;
}

static bool is_stale(const py_tracker *self, const GQueue *queue) {
    return queue->head && ((const task *)queue->head->data)->looked_ns < self->ran_ns;
}

static void look_through(py_tracker *self, GQueue *queue, int64_t *due_ns, int share) {
    if (self->now_ns < *due_ns || !is_stale(self, queue))
        return;
    int64_t start_ns = wk_now_ns();
    do
        look(self, ((task *)queue->head->data)->address);
    while (is_stale(self, queue) && has_time(self, start_ns));
    *due_ns = MAX(rest_until(start_ns, share), self->now_ns + BEAT_NS);
}

/* One step of a pass. False at its end. */
static bool search_further(py_tracker *self) {
    GArray *found = self->found;
    if (!found->len)
        return py_registry_next(&self->registry, found) ||
               (self->registry.has_greenlets && py_greenlet_search_next(self->greenlets, found)) ||
               found->len;
    uint64_t address = g_array_index(found, uint64_t, found->len - 1);
    g_array_set_size(found, found->len - 1);
    if (!lookup(self->by_address, address))
        look(self, address);
    return true;
}

static void search(py_tracker *self) {
    if (self->now_ns < self->search_due_ns ||
        (!self->in_pass && self->pass_start_ns >= self->ran_ns))
        return;
    int64_t start_ns = wk_now_ns();
    if (!self->in_pass) {
        self->pass_start_ns = self->now_ns;
        self->pass_is_whole = self->now_ns >= self->whole_search_due_ns;
        py_registry_start_pass(&self->registry);
        py_greenlet_search_start(self->greenlets, self->pass_is_whole);
    }
    do
        self->in_pass = search_further(self);
    while (self->in_pass && has_time(self, start_ns));
    self->search_due_ns =
        rest_until(start_ns, self->has_passed ? SEARCH_SHARE : FIRST_SEARCH_SHARE);
    if (self->in_pass)
        return;
    bool has_tasks = g_hash_table_size(self->by_address) > 0;
    self->has_passed = true;
    self->search_due_ns =
        MAX(self->search_due_ns, self->now_ns + (has_tasks ? BEAT_NS : IDLE_BEAT_NS));
    if (self->pass_is_whole)
        self->whole_search_due_ns =
            self->now_ns + WHOLE_SEARCH_RARITY * (self->now_ns - self->pass_start_ns);
}

void py_tracker_read(py_tracker *self, const wk_task_listener *listener) {
    self->listener = listener;
    self->now_ns = MAX(listener->now_ns, self->now_ns + 1);
    if (self->has_run)
        self->ran_ns = self->now_ns;
    if (self->ran_ns > self->updated_ns &&
        py_registry_update(&self->registry, self->now_ns, self->must_update))
        self->updated_ns = self->now_ns;
    self->has_run = self->must_update = false;
    if (is_active(self)) {
        for (guint i = 0; i < self->sightings->len; i++)
            take_sighting(self, &g_array_index(self->sightings, sighting, i));
        look_through(self, &self->followed, &self->following_due_ns, FOLLOWING_SHARE);
        look_through(self, &self->others, &self->glancing_due_ns, GLANCING_SHARE);
        search(self);
    }
    g_array_set_size(self->sightings, 0);
}

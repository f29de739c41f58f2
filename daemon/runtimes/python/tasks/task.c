/* One look at a task that is probably parked: its name, its frames and what it waits for. */
#include "task.h"

#include "wick/memory.h"

enum {
    WORD = 8,
    MOST_BASES = 64,
    MOST_KINDS = 1 << 16,
    LARGEST_FRAME_HEADER = 256,
    LONGEST_CHAIN = 1024,
    MOST_WRAPPERS = 4,
    GREENLET_PART = 2 * WORD, /* its pointer follows the weak references and the dict */
    /* A greenlet's private part is a C++ object whose first members vary with the release. In 2.0
     * and later, its innermost frame is one of these words, and its stack comes six before that. */
    FIRST_TOP_FRAME_WORD = 12,
    LAST_TOP_FRAME_WORD = 15,
    STACK_WORDS_BEFORE = 6,
};

static const struct {
    const char *name;
    py_kind kind;
} KINDS[] = {
    {"_asyncio.Task", PY_KIND_C_TASK},
    {"Task", PY_KIND_PYTHON_TASK},
    {"greenlet.greenlet", PY_KIND_GREENLET},
    {"coroutine", PY_KIND_COROUTINE},
    {"async_generator", PY_KIND_COROUTINE},
    {"generator", PY_KIND_GENERATOR},
    {"coroutine_wrapper", PY_KIND_WRAPPER},
    {"async_generator_asend", PY_KIND_WRAPPER},
    {"async_generator_athrow", PY_KIND_WRAPPER},
    {"anext_awaitable", PY_KIND_WRAPPER},
    {"frame", PY_KIND_FRAME},
};

/* What a wait means, by the end of the innermost frame's path and, if given, by its name. */
static const struct {
    const char *file, *function;
    wk_state state;
} WAITS[] = {
    {"/asyncio/tasks.py", "sleep", WK_STATE_SLEEP},
    {"/asyncio/locks.py", NULL, WK_STATE_LOCK},
    {"/asyncio/queues.py", NULL, WK_STATE_LOCK},
    {"/asyncio/streams.py", NULL, WK_STATE_IO},
    {"/asyncio/selector_events.py", NULL, WK_STATE_IO},
    {"/asyncio/base_events.py", NULL, WK_STATE_IO},
    {"/asyncio/unix_events.py", NULL, WK_STATE_IO},
    {"/gevent/hub.py", "sleep", WK_STATE_SLEEP},
    {"/gevent/lock.py", NULL, WK_STATE_LOCK},
    {"/gevent/thread.py", NULL, WK_STATE_LOCK},
    {"/gevent/_socket3.py", NULL, WK_STATE_IO},
    {"/gevent/_socketcommon.py", NULL, WK_STATE_IO},
    {"/gevent/ssl.py", NULL, WK_STATE_IO},
    {"/gevent/_ssl3.py", NULL, WK_STATE_IO},
    {"/gevent/select.py", NULL, WK_STATE_IO},
    {"/gevent/selectors.py", NULL, WK_STATE_IO},
};

static py_kind kind_named(const py_interpreter *python, uint64_t type) {
    char name[32] = "";
    wk_memory_read(python->pid, py_read_word(python, type + python->layout.type_name), name,
                   sizeof name - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        if (!g_str_equal(name, KINDS[i].name))
            continue;
        /* A class written in Python has a bare name, which could be that of a built-in one. */
        bool is_pythons =
            !strchr(name, '.') &&
            py_read_word(python, type + python->layout.type_flags) & PY_FLAG_HEAP_TYPE;
        return is_pythons == (KINDS[i].kind == PY_KIND_PYTHON_TASK) ? KINDS[i].kind : PY_KIND_OTHER;
    }
    return PY_KIND_OTHER;
}

static py_kind find_kind(py_task_reader *self, uint64_t type) {
    const py_interpreter *python = self->walker->python;
    py_kind found = PY_KIND_OTHER;
    for (int depth = 0; type && depth < MOST_BASES; depth++) {
        py_kind kind = kind_named(python, type);
        uint64_t size = py_read_word(python, type + python->layout.type_instance_size);
        if (kind == PY_KIND_C_TASK)
            self->task_size = (uint32_t)size;
        if (kind == PY_KIND_GREENLET &&
            size != (uint64_t)python->layout.object_size + GREENLET_PART + WORD)
            return PY_KIND_OTHER; /* before 2.0 */
        found = kind == PY_KIND_OTHER ? found : kind;
        type = py_read_word(python, type + python->layout.type_base);
    }
    return found;
}

py_kind py_kind_of_type(py_task_reader *self, uint64_t type) {
    py_kind kind = GPOINTER_TO_UINT(g_hash_table_lookup(self->kinds, GSIZE_TO_POINTER(type)));
    if (kind)
        return kind;
    if (g_hash_table_size(self->kinds) >= MOST_KINDS)
        g_hash_table_remove_all(self->kinds);
    kind = find_kind(self, type);
    g_hash_table_insert(self->kinds, GSIZE_TO_POINTER(type), GUINT_TO_POINTER(kind));
    return kind;
}

static py_kind kind_of(py_task_reader *self, uint64_t object) {
    return py_kind_of_type(self, py_type_of(self->walker->python, object));
}

static wk_state state_at(const GArray *path) {
    guint depth = path->len;
    /* A future written in Python adds a frame of its own. */
    if (depth > 1 && g_str_has_suffix(g_array_index(path, py_frame, depth - 1).code->file,
                                      "/asyncio/futures.py"))
        depth--;
    const py_code *code = g_array_index(path, py_frame, depth - 1).code;
    for (size_t i = 0; i < G_N_ELEMENTS(WAITS); i++)
        if (g_str_has_suffix(code->file, WAITS[i].file) &&
            (!WAITS[i].function || g_str_equal(code->name, WAITS[i].function)))
            return WAITS[i].state;
    return WK_STATE_OTHER;
}

/* Names the walker's path. False if its code was replaced meanwhile. */
static bool take_path(py_task_reader *self, bool truncated, py_task_view *view) {
    const GArray *path = self->walker->path;
    if (!py_code_cache_confirm(self->walker->codes) || !path->len)
        return false;
    view->stack = py_intern_parked(self->interner, path, truncated);
    view->state = state_at(path);
    if (!truncated) {
        view->root = g_array_index(path, py_frame, 0).address;
        view->function = g_array_index(path, py_frame, 0).code->frame;
    }
    return true;
}

/* The generator or coroutine that an awaitable drives, or 0. */
static uint64_t unwrap(py_task_reader *self, uint64_t object, py_kind *kind) {
    const py_interpreter *python = self->walker->python;
    for (int count = 0; count < MOST_WRAPPERS; count++) {
        *kind = kind_of(self, object);
        if (*kind != PY_KIND_WRAPPER)
            break;
        object = py_read_word(python, object + python->layout.object_size);
    }
    return *kind == PY_KIND_COROUTINE || *kind == PY_KIND_GENERATOR ? object : 0;
}

/* What a suspended frame awaits is on top of its value stack, and from 3.15 one slot lower. */
static uint64_t awaited_by(const py_interpreter *python, const py_frame *frame, py_kind kind) {
    int64_t slot = frame->depth - (python->layout.minor >= 15 ? 2 : 1);
    if (slot < frame->code->local_count || slot * WORD >= frame->code->frame_size ||
        (kind == PY_KIND_GENERATOR && !py_is_relaying(frame)))
        return 0;
    return py_read_word(python, frame->address + python->layout.frame_locals + slot * WORD) &
           ~UINT64_C(7);
}

/* Fills the walker's path with the await chain. For a busy one it has at most the first frame. */
static py_task_status follow_awaits(py_task_reader *self, uint64_t generator, py_kind kind) {
    const py_interpreter *python = self->walker->python;
    const py_layout *layout = &python->layout;
    GArray *path = self->walker->path;
    while (generator && path->len < LONGEST_CHAIN) {
        uint8_t copy[LARGEST_FRAME_HEADER];
        if (!wk_memory_read(python->pid, generator, copy,
                            layout->generator_frame + layout->frame_locals))
            return PY_TASK_BUSY;
        int8_t state = (int8_t)copy[layout->generator_state];
        if (state >= layout->state_finished)
            return path->len ? PY_TASK_BUSY : PY_TASK_GONE;
        py_frame frame;
        py_decode_frame(layout, generator + layout->generator_frame, copy + layout->generator_frame,
                        &frame);
        if (!py_resolve_frame(self->walker, &frame))
            return PY_TASK_BUSY;
        g_array_append_val(path, frame);
        if (state == layout->state_executing)
            return PY_TASK_BUSY;
        generator = unwrap(self, awaited_by(python, &frame, kind), &kind);
    }
    return PY_TASK_PARKED;
}

typedef struct {
    uint64_t waiter, coroutine, name;
} task_members;

static task_members read_members(py_task_reader *self, uint64_t task, py_kind kind) {
    const py_interpreter *python = self->walker->python;
    task_members members = {0};
    if (kind == PY_KIND_C_TASK) {
        wk_memory_read(python->pid, task + self->task_size - python->layout.task_tail, &members,
                       sizeof members);
        return members;
    }
    g_autoptr(GArray) attributes = py_read_attributes(python, task);
    members.coroutine = py_find_item(python, attributes, "_coro", &self->coroutine_key);
    members.name = py_find_item(python, attributes, "_name", &self->name_key);
    members.waiter = py_find_item(python, attributes, "_fut_waiter", &self->waiter_key);
    if (py_type_is_named(python, py_type_of(python, members.waiter), "NoneType"))
        members.waiter = 0;
    return members;
}

static py_task_status read_asyncio_task(py_task_reader *self, uint64_t task, py_kind kind,
                                        py_task_view *view) {
    const py_interpreter *python = self->walker->python;
    task_members members = read_members(self, task, kind);
    uint64_t generator = unwrap(self, members.coroutine, &kind);
    py_task_status status = generator ? follow_awaits(self, generator, kind) : PY_TASK_GONE;
    if (!take_path(self, false, view) || status == PY_TASK_GONE)
        return status == PY_TASK_GONE ? PY_TASK_GONE : PY_TASK_BUSY;
    if (self->walker->path->len == LONGEST_CHAIN)
        view->stack = wk_intern_marker(self->table, view->stack, "(truncated)");
    if (!members.waiter)
        view->state = WK_STATE_RUNNABLE;
    view->name = py_read_string(python, members.name, NULL);
    /* From 3.12 a default name is kept as its number. */
    uint64_t number = view->name ? 0 : py_read_unsigned(python, members.name);
    if (number)
        view->name = g_strdup_printf("Task-%" G_GUINT64_FORMAT, number);
    view->has_default_name = view->name && g_str_has_prefix(view->name, "Task-");
    return view->name ? status : PY_TASK_BUSY;
}

/* Fills the walker's path from a frame object's back links. */
static bool follow_callers(py_task_reader *self, uint64_t frame_object, bool *truncated) {
    const py_interpreter *python = self->walker->python;
    const py_layout *layout = &python->layout;
    GArray *path = self->walker->path;
    bool is_object = layout->frame_object_frame == PY_ABSENT;
    uint64_t address =
        is_object ? frame_object : py_read_word(python, frame_object + layout->frame_object_frame);
    while (address && path->len < LONGEST_CHAIN) {
        uint8_t copy[LARGEST_FRAME_HEADER];
        py_frame frame;
        if (!wk_memory_read(python->pid, address, copy,
                            is_object ? layout->frame_state + 1 : layout->frame_locals))
            return false;
        py_decode_frame(layout, address, copy, &frame);
        /* A parked greenlet's links skip the markers, which were on the machine stack. */
        if (frame.is_marker || !py_resolve_frame(self->walker, &frame))
            return false;
        g_array_prepend_val(path, frame);
        address = frame.previous;
    }
    *truncated = address != 0;
    return true;
}

static char *name_greenlet(py_task_reader *self, uint64_t greenlet, bool is_main,
                           py_task_view *view) {
    const py_interpreter *python = self->walker->python;
    g_autoptr(GArray) attributes = py_read_attributes(python, greenlet);
    char *name = py_read_string(
        python, py_find_item(python, attributes, "name", &self->greenlet_name_key), NULL);
    view->has_default_name = !name;
    if (name)
        return name;
    if (is_main || !view->function)
        return g_strdup(is_main ? "main greenlet" : "greenlet");
    return g_strconcat(wk_frame_at(self->table, view->function)->name, " (greenlet)", NULL);
}

static py_task_status read_greenlet(py_task_reader *self, uint64_t greenlet, py_task_view *view) {
    const py_interpreter *python = self->walker->python;
    uint64_t part = py_read_word(python, greenlet + python->layout.object_size + GREENLET_PART);
    uint64_t words[LAST_TOP_FRAME_WORD + 1];
    if (!wk_memory_read(python->pid, part, words, sizeof words))
        return PY_TASK_GONE;
    for (uint32_t i = FIRST_TOP_FRAME_WORD; !self->top_frame_word && i <= LAST_TOP_FRAME_WORD; i++)
        if (kind_of(self, words[i]) == PY_KIND_FRAME)
            self->top_frame_word = i;
    const uint64_t *top = &words[self->top_frame_word];
    if (!self->top_frame_word || !top[-STACK_WORDS_BEFORE])
        return PY_TASK_GONE;
    bool truncated = false;
    bool whole = kind_of(self, *top) == PY_KIND_FRAME && follow_callers(self, *top, &truncated);
    if (!whole || py_read_word(python, part + (uint64_t)self->top_frame_word * WORD) != *top)
        g_array_set_size(self->walker->path, 0);
    if (!take_path(self, truncated, view))
        return PY_TASK_BUSY;
    /* The main greenlet's stack has no end. */
    view->name = name_greenlet(self, greenlet, top[1 - STACK_WORDS_BEFORE] == UINT64_MAX, view);
    return PY_TASK_PARKED;
}

py_task_status py_read_task(py_task_reader *self, uint64_t address, py_task_view *view) {
    *view = (py_task_view){0};
    g_array_set_size(self->walker->path, 0);
    py_kind kind = kind_of(self, address);
    if (kind == PY_KIND_GREENLET)
        return read_greenlet(self, address, view);
    if (kind == PY_KIND_C_TASK || kind == PY_KIND_PYTHON_TASK)
        return read_asyncio_task(self, address, kind, view);
    return PY_TASK_GONE;
}

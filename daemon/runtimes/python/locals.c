#include "locals.h"

#include "value_text.h"
#include "wick/clock.h"
#include "wick/memory.h"

enum {
    MOST_CALLS = 128, /* the innermost */
    MOST_VARIABLES = 100,
    MOST_INTERPRETERS = 1024,
    ATTEMPTS = 3,
    WORD = 8,
};

/* Bits of co_flags, of co_localspluskinds, and from 3.14 of a reference in a frame. */
enum {
    CODE_HAS_VARARGS = 4,
    CODE_HAS_KEYWORDS = 8,
    KIND_FREE = 0x80,
    REFERENCE_TAGS = 3, /* both are set in an int that is no object */
};

/* Where a variable is kept. */
typedef struct {
    uint64_t name, address;
    bool in_cell, is_argument;
} slot;

static int32_t read_int(const py_interpreter *python, uint64_t address) {
    return (int32_t)py_read_word(python, address);
}

static guint count_arguments(const py_interpreter *python, uint64_t code) {
    const py_layout *layout = &python->layout;
    int32_t flags = read_int(python, code + layout->code_flags);
    return (guint)read_int(python, code + layout->code_positional_count) +
           (guint)read_int(python, code + layout->code_keyword_only_count) +
           !!(flags & CODE_HAS_VARARGS) + !!(flags & CODE_HAS_KEYWORDS);
}

static void add_slots(const py_interpreter *python, const py_frame *frame, int32_t names_member,
                      bool in_cells, GArray *slots) {
    g_autoptr(GArray) names =
        py_read_tuple(python, py_read_word(python, frame->code_address + names_member));
    for (guint i = 0; i < names->len; i++) {
        uint64_t offset = python->layout.frame_locals + (uint64_t)slots->len * WORD;
        slot each = {g_array_index(names, uint64_t, i), frame->address + offset, in_cells, false};
        g_array_append_val(slots, each);
    }
}

/* Before 3.11 an argument that a closure uses moves to a slot among the cells. */
static void merge_cell_arguments(GArray *slots, guint arguments) {
    slot *all = (slot *)slots->data;
    for (guint i = 0; i < MIN(arguments, MOST_VARIABLES); i++) {
        for (guint j = arguments; j < slots->len; j++) {
            if (all[j].in_cell && all[j].name == all[i].name) {
                all[i] = all[j];
                all[j].name = 0;
            }
        }
    }
}

static void mark_cells(const py_interpreter *python, uint64_t code, GArray *slots) {
    const py_layout *layout = &python->layout;
    g_autoptr(GBytes) bytes =
        py_read_bytes(python, py_read_word(python, code + layout->code_local_kinds), NULL);
    size_t count = 0;
    const uint8_t *kinds = bytes ? g_bytes_get_data(bytes, &count) : NULL;
    for (size_t i = 0; i < MIN(count, slots->len); i++)
        g_array_index(slots, slot, i).in_cell = kinds[i] & (layout->local_kind_cell | KIND_FREE);
}

static GArray *find_slots(const py_interpreter *python, const py_frame *frame) {
    const py_layout *layout = &python->layout;
    GArray *slots = g_array_new(false, false, sizeof(slot));
    add_slots(python, frame, layout->code_local_names, false, slots);
    guint arguments = MIN(count_arguments(python, frame->code_address), slots->len);
    if (layout->code_local_kinds != PY_ABSENT) {
        mark_cells(python, frame->code_address, slots);
    } else {
        add_slots(python, frame, layout->code_cell_names, true, slots);
        add_slots(python, frame, layout->code_free_names, true, slots);
        merge_cell_arguments(slots, arguments);
    }
    for (guint i = 0; i < arguments; i++)
        g_array_index(slots, slot, i).is_argument = true;
    return slots;
}

/* An object, a tagged int, or 0 if the variable is unbound. */
static uint64_t read_reference(const py_interpreter *python, const slot *place) {
    uint64_t reference = py_read_word(python, place->address);
    if ((reference & REFERENCE_TAGS) == REFERENCE_TAGS)
        return reference;
    uint64_t object = reference & ~(uint64_t)REFERENCE_TAGS;
    /* A call's first instructions make the cells. */
    if (place->in_cell && object && py_type_of(python, object) == python->cell_type)
        return py_read_word(python, object + python->layout.cell_value);
    return object;
}

/* An object that the variable has let go of may have become another while it was read. */
static char *read_value(const py_interpreter *python, const slot *place) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t reference = read_reference(python, place);
        if (!reference)
            return NULL;
        if (reference & REFERENCE_TAGS)
            return g_strdup_printf("%" G_GINT64_FORMAT, (int64_t)reference >> 2);
        g_autofree char *text = py_value_text(python, reference);
        if (read_reference(python, place) == reference)
            return g_steal_pointer(&text);
    }
    return g_strdup("<changing>");
}

static void add_variable(GArray *variables, const char *name, char *value, bool is_argument) {
    wk_variable variable = {g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), 100)), value,
                            is_argument};
    g_array_append_val(variables, variable);
}

static void add_slot_variables(const py_interpreter *python, const py_frame *frame,
                               GArray *variables) {
    g_autoptr(GArray) slots = find_slots(python, frame);
    for (guint i = 0; i < slots->len && variables->len < MOST_VARIABLES; i++) {
        const slot *place = &g_array_index(slots, slot, i);
        g_autofree char *name = py_read_string(python, place->name, NULL);
        /* The compiler's own have names such as ".0". */
        char *value = name && *name != '.' ? read_value(python, place) : NULL;
        if (value)
            add_variable(variables, name, value, place->is_argument);
    }
}

/* A module's locals are its globals, of which imports and definitions would be the most. */
static void add_module_variables(const py_interpreter *python, const py_frame *frame,
                                 GArray *variables) {
    g_autoptr(GArray) items = py_read_dict(python, frame->globals);
    for (guint i = 0; i < items->len && variables->len < MOST_VARIABLES; i++) {
        const py_item *item = &g_array_index(items, py_item, i);
        g_autofree char *name = py_read_string(python, item->key, NULL);
        if (name && !g_str_has_prefix(name, "__") && !py_is_definition(python, item->value))
            add_variable(variables, name, py_value_text(python, item->value), false);
    }
}

static void clear_variable(void *data) {
    wk_variable *variable = data;
    g_free(variable->name);
    g_free(variable->value);
}

static GArray *read_variables(const py_interpreter *python, const py_frame *frame) {
    g_autoptr(GArray) variables = g_array_new(false, false, sizeof(wk_variable));
    g_array_set_clear_func(variables, clear_variable);
    add_slot_variables(python, frame, variables);
    if (g_str_equal(frame->code->name, "<module>"))
        add_module_variables(python, frame, variables);
    /* If the call has returned, its place may be another function's by now. */
    uint64_t code = py_read_word(python, frame->address + python->layout.frame_code);
    return (code & ~(uint64_t)REFERENCE_TAGS) == frame->code_address ? g_steal_pointer(&variables)
                                                                     : NULL;
}

static void clear_call(void *data) {
    g_clear_pointer(&((wk_call_locals *)data)->variables, g_array_unref);
}

GArray *py_read_locals(const py_interpreter *python, const GArray *path) {
    GArray *calls = g_array_new(false, false, sizeof(wk_call_locals));
    g_array_set_clear_func(calls, clear_call);
    for (guint i = 0; i < path->len; i++) {
        const py_frame *frame = &g_array_index(path, py_frame, i);
        if (frame->code->is_trampoline)
            continue;
        wk_call_locals call = {frame->code->frame,
                               path->len - i <= MOST_CALLS ? read_variables(python, frame) : NULL};
        g_array_append_val(calls, call);
    }
    return calls;
}

typedef struct {
    const py_walker *walker;
    wk_task_locals_listener *listener;
    void *data;
} task_inquiry;

/* The walker still has the path of the task that is told of. */
static void hear_task(void *data, wk_task *task, wk_task_event event) {
    const task_inquiry *inquiry = data;
    if (event != WK_TASK_WAITS)
        return;
    g_autoptr(GArray) calls = py_read_locals(inquiry->walker->python, inquiry->walker->path);
    inquiry->listener(task->name, task->stack, calls, inquiry->data);
}

void py_read_task_locals(py_tracker *tracker, const py_walker *walker,
                         wk_task_locals_listener *listener, void *data) {
    task_inquiry inquiry = {walker, listener, data};
    /* A tracker looks only once something has run. */
    py_tracker_note_stack(tracker, &(wk_stack_request){.outcome = WK_STACK_ABSENT});
    py_tracker_read(tracker, &(wk_task_listener){hear_task, &inquiry, wk_now_ns(), true});
}

static pid_t holder_of(const py_interpreter *python, const py_threads *threads, uint64_t gil) {
    const py_layout *layout = &python->layout;
    uint64_t state = py_read_word(python, gil + layout->gil_holder);
    if (!state || read_int(python, gil + layout->gil_locked) != 1)
        return 0;
    const py_thread *thread = py_threads_find_by_state(threads, state);
    if (thread)
        return thread->tid;
    /* A library's thread may have taken it without calling Python. */
    return layout->thread_tid == PY_ABSENT ? 0 : read_int(python, state + layout->thread_tid);
}

void py_find_gil_holders(const py_interpreter *python, const py_threads *threads,
                         GArray *inner_tids) {
    const py_layout *layout = &python->layout;
    uint64_t interpreter = py_read_word(python, python->runtime + layout->runtime_interpreters);
    for (int count = 0; interpreter && count < MOST_INTERPRETERS; count++) {
        uint64_t gil = layout->interpreter_gil == PY_ABSENT
                           ? python->gil
                           : py_read_word(python, interpreter + layout->interpreter_gil);
        pid_t holder = holder_of(python, threads, gil);
        if (holder)
            g_array_append_val(inner_tids, holder);
        interpreter = py_read_word(python, interpreter + layout->interpreter_next);
    }
}

#include "interning.h"

#include "bytecode/view.h"
#include "paths.h"
#include "qualified_names.h"

enum {
    KNOWN_RESUMERS = 1024,
    ENOUGH_SIGHTINGS = 2,
    LONGEST_RESTORED_CHAIN = 64
};

/* Who has been seen resuming a generator function. All three are frames of the stack table. */
typedef struct {
    uint32_t anchor; /* the nearest plain function beneath it */
    uint32_t function;
    uint32_t caller, line; /* the line is 0 if it varies */
    uint32_t sightings;
    bool varies;
} resumer;

struct py_interner {
    py_interpreter *python; /* a copy, which the units of code share */
    wk_stack_table *table;
    py_name_index *qualified_names;
    resumer known[KNOWN_RESUMERS];
};

py_interner *py_interner_new(const py_interpreter *python, wk_stack_table *table) {
    py_interner *interner = g_new0(py_interner, 1);
    interner->python = g_atomic_rc_box_dup(sizeof *python, (py_interpreter *)python);
    interner->table = table;
    interner->qualified_names = py_name_index_new(python);
    return interner;
}

void py_interner_free(py_interner *interner) {
    py_name_index_free(interner->qualified_names);
    g_atomic_rc_box_release(interner->python);
    g_free(interner);
}

static uint32_t intern_function(py_interner *self, const GArray *path, guint depth) {
    py_code *code = g_array_index(path, py_frame, depth).code;
    if (code->frame)
        return code->frame;
    int32_t minor = self->python->layout.minor;
    g_autofree char *qualified =
        minor < 11 ? py_qualified_name(self->qualified_names, path, depth) : NULL;
    wk_frame frame = {.name = qualified ? qualified : code->name,
                      .file = code->file,
                      .language = "python",
                      .line = code->first_line,
                      .category = py_category_of(code->file, minor)};
    code->body = py_intern_unit(self->table, self->python, code);
    return code->frame = wk_intern_frame(self->table, &frame);
}

static resumer *resumer_of(py_interner *self, uint32_t anchor, uint32_t function) {
    resumer *entry = &self->known[(py_hash_pair(anchor, function) >> 32) % KNOWN_RESUMERS];
    if (entry->anchor != anchor || entry->function != function)
        *entry = (resumer){.anchor = anchor, .function = function};
    return entry;
}

static void note_resumer(resumer *entry, const wk_stack *caller) {
    if (!entry->sightings) {
        entry->caller = caller->frame;
        entry->line = caller->line;
    }
    entry->varies |= entry->caller != caller->frame;
    entry->line = entry->line == caller->line ? caller->line : 0;
    entry->sightings += entry->sightings < ENOUGH_SIGHTINGS;
}

/* A detached generator has lost the frames between it and the stack beneath. Those that have
 * always been the same are put back; if any may be missing, the stack says so. */
static uint32_t restore_resumers(py_interner *self, uint32_t stack, uint32_t anchor,
                                 uint32_t function) {
    wk_stack chain[LONGEST_RESTORED_CHAIN];
    size_t length = 0;
    bool joined = false;
    while (length < LONGEST_RESTORED_CHAIN) {
        const resumer *entry = resumer_of(self, anchor, function);
        if (entry->sightings < ENOUGH_SIGHTINGS || entry->varies)
            break;
        joined = entry->caller == wk_stack_at(self->table, stack)->frame;
        if (joined || entry->caller == anchor)
            break;
        chain[length++] = (wk_stack){.frame = entry->caller, .line = entry->line};
        function = entry->caller;
    }
    if (!joined)
        stack = wk_intern_marker(self->table, stack, "(callers not seen)");
    while (length-- > 0)
        stack = wk_intern_stack(self->table, stack, chain[length].frame, chain[length].line);
    return stack;
}

/* To where it yielded. */
static bool has_moved_on(const py_frame *frame) {
    return frame->is_detached && !frame->is_alive;
}

static uint32_t line_of(const py_frame *frame) {
    if (has_moved_on(frame))
        return 0;
    return frame->unit < 0 ? frame->code->first_line : frame->code->lines[frame->unit];
}

uint32_t py_intern_path(py_interner *self, const GArray *path, py_thread *thread, bool truncated) {
    uint32_t stack = truncated ? wk_intern_marker(self->table, WK_ROOT_STACK, "(truncated)") : 0;
    uint32_t anchor = WK_ROOT_FRAME;
    g_array_set_size(thread->interned, MAX(thread->interned->len, path->len));
    for (guint i = 0; i < path->len; i++) {
        const py_frame *frame = &g_array_index(path, py_frame, i);
        if (frame->code->is_trampoline)
            continue;
        if (frame->code->is_debuggers)
            return wk_intern_marker(self->table, stack, "(debugger)");
        uint32_t function = frame->code->frame ?: intern_function(self, path, i);
        if (frame->is_detached)
            stack = restore_resumers(self, stack, anchor, function);
        else if (frame->is_alive && frame->code->makes_generator)
            note_resumer(resumer_of(self, anchor, function), wk_stack_at(self->table, stack));
        else if (!frame->code->makes_generator)
            anchor = function;

        /* Most of a path is as it was, which spares looking it up. */
        py_interned_frame *last = &g_array_index(thread->interned, py_interned_frame, i);
        wk_stack row = {stack, function, line_of(frame)};
        uint32_t body = has_moved_on(frame) ? 0 : frame->code->body;
        uint32_t offset = 2 * MAX(frame->unit, 0);
        if (!last->id || last->row.parent != stack || last->row.frame != function ||
            last->row.line != row.line || last->body != body || last->offset != offset) {
            stack = wk_intern_stack(self->table, stack, function, row.line);
            *last = (py_interned_frame){row, wk_locate_stack(self->table, stack, body, offset),
                                        body, offset};
        }
        stack = last->id;
        if (frame->collects)
            stack = wk_intern_marker(self->table, stack, "(garbage collector)");
    }
    return stack;
}

uint32_t py_intern_parked(py_interner *self, const GArray *path, bool truncated) {
    uint32_t stack = truncated ? wk_intern_marker(self->table, WK_ROOT_STACK, "(truncated)") : 0;
    for (guint i = 0; i < path->len; i++) {
        const py_frame *frame = &g_array_index(path, py_frame, i);
        if (!frame->code->is_trampoline)
            stack =
                wk_intern_stack(self->table, stack, intern_function(self, path, i), line_of(frame));
    }
    return stack;
}

/* Below its top frame a Java stack is exact: compiled frames have fixed sizes, and interpreted ones
 * are linked. The top is known only if the thread has left Java, and recorded its last frame (the
 * anchor). Otherwise it may be anywhere: in a prologue, a stub, or a leaf call into the JVM. Then
 * the likely callers are tried in order, and one counts only if every return address under it is a
 * call site, all the way to where the JVM first called Java. */
#include "walk.h"

#include "wick/sites.h"

/* Words from the frame pointer, on x86-64. */
enum {
    RETURN_ADDRESS = 1,
    SENDER_SP = -1,
    LAST_SP = -2, /* set only during a call to Java */
    METHOD = -3,
    CALL_WRAPPER = -6,
    BYTECODE_POINTER = -8,
    FIXED_WORDS = 9
};

enum {
    MOST_FRAMES = 16384,
    MOST_SCANNED_WORDS = 256,
    MOST_NATIVE_LINKS = 32
};

typedef struct {
    jvm_walker *walker;
    const jvm_moment *moment;
    const void *stack;
    int64_t now_ns;
    wk_stack_outcome outcome;
} walk;

typedef enum {
    ONWARD,
    BOTTOM,
    CUT,
    BROKEN
} step;

void jvm_walker_init(jvm_walker *walker, const jvm_vm *vm, wk_stack_table *table) {
    *walker = (jvm_walker){vm, table, jvm_methods_new(vm, table),
                           .frames = g_array_new(false, false, sizeof(jvm_frame))};
    walker->code = jvm_code_new(vm, walker->methods, table);
}

void jvm_walker_clear(jvm_walker *walker) {
    jvm_code_free(walker->code);
    jvm_methods_free(walker->methods);
    g_array_unref(walker->frames);
}

static uint64_t word(const walk *self, uint64_t address, int64_t index) {
    return jvm_field(self->stack, self->moment->size, address + 8 * index - self->moment->start, 8);
}

static bool is_interpreter(const walk *self, uint64_t pc) {
    return pc >= self->walker->vm->interpreter_start && pc < self->walker->vm->interpreter_end;
}

/* For a frame that reaches up to `end`. */
static step check_extent(const walk *self, uint64_t end) {
    const jvm_moment *moment = self->moment;
    return end <= moment->start || end > moment->base ? BROKEN
           : end > moment->start + moment->size       ? CUT
                                                      : ONWARD;
}

static jvm_anchor caller_at(const walk *self, uint64_t sp) {
    return (jvm_anchor){sp, word(self, sp, -1), word(self, sp, -2)};
}

static step step_interpreted(walk *self, jvm_anchor *at, uint64_t live_pointer) {
    step extent = at->fp < at->sp ? BROKEN : check_extent(self, at->fp + 16);
    if (extent != ONWARD)
        return extent;
    const jvm_method *method =
        jvm_methods_find(self->walker->methods, word(self, at->fp, METHOD), self->now_ns);
    if (!method)
        return BROKEN;
    uint64_t index = live_pointer - method->code;
    if (index >= method->code_size)
        index = word(self, at->fp, BYTECODE_POINTER) - method->code;
    if (method->code_size && index > method->code_size)
        return BROKEN;
    jvm_frame frame = jvm_method_frame(method, index);
    g_array_append_val(self->walker->frames, frame);
    *at = (jvm_anchor){word(self, at->fp, SENDER_SP), word(self, at->fp, RETURN_ADDRESS),
                       word(self, at->fp, 0)};
    return ONWARD;
}

/* The JVM called Java here, and kept the anchor of any Java frames further out. */
static step step_entry(const walk *self, jvm_anchor *at) {
    uint64_t wrapper = word(self, at->fp, CALL_WRAPPER);
    uint64_t anchor = wrapper + self->walker->vm->at.wrapper_anchor;
    step extent = at->fp < at->sp ? BROKEN : check_extent(self, at->fp);
    if (extent == ONWARD)
        extent = wrapper <= at->fp ? BROKEN : check_extent(self, anchor + sizeof *at);
    if (extent != ONWARD)
        return extent;
    *at = (jvm_anchor){word(self, anchor, 0), word(self, anchor, 1), word(self, anchor, 2)};
    at->pc = at->pc ? at->pc : word(self, at->sp, -1);
    return at->sp ? ONWARD : BOTTOM;
}

static step step_compiled(walk *self, jvm_anchor *at, bool is_certain) {
    jvm_walker *walker = self->walker;
    const jvm_place *place = jvm_code_find(walker->code, at->pc, self->now_ns);
    if (place && !place->is_call_site && place->original_pc_offset >= 0)
        place = jvm_code_find(walker->code, word(self, at->sp + place->original_pc_offset, 0),
                              self->now_ns);
    if (!place)
        return BROKEN;
    if (place->kind == JVM_CODE_CONTINUATION_ENTRY || place->kind == JVM_CODE_CONTINUATION_STUB) {
        walker->is_virtual = true;
        return place->kind == JVM_CODE_CONTINUATION_ENTRY ? BOTTOM : CUT;
    }
    if (!place->frame_bytes ||
        (place->kind == JVM_CODE_COMPILED && !place->is_call_site && !is_certain))
        return BROKEN;
    g_array_append_vals(walker->frames, place->frames, place->count);
    *at = caller_at(self, at->sp + place->frame_bytes);
    return check_extent(self, at->sp);
}

/* Walks on from a frame that is making a call. If that fails, the frames stay as they were. With
 * `is_certain` the first need not be at a call site that the compiler described. */
static bool try_from(walk *self, jvm_anchor at, bool is_certain) {
    GArray *frames = self->walker->frames;
    guint kept = frames->len;
    step result = ONWARD;
    self->walker->is_virtual = false;
    for (int steps = 0; result == ONWARD; steps++) {
        bool is_entry = at.pc == self->walker->vm->call_stub_return;
        result = steps >= MOST_FRAMES || frames->len >= MOST_FRAMES ? CUT
                 : is_entry                                         ? step_entry(self, &at)
                 : is_interpreter(self, at.pc)                      ? step_interpreted(self, &at, 0)
                                               : step_compiled(self, &at, is_certain);
        is_certain = is_entry;
    }
    if (result == BROKEN || (!frames->len && !self->walker->is_virtual)) {
        g_array_set_size(frames, kept);
        return false;
    }
    self->outcome = result == CUT ? WK_STACK_TRUNCATED : WK_STACK_WHOLE;
    return true;
}

/* The word at `slot` may be a return address, with the frame pointer saved next to it or not. */
static bool try_return_address(walk *self, uint64_t slot) {
    jvm_anchor saved = caller_at(self, slot + 8);
    return try_from(self, saved, false) ||
           try_from(self, (jvm_anchor){saved.sp, saved.pc, self->moment->top.fp}, false);
}

static bool try_compiled_top(walk *self) {
    jvm_anchor top = self->moment->top;
    const jvm_place *place = jvm_code_find(self->walker->code, top.pc, self->now_ns);
    if (!place || !place->count)
        return false;
    jvm_frame_state state = place->state;
    uint64_t slot = top.sp + place->frame_bytes - 8;
    g_array_append_vals(self->walker->frames, place->frames, place->count);
    /* The slow paths of a prologue or epilogue lie among the method's body. */
    if ((state == JVM_FRAME_WHOLE && try_return_address(self, slot)) ||
        (state != JVM_FRAME_ONLY_LINK && try_return_address(self, top.sp)) ||
        try_return_address(self, top.sp + 8) || try_return_address(self, slot))
        return true;
    /* The body has pushed something, or the interpreter's arguments lie in between. */
    for (int i = 1; i <= 8; i++)
        if (try_return_address(self, slot + 8 * i))
            return true;
    g_array_set_size(self->walker->frames, 0);
    return false;
}

/* While a method is entered or left, the frame pointer is still or again some caller's. */
static bool try_interpreted_top(walk *self) {
    jvm_anchor at = self->moment->top;
    if (at.fp < at.sp + 8 * (uint64_t)FIXED_WORDS || word(self, at.fp, LAST_SP))
        return false;
    if (step_interpreted(self, &at, self->moment->r13) == ONWARD && try_from(self, at, false))
        return true;
    g_array_set_size(self->walker->frames, 0);
    return false;
}

/* Compiled code may leave the frame pointer as the nearest interpreted frame set it. */
static bool is_interpreted_frame(walk *self, uint64_t fp) {
    const jvm_method *method =
        fp >= self->moment->top.sp + 8 * (uint64_t)FIXED_WORDS
            ? jvm_methods_find(self->walker->methods, word(self, fp, METHOD), self->now_ns)
            : NULL;
    return method && word(self, fp, BYTECODE_POINTER) - method->code <= method->code_size;
}

/* Most stubs, and the JVM's own code, keep frame pointers. */
static bool try_links(walk *self) {
    uint64_t fp = self->moment->top.fp;
    for (int i = 0; i < MOST_NATIVE_LINKS && check_extent(self, fp + 16) == ONWARD; i++) {
        jvm_anchor caller = caller_at(self, fp + 16);
        if (is_interpreted_frame(self, fp))
            break;
        if (try_from(self, caller, true))
            return true;
        if (caller.fp <= fp || is_interpreter(self, caller.pc) ||
            jvm_code_find(self->walker->code, caller.pc, self->now_ns))
            break;
        fp = caller.fp;
    }
    return false;
}

static bool try_scanning(walk *self) {
    const jvm_moment *moment = self->moment;
    bool ends_at_fp = is_interpreted_frame(self, moment->top.fp);
    for (int i = 0; i < MOST_SCANNED_WORDS; i++) {
        uint64_t slot = moment->top.sp + 8 * (uint64_t)i, pc = word(self, slot, 0);
        if (ends_at_fp && slot + 8 * (uint64_t)FIXED_WORDS >= moment->top.fp) {
            jvm_anchor interpreted = {moment->top.sp, self->walker->vm->interpreter_start,
                                      moment->top.fp};
            return try_from(self, interpreted, false);
        }
        if (try_return_address(self, slot))
            return true;
        /* A leaf call is no safepoint, so the compiler need not have described it. */
        const jvm_place *place = jvm_code_find(self->walker->code, pc, self->now_ns);
        if (place && place->count && try_from(self, caller_at(self, slot + 8), true))
            return true;
    }
    return false;
}

static bool try_registers(walk *self) {
    const jvm_moment *moment = self->moment;
    jvm_anchor top = moment->top;
    if (is_interpreter(self, top.pc)) {
        if (try_interpreted_top(self))
            return true;
    } else if (try_compiled_top(self) || try_return_address(self, top.sp) || try_links(self)) {
        return true;
    }
    /* On the way into an interpreted method, r13 holds the caller's stack pointer, and rax at times
     * the return address. Then the new frame is linked, and filled in. */
    if (moment->r13 - top.sp < 8 * (uint64_t)MOST_SCANNED_WORDS &&
        (try_from(self, (jvm_anchor){moment->r13, moment->rax, top.fp}, false) ||
         try_from(self, (jvm_anchor){moment->r13, word(self, top.sp, 0), top.fp}, false)))
        return true;
    if (is_interpreter(self, top.pc) && top.fp - top.sp < 8 * (uint64_t)FIXED_WORDS) {
        jvm_anchor caller = caller_at(self, top.fp + 16);
        caller.sp = top.fp > top.sp ? word(self, top.fp, SENDER_SP) : moment->r13;
        if (try_from(self, caller, false))
            return true;
    }
    return try_scanning(self);
}

wk_stack_outcome jvm_walk(jvm_walker *walker, const jvm_moment *moment, const void *stack,
                          int64_t now_ns) {
    walk self = {walker, moment, stack, now_ns, WK_STACK_UNREADABLE};
    g_array_set_size(walker->frames, 0);
    jvm_anchor anchor = moment->anchor;
    if (!anchor.sp && moment->state != JVM_THREAD_IN_JAVA)
        return WK_STACK_ABSENT;
    anchor.pc = anchor.pc ? anchor.pc : word(&self, anchor.sp, -1);
    if (!(anchor.sp && try_from(&self, anchor, true)) && moment->top.pc)
        try_registers(&self);
    return self.outcome;
}

uint32_t jvm_walker_intern(const jvm_walker *walker, wk_stack_outcome outcome) {
    uint32_t stack = WK_ROOT_STACK;
    if (walker->is_virtual)
        stack = wk_intern_marker(walker->table, stack, "(virtual thread)");
    if (outcome == WK_STACK_TRUNCATED)
        stack = wk_intern_marker(walker->table, stack, "(truncated)");
    for (guint i = walker->frames->len; i-- > 0;) {
        jvm_frame frame = g_array_index(walker->frames, jvm_frame, i);
        stack = wk_intern_stack(walker->table, stack, frame.frame, frame.line);
        stack = wk_locate_stack(walker->table, stack, frame.unit, frame.index);
    }
    return stack;
}

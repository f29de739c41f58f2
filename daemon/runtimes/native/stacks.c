/* From registers and memory to a stack. */
#include <string.h>

#include "model.h"
#include "wick/clock.h"
#include "wick/memory.h"
#include "wick/thread_stop.h"

enum {
    SAMPLES_AFTER_TOO_DEEP = 16
};

/* Wick reads a sample sooner than this, unless it is kept waiting for a core. */
#define STALE_NS (3 * WK_MILLISECOND)

static bool reaches_root(wk_unwind_end end) {
    return end == WK_UNWIND_ROOT || end == WK_UNWIND_SWITCHED;
}

/* Whether the call that `frame` was making when it was copied has left its trace in place. */
static bool is_still_calling(pid_t pid, const wk_stack_copy *copy, const wk_native_frame *frame) {
    uint64_t now, offset = frame->sp - sizeof now - copy->address;
    if (frame->sp == copy->address) /* it is the innermost */
        return true;
    return copy->bytes && offset < copy->size && offset + sizeof now <= copy->size &&
           wk_memory_read(pid, copy->address + offset, &now, sizeof now) &&
           memcmp(&now, (const char *)copy->bytes + offset, sizeof now) == 0;
}

static bool share_outer_end(const wk_native_frame *frames, size_t count, const GArray *earlier,
                            size_t length) {
    for (size_t i = 1; i <= length; i++) {
        const wk_native_frame *other =
            i <= earlier->len ? &g_array_index(earlier, wk_native_frame, earlier->len - i) : NULL;
        if (!other || other->pc != frames[count - i].pc || other->sp != frames[count - i].sp)
            return false;
    }
    return true;
}

static void remember(native_thread *thread, const wk_native_frame *frames, size_t count) {
    g_array_set_size(thread->last_frames, 0);
    g_array_append_vals(thread->last_frames, frames, count);
}

/* The rest of a stack can only be read later, while the thread runs on. It is believed if the walk
 * before the sample found the very same frames as this one after it.
 *
 * `frames` is filled anew, since its modules were only lent until the next walk. */
static void complete(wk_native_process *process, native_thread *thread, wk_native_stack *stack,
                     wk_unwind_result *result) {
    wk_native_frame *frames = process->native->frames;
    if (thread->too_deep) {
        thread->too_deep--;
        return;
    }
    size_t copied = result->count;
    bool linked = is_still_calling(process->pid, &stack->copy, &frames[copied - 1]);
    wk_stack_copy extended = stack->copy;
    extended.holds_still = true;
    wk_unwind(process->space, stack->registers, &extended, frames, NATIVE_DEEPEST_STACK, result);
    bool whole = reaches_root(result->end) && result->count >= copied;
    bool believed =
        whole && linked &&
        share_outer_end(frames, result->count, thread->last_frames, result->count - copied);
    if (result->end == WK_UNWIND_FULL)
        thread->too_deep = SAMPLES_AFTER_TOO_DEEP;
    if (whole)
        remember(thread, frames, result->count);
    if (!believed)
        *result = (wk_unwind_result){WK_UNWIND_OUT_OF_COPY, .count = MIN(copied, result->count)};
}

uint32_t wk_native_stack_push(const wk_native_stack *stack, uint32_t parent, size_t outer,
                              size_t inner, wk_function_filter *hides) {
    for (size_t i = outer; i-- > inner;)
        parent = wk_naming_push_code(stack->naming, parent, stack->frames[i].code, hides);
    return parent;
}

wk_stack_outcome wk_native_stack_intern(const wk_native_stack *stack, uint32_t *id) {
    if (!stack->count)
        return WK_STACK_UNREADABLE;
    if (!stack->truncated) {
        *id = wk_native_stack_push(stack, WK_ROOT_STACK, stack->count, 0, NULL);
        return WK_STACK_WHOLE;
    }
    uint32_t root = wk_naming_push_marker(stack->naming, WK_ROOT_STACK, "(truncated)");
    *id = wk_native_stack_push(stack, root, MIN(stack->count, NATIVE_TRUNCATED_DEPTH), 0, NULL);
    return WK_STACK_TRUNCATED;
}

static wk_native_sample walk(wk_native_process *process, pid_t tid, const wk_registers *registers,
                             wk_stack_copy copy) {
    wk_native *native = process->native;
    native_thread *thread = native_thread_of(process, tid);
    copy.address = wk_registers_sp(registers);
    wk_native_stack stack = {.naming = native->naming,
                             .space = process->space,
                             .registers = registers,
                             .copy = copy,
                             .frames = native->frames};
    wk_unwind_result result;
    wk_unwind(process->space, registers, &copy, native->frames, NATIVE_DEEPEST_STACK, &result);
    if (result.end == WK_UNWIND_OUT_OF_COPY && result.count)
        complete(process, thread, &stack, &result);
    else if (reaches_root(result.end))
        remember(thread, native->frames, result.count);
    stack.count = result.count;
    stack.truncated = !reaches_root(result.end);
    if (process->mixer)
        return process->mixer(tid, &stack, process->mixer_data);
    wk_native_sample sample = {0};
    sample.outcome = wk_native_stack_intern(&stack, &sample.stack);
    return sample;
}

wk_native_sample native_unwind_sample(wk_native_process *process, pid_t tid,
                                      const wk_perf_sample *sample, int64_t time_ns) {
    wk_native_sample unwound = {.outcome = WK_STACK_UNREADABLE};
    /* In the midst of an exec or an exit, a thread has no stack of its own. */
    if (sample->registers && (sample->stack_size || !sample->in_kernel)) {
        wk_registers registers;
        wk_registers_from_perf(&registers, sample->registers);
        unwound = walk(process, tid, &registers,
                       (wk_stack_copy){.bytes = sample->stack,
                                       .size = sample->stack_size,
                                       .is_stale = wk_now_ns() - time_ns > STALE_NS});
    }
    if (!sample->in_kernel)
        return unwound;
    if (unwound.outcome == WK_STACK_UNREADABLE)
        unwound = (wk_native_sample){WK_ROOT_STACK, .outcome = WK_STACK_WHOLE};
    unwound.stack = wk_naming_push_marker(process->native->naming, unwound.stack, "(kernel)");
    return unwound;
}

wk_native_sample wk_native_read_blocked(wk_native_process *process, pid_t tid, uint64_t sp,
                                        uint64_t pc) {
    wk_registers registers;
    wk_registers_from_blocked(&registers, sp, pc);
    return walk(process, tid, &registers, (wk_stack_copy){.holds_still = true});
}

wk_native_sample wk_native_read_stopped(wk_native_process *process, pid_t tid, GError **error) {
    wk_thread_stop stop = {.pid = process->pid, .tid = tid};
    struct user_regs_struct set;
    if (!wk_thread_stop_begin(&stop, process->native->late_stops, &set, error))
        return (wk_native_sample){.outcome = WK_STACK_UNREADABLE};
    wk_registers registers;
    wk_registers_from_ptrace(&registers, &set);
    wk_native_sample sample = walk(process, tid, &registers, (wk_stack_copy){.holds_still = true});
    wk_thread_stop_end(&stop);
    return sample;
}

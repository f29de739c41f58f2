/* Walks native stacks from registers and a copy of the stack, without frame pointers.
 * It stops where it cannot be sure of the next frame, and says why. */
#pragma once

#include "wick/modules.h"

enum {
    WK_MAX_REGISTERS = 32
};

/* Fill one with a function below; only the unwinder knows the processor. */
typedef struct {
    uint64_t pc;
    bool after_call; /* pc is a return address */
    uint32_t known;  /* one bit for each value */
    uint64_t values[WK_MAX_REGISTERS];
} wk_registers;

/* From the `registers` of a wk_perf_sample. */
void wk_registers_from_perf(wk_registers *registers, const uint64_t *words);

/* From the NT_PRSTATUS register set, a `struct user_regs_struct`. */
void wk_registers_from_ptrace(wk_registers *registers, const void *user_registers);

/* From /proc/PID/task/TID/syscall. */
void wk_registers_from_blocked(wk_registers *registers, uint64_t sp, uint64_t pc);

uint64_t wk_registers_sp(const wk_registers *registers);

typedef struct {
    uint64_t address; /* of the first byte; usually the stack pointer */
    const void *bytes;
    size_t size;      /* may be 0 */
    bool holds_still; /* what the copy lacks may be read from the process */
    bool is_stale;    /* the thread may have run for milliseconds since */
} wk_stack_copy;

typedef struct {
    uint64_t pc;          /* in the process; for a caller, the return address */
    wk_code_address code; /* what to name: for a caller, an address inside the call instruction */
    uint64_t sp;          /* the frame's variables are in [sp, cfa) */
    uint64_t cfa;         /* the caller's sp; 0 in a last frame where it is unknown */
    bool is_signal;       /* the trampoline between a handler and what the signal interrupted */
} wk_native_frame;

typedef enum {
    WK_UNWIND_ROOT,        /* the last frame is where the thread or goroutine began */
    WK_UNWIND_SWITCHED,    /* it is where Go's system stack began; the goroutine is out of reach */
    WK_UNWIND_OUT_OF_COPY, /* its caller is beyond the copy */
    WK_UNWIND_FULL,        /* there was no room for its caller */
    WK_UNWIND_FAILED,      /* its caller cannot be known */
} wk_unwind_end;

typedef struct {
    wk_unwind_end end;
    size_t count; /* 0 only if pc is in no code */
    /* For OUT_OF_COPY and FULL, the registers in the last frame. Unwinding from them with more of
     * the stack gives that frame again, and then its callers. */
    wk_registers last;
} wk_unwind_result;

/* Fills `frames`, innermost first. Their modules are lent until the next call with this space.
 * Rules are cached with the modules, so it allocates nothing for addresses seen before. */
void wk_unwind(wk_address_space *space, const wk_registers *registers, const wk_stack_copy *stack,
               wk_native_frame *frames, size_t capacity, wk_unwind_result *result);

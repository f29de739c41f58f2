/* All that the loader needs to know of a processor. One file implements it for each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct user_regs_struct wk_registers;

extern const uint16_t wk_cpu_elf_machine;
extern const uint32_t wk_cpu_audit_arch;

typedef enum {
    WK_RELOCATE_UNKNOWN,
    WK_RELOCATE_BY_BASE,
    WK_RELOCATE_BY_SYMBOL
} wk_relocation;

wk_relocation wk_cpu_relocation(uint32_t type);

/* What the kernel leaves as the result of a call that it means to restart. */
enum {
    WK_RESTART_IF_ALLOWED = -512,
    WK_RESTART_ALWAYS = -513,
    WK_RESTART_UNLESS_HANDLED = -514,
    WK_RESTART_WITH_TIME_LEFT = -516
};

typedef struct {
    long number; /* negative outside a system call */
    uint64_t arguments[6];
    long result;
} wk_syscall;

uint64_t wk_cpu_pc(const wk_registers *registers);
uint64_t wk_cpu_sp(const wk_registers *registers);
wk_syscall wk_cpu_syscall(const wk_registers *registers);

/* Sets the arguments and the result. */
void wk_cpu_set_syscall(wk_registers *registers, const wk_syscall *call);

/* The name that the rest of the loader knows a call by, where this processor has older variants
 * with the same leading arguments or the same way of waiting. */
long wk_cpu_generic_syscall(long number);

/* Why a thread with this /proc status cannot run the stub, or NULL. */
const char *wk_cpu_obstacle(const char *status);

/* True if these words of a stack, read from `address`, begin a signal handler's frame. */
enum {
    WK_SIGNAL_FRAME_WORDS = 40
};
bool wk_cpu_signal_frame(const uint64_t *words, uint64_t address, uint64_t *pc, uint64_t *mask);

/* Position-independent code through which a borrowed thread calls a function and then puts itself
 * back as it was, with no help from the tracer. The numbers are offsets. */
typedef struct {
    const char *code;
    size_t size;
    size_t called;  /* the pc in the last system call of a wk_cpu_divert_to_call */
    size_t syscall; /* wk_agent_syscall */
    /* long enter(control, pid, key, rendezvous, function, stack_top) takes control->entered or
     * returns -EBUSY, saves the extended registers, and passes the first four to the function. */
    size_t enter;
} wk_stub;

wk_stub wk_cpu_stub(void);

/* Each of these writes a frame under the thread's red zone and changes `registers` to run the stub
 * at `stub`. False if the stack has no room. */

/* The signal mask ends as it is now, and the result of the function will be at `*result`. */
bool wk_cpu_divert_to_call(pid_t tid, wk_registers *registers, uint64_t stub, uint64_t function,
                           const uint64_t arguments[7], uint64_t blocked_signals, uint64_t *result);

/* Makes one more system call, and adds its count to the result of the one that just ended. */
bool wk_cpu_divert_to_finish(pid_t tid, wk_registers *registers, uint64_t stub,
                             const wk_syscall *rest);

/* The bytes of a system call and a return, none of them zero. */
extern const char wk_cpu_syscall_and_return[];

/* For a thread at its program's entry point: sleeps through those bytes at `code`, with `mark` as
 * the call's fifth argument, and then starts. It needs no stub. */
bool wk_cpu_divert_to_sleep(pid_t tid, wk_registers *registers, uint64_t code, int seconds,
                            uint64_t mark);

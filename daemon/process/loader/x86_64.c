#include "processor.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <elf.h>
#include <linux/audit.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/uio.h>

const uint16_t wk_cpu_elf_machine = EM_X86_64;
const uint32_t wk_cpu_audit_arch = AUDIT_ARCH_X86_64;

enum {
    RED_ZONE = 128,
    SYSCALL_LENGTH = 2,
    USER_CODE_SEGMENT = 0x33,
    DIRECTION_FLAG = 0x400
};

/* The stub starts with the stack pointer here. */
typedef struct {
    uint64_t seventh_argument, arguments[6], function;
    uint64_t blocked_signals, jobs_signals, result;
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, flags, rip;
} stub_frame;

_Static_assert(offsetof(stub_frame, function) == 56 && offsetof(stub_frame, rax) == 88,
               "the stub has these offsets in it");

/* It does not end in rt_sigreturn, which makes the kernel forget how long an interrupted sleep had
 * left to run. `ret $128` sets the pc and the stack pointer at once, so a signal can land anywhere.
 * The xsave mask leaves out the AMX tiles, which are large and which no C library touches. */
__asm__(".pushsection .rodata\n"
        "stub_start:\n"
        "    xor %edi, %edi\n" /* SIG_BLOCK */
        "    lea 64(%rsp), %rsi\n"
        "    xor %edx, %edx\n"
        "    mov $8, %r10d\n"
        "    mov $14, %eax\n" /* rt_sigprocmask */
        "    syscall\n"
        "    mov 8(%rsp), %rdi\n"
        "    mov 16(%rsp), %rsi\n"
        "    mov 24(%rsp), %rdx\n"
        "    mov 32(%rsp), %rcx\n"
        "    mov 40(%rsp), %r8\n"
        "    mov 48(%rsp), %r9\n"
        "    call *56(%rsp)\n"
        "    mov %rax, 80(%rsp)\n"
        "    mov $2, %edi\n" /* SIG_SETMASK */
        "    lea 72(%rsp), %rsi\n"
        "    xor %edx, %edx\n"
        "    mov $8, %r10d\n"
        "    mov $14, %eax\n"
        "    syscall\n"
        "stub_called:\n"
        "    add $88, %rsp\n"
        "    pop %rax; pop %rbx; pop %rcx; pop %rdx; pop %rsi; pop %rdi; pop %rbp\n"
        "    pop %r8; pop %r9; pop %r10; pop %r11\n"
        "    popfq\n"
        "    ret $128\n"

        "stub_finish:\n"
        "    syscall\n"
        "    test %rax, %rax\n"
        "    js stub_called\n"
        "    add %rax, 88(%rsp)\n"
        "    jmp stub_called\n"

        "stub_syscall:\n"
        "    mov %rdi, %rax\n"
        "    mov %rsi, %rdi\n"
        "    mov %rdx, %rsi\n"
        "    mov %rcx, %rdx\n"
        "    mov %r8, %r10\n"
        "    mov %r9, %r8\n"
        "    mov 8(%rsp), %r9\n"
        "    syscall\n"
        "    ret\n"

        "stub_enter:\n"
        "    mov %esi, %eax\n"
        "    xchg %eax, (%rdi)\n"
        "    cmp %eax, %esi\n"
        "    mov $-16, %rax\n" /* -EBUSY */
        "    je 1f\n"
        "    mov %rsp, %rbp\n"
        "    mov %rdi, %rbx\n"
        "    lea -8192(%r9), %rsp\n"
        "    mov %rdx, %r10\n"
        "    mov $~0x60000, %eax\n"
        "    xor %edx, %edx\n"
        "    xsave64 (%rsp)\n"
        "    fninit\n" /* the new thread inherits these */
        "    push $0x1f80\n"
        "    ldmxcsr (%rsp)\n"
        "    pop %rax\n"
        "    mov %r10, %rdx\n"
        "    call *%r8\n"
        "    mov %rax, %rcx\n"
        "    mov $~0x60000, %eax\n"
        "    xor %edx, %edx\n"
        "    xrstor64 (%rsp)\n"
        "    mov %rcx, %rax\n"
        "    mov %rbp, %rsp\n"
        "    movl $0, (%rbx)\n"
        "1:  ret\n"
        "stub_end:\n"
        ".popsection");

#define LABEL(name) extern const char(name)[] __attribute__((visibility("hidden")))
LABEL(stub_start);
LABEL(stub_called);
LABEL(stub_finish);
LABEL(stub_syscall);
LABEL(stub_enter);
LABEL(stub_end);

static size_t offset_of(const char *label) {
    return (uintptr_t)label - (uintptr_t)stub_start;
}

wk_stub wk_cpu_stub(void) {
    return (wk_stub){.code = stub_start,
                     .size = offset_of(stub_end),
                     .called = offset_of(stub_called),
                     .syscall = offset_of(stub_syscall),
                     .enter = offset_of(stub_enter)};
}

wk_relocation wk_cpu_relocation(uint32_t type) {
    if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT)
        return WK_RELOCATE_BY_SYMBOL;
    return type == R_X86_64_RELATIVE ? WK_RELOCATE_BY_BASE : WK_RELOCATE_UNKNOWN;
}

uint64_t wk_cpu_pc(const wk_registers *registers) {
    return registers->rip;
}

uint64_t wk_cpu_sp(const wk_registers *registers) {
    return registers->rsp;
}

wk_syscall wk_cpu_syscall(const wk_registers *registers) {
    const wk_registers *r = registers;
    return (wk_syscall){
        (long)r->orig_rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}, (long)r->rax};
}

void wk_cpu_set_syscall(wk_registers *registers, const wk_syscall *call) {
    registers->rdi = call->arguments[0];
    registers->rsi = call->arguments[1];
    registers->rdx = call->arguments[2];
    registers->r10 = call->arguments[3];
    registers->r8 = call->arguments[4];
    registers->r9 = call->arguments[5];
    registers->rax = call->result;
}

long wk_cpu_generic_syscall(long number) {
    switch (number) {
    case SYS_epoll_wait:
        return SYS_epoll_pwait;
    case SYS_poll:
    case SYS_select:
    case SYS_pause:
        return SYS_ppoll;
    case SYS_open:
        return SYS_openat;
    case SYS_stat:
        return SYS_newfstatat;
    default:
        return number;
    }
}

const char *wk_cpu_obstacle(const char *status) {
    if (strstr(status, "\nx86_Thread_features:\tshstk"))
        return "it runs with a shadow stack; start it without one";
    unsigned unused, features = 0;
    __get_cpuid(1, &unused, &unused, &features, &unused);
    return features & bit_OSXSAVE ? NULL : "this processor lacks XSAVE";
}

bool wk_cpu_signal_frame(const uint64_t *words, uint64_t address, uint64_t *pc, uint64_t *mask) {
    const uint64_t *context = words + 1; /* after the return address */
    const uint64_t *saved = context + offsetof(ucontext_t, uc_mcontext.gregs) / 8;
    uint64_t extended_state = context[offsetof(ucontext_t, uc_mcontext.fpregs) / 8];
    *pc = saved[REG_RIP];
    *mask = context[offsetof(ucontext_t, uc_sigmask) / 8];
    return context[offsetof(ucontext_t, uc_link) / 8] == 0 &&
           (uint16_t)saved[REG_CSGSFS] == USER_CODE_SEGMENT && extended_state - address < 1024;
}

/* Does the kernel's part in restarting a call, for when the thread comes back without the tracer.
 */
static void rewind_syscall(const wk_registers *registers, stub_frame *frame) {
    wk_syscall call = wk_cpu_syscall(registers);
    bool resumes = call.result == WK_RESTART_WITH_TIME_LEFT;
    bool repeats = call.result >= WK_RESTART_UNLESS_HANDLED && call.result <= WK_RESTART_IF_ALLOWED;
    if (call.number >= 0 && (resumes || repeats)) {
        frame->rax = resumes ? SYS_restart_syscall : call.number;
        frame->rip -= SYSCALL_LENGTH;
    }
}

static bool divert(pid_t tid, wk_registers *registers, uint64_t pc, stub_frame *frame) {
    const wk_registers *r = registers;
    const uint64_t saved[] = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi,    r->rdi, r->rbp,
                              r->r8,  r->r9,  r->r10, r->r11, r->eflags, r->rip};
    memcpy((char *)frame + offsetof(stub_frame, rax), saved, sizeof saved);
    rewind_syscall(registers, frame);
    /* One word more is for the return address of the stub's call. */
    uint64_t address = registers->rsp - RED_ZONE - sizeof *frame, unused = 0;
    struct iovec local[] = {{&unused, sizeof unused}, {frame, sizeof *frame}};
    struct iovec remote = {(void *)(address - sizeof unused), sizeof unused + sizeof *frame};
    if (registers->cs != USER_CODE_SEGMENT ||
        process_vm_writev(tid, local, 2, &remote, 1, 0) != (ssize_t)remote.iov_len)
        return false;
    registers->rsp = address;
    registers->rip = pc;
    registers->orig_rax = -1;
    registers->eflags &= ~(uint64_t)DIRECTION_FLAG;
    return true;
}

bool wk_cpu_divert_to_call(pid_t tid, wk_registers *registers, uint64_t stub, uint64_t function,
                           const uint64_t arguments[7], uint64_t blocked_signals,
                           uint64_t *result) {
    stub_frame frame = {
        .seventh_argument = arguments[6], .function = function, .blocked_signals = blocked_signals};
    memcpy(frame.arguments, arguments, sizeof frame.arguments);
    /* In a call such as ppoll, this reads the mask to go back to. Setting it ends the temporary
     * one, under which a signal would be handled in the stub and leave the call waiting for it. */
    if (ptrace(PTRACE_GETSIGMASK, tid, (void *)sizeof frame.jobs_signals, &frame.jobs_signals) !=
            0 ||
        ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof frame.jobs_signals, &frame.jobs_signals) !=
            0 ||
        !divert(tid, registers, stub, &frame))
        return false;
    *result = registers->rsp + offsetof(stub_frame, result);
    return true;
}

bool wk_cpu_divert_to_finish(pid_t tid, wk_registers *registers, uint64_t stub,
                             const wk_syscall *rest) {
    if (!divert(tid, registers, stub + offset_of(stub_finish), &(stub_frame){0}))
        return false;
    wk_cpu_set_syscall(registers, rest);
    registers->rax = rest->number;
    return true;
}

const char wk_cpu_syscall_and_return[] = "\x0f\x05\xc3";

/* Of the registers, a program's start needs only the stack pointer, and a zero in rdx. */
bool wk_cpu_divert_to_sleep(pid_t tid, wk_registers *registers, uint64_t code, int seconds,
                            uint64_t mark) {
    struct {
        uint64_t seconds, nanoseconds, return_address;
    } frame = {seconds, 0, registers->rip};
    uint64_t address = registers->rsp - sizeof frame;
    struct iovec local = {&frame, sizeof frame}, remote = {(void *)address, sizeof frame};
    if (registers->cs != USER_CODE_SEGMENT ||
        process_vm_writev(tid, &local, 1, &remote, 1, 0) != sizeof frame)
        return false;
    registers->rax = SYS_nanosleep;
    registers->rdi = address;
    registers->rsi = 0;
    registers->r8 = mark;
    registers->rsp -= sizeof frame.return_address;
    registers->rip = code;
    return true;
}

#endif

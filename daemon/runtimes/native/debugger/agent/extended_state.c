/* Preloaded into gdb. The kernel takes a thread's vector registers only together with all of its
 * extended state, and gdb 13 knows only the part before Intel's AMX tiles. On such a processor it
 * would call a function of the job's, and then fail to put those registers back. */
#include <elf.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_STATE_BYTES (64 * 1024)

/* What `known` does not reach stays as it is. */
static long set_extended_state(pid_t thread, const struct iovec *known) {
    char state[MAX_STATE_BYTES];
    struct iovec whole = {state, sizeof state};
    if (syscall(SYS_ptrace, PTRACE_GETREGSET, thread, (long)NT_X86_XSTATE, &whole) != 0)
        return -1;
    memcpy(state, known->iov_base, known->iov_len < whole.iov_len ? known->iov_len : whole.iov_len);
    return syscall(SYS_ptrace, PTRACE_SETREGSET, thread, (long)NT_X86_XSTATE, &whole);
}

/* The C library returns the word that the kernel stores. */
static long peek(long request, pid_t thread, void *address) {
    long word;
    if (syscall(SYS_ptrace, request, thread, address, &word) != 0)
        return -1;
    errno = 0;
    return word;
}

long ptrace(enum __ptrace_request request, ...) {
    va_list rest;
    va_start(rest, request);
    pid_t thread = va_arg(rest, pid_t);
    void *address = va_arg(rest, void *), *data = va_arg(rest, void *);
    va_end(rest);
    if (request == PTRACE_SETREGSET && (uint32_t)(uintptr_t)address == NT_X86_XSTATE)
        return set_extended_state(thread, data);
    if (request == PTRACE_PEEKTEXT || request == PTRACE_PEEKDATA || request == PTRACE_PEEKUSER)
        return peek(request, thread, address);
    return syscall(SYS_ptrace, request, thread, address, data);
}

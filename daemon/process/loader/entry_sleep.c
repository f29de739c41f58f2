#include "entry_sleep.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "wick/memory.h"
#include "wick/procfs.h"
#include "wick/start_gate.h"

enum {
    SLEEP_SECONDS = 30, /* enough to start gdb on a busy machine */
    SEARCHED_BYTES = 4 << 20,
    WAKING_TRIES = 1000,
};

/* The loader, a static C library and the kernel's vDSO all have such code. */
static uint64_t find_syscall_and_return(pid_t pid) {
    g_autoptr(GArray) mappings = wk_procfs_mappings(pid, NULL);
    for (guint i = mappings ? mappings->len : 0; i-- > 0;) {
        const wk_mapping *mapping = &g_array_index(mappings, wk_mapping, i);
        size_t size = MIN(mapping->end - mapping->start, SEARCHED_BYTES);
        g_autofree char *code = mapping->executable ? g_malloc(size) : NULL;
        if (!code || !wk_memory_read(pid, mapping->start, code, size))
            continue;
        const char *found =
            memmem(code, size, wk_cpu_syscall_and_return, strlen(wk_cpu_syscall_and_return));
        if (found)
            return mapping->start + (found - code);
    }
    return 0;
}

static bool transfer(int request, pid_t pid, wk_registers *registers) {
    struct iovec vector = {registers, sizeof *registers};
    return ptrace(request, pid, (uintptr_t)NT_PRSTATUS, &vector) == 0 &&
           vector.iov_len == sizeof *registers;
}

bool wk_entry_sleep_begin(pid_t pid, wk_registers registers) {
    uint64_t code = find_syscall_and_return(pid);
    return code &&
           wk_cpu_divert_to_sleep(pid, &registers, code, SLEEP_SECONDS, WK_GATE_SLEEP_MARK) &&
           transfer(PTRACE_SETREGSET, pid, &registers);
}

/* The end of this thread lets the process go. */
static void *wake(void *data) {
    pid_t pid = GPOINTER_TO_INT(data);
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) != 0)
        return NULL;
    wk_registers registers = {0};
    for (int tries = 0; tries < WAKING_TRIES && !transfer(PTRACE_GETREGSET, pid, &registers);
         tries++)
        g_usleep(1000);
    wk_syscall call = wk_cpu_syscall(&registers);
    if (call.arguments[4] == WK_GATE_SLEEP_MARK && call.result == WK_RESTART_WITH_TIME_LEFT) {
        call.result = 0;
        wk_cpu_set_syscall(&registers, &call);
        transfer(PTRACE_SETREGSET, pid, &registers);
    }
    return NULL;
}

void wk_entry_sleep_end(pid_t pid) {
    g_autofree char *call = wk_procfs_read(pid, "syscall", NULL, NULL);
    g_autofree char *mark = g_strdup_printf(" %#x ", WK_GATE_SLEEP_MARK);
    GThread *waker = call && strstr(call, mark)
                         ? g_thread_try_new("wick-gate", wake, GINT_TO_POINTER(pid), NULL)
                         : NULL;
    if (waker)
        g_thread_join(waker);
}

#include "wick/memory.h"

#include <errno.h>
#include <signal.h>
#include <sys/uio.h>

#include "wick/procfs.h"

/* The kernel takes 1,024, but their vectors would spread a tick over eight more pages of stack. */
enum {
    RANGES_PER_CALL = 128
};

/* Threads through which processes are read whose main thread has exited. */
static _Thread_local pid_t stand_ins[16];

static ssize_t read_vectors(pid_t pid, const struct iovec *local, const struct iovec *remote,
                            size_t count) {
    ssize_t copied = process_vm_readv(pid, local, count, remote, count, 0);
    if (copied >= 0 || errno != ESRCH)
        return copied;
    pid_t *tid = &stand_ins[(size_t)pid % G_N_ELEMENTS(stand_ins)];
    /* Signal 0 is never delivered. It shows that the id is still one of this process's. */
    if (*tid && tgkill(pid, *tid, 0) == 0) {
        copied = process_vm_readv(*tid, local, count, remote, count, 0);
        if (copied >= 0 || errno != ESRCH)
            return copied;
    }
    *tid = wk_procfs_live_thread(pid);
    return process_vm_readv(*tid, local, count, remote, count, 0);
}

static struct iovec remote_vector(uint64_t address, size_t size) {
    return (struct iovec){(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
}

bool wk_memory_read(pid_t pid, uint64_t address, void *buffer, size_t size) {
    struct iovec local = {buffer, size}, remote = remote_vector(address, size);
    ssize_t copied = read_vectors(pid, &local, &remote, 1);
    if (copied >= 0 && (size_t)copied != size)
        errno = EFAULT;
    return copied >= 0 && (size_t)copied == size;
}

bool wk_memory_read_ranges(pid_t pid, wk_memory_range *ranges, size_t count) {
    for (size_t i = 0; i < count; i++)
        ranges[i].copied = false;
    for (size_t next = 0; next < count;) {
        struct iovec local[RANGES_PER_CALL], remote[RANGES_PER_CALL];
        size_t length = MIN(count - next, RANGES_PER_CALL);
        for (size_t i = 0; i < length; i++) {
            local[i] = (struct iovec){ranges[next + i].buffer, ranges[next + i].size};
            remote[i] = remote_vector(ranges[next + i].address, ranges[next + i].size);
        }
        ssize_t result = read_vectors(pid, local, remote, length);
        if (result < 0 && errno != EFAULT)
            return false;
        size_t end = next + length, left = result < 0 ? 0 : (size_t)result;
        for (; next < end && ranges[next].size <= left; next++) {
            ranges[next].copied = true;
            left -= ranges[next].size;
        }
        if (next < end)
            next++; /* the kernel stopped at this one */
    }
    return true;
}

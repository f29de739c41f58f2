#include "wick/memory.h"

#include <errno.h>
#include <limits.h>
#include <sys/uio.h>

static struct iovec remote_vector(uint64_t address, size_t size) {
    return (struct iovec){(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
}

bool wk_memory_read(pid_t pid, uint64_t address, void *buffer, size_t size) {
    struct iovec local = {buffer, size}, remote = remote_vector(address, size);
    ssize_t copied = process_vm_readv(pid, &local, 1, &remote, 1, 0);
    if (copied >= 0 && (size_t)copied != size)
        errno = EFAULT;
    return copied >= 0 && (size_t)copied == size;
}

bool wk_memory_read_ranges(pid_t pid, wk_memory_range *ranges, size_t count) {
    for (size_t i = 0; i < count; i++)
        ranges[i].copied = false;
    for (size_t next = 0; next < count;) {
        struct iovec local[IOV_MAX], remote[IOV_MAX];
        size_t length = count - next < IOV_MAX ? count - next : IOV_MAX;
        for (size_t i = 0; i < length; i++) {
            local[i] = (struct iovec){ranges[next + i].buffer, ranges[next + i].size};
            remote[i] = remote_vector(ranges[next + i].address, ranges[next + i].size);
        }
        ssize_t result = process_vm_readv(pid, local, length, remote, length, 0);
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

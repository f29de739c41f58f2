/* Reads another process's memory, which never stops it. Remote addresses are integers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* True if all `size` bytes were read. Otherwise errno is ESRCH (the process is gone), EPERM (not
 * allowed) or EFAULT (not mapped). */
bool wk_memory_read(pid_t pid, uint64_t address, void *buffer, size_t size);

typedef struct {
    uint64_t address;
    void *buffer;
    uint32_t size;
    bool copied; /* set by the read */
} wk_memory_range;

/* Copies the ranges in order, with one system call when all are mapped. One that is not is skipped.
 * Returns false, with errno set as above, only if the whole process cannot be read. */
bool wk_memory_read_ranges(pid_t pid, wk_memory_range *ranges, size_t count);

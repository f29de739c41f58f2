#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "runtime.h"

extern unsigned __nptl_nthreads WK_AGENT_WEAK;

void *wk_agent_map(size_t size) {
    long address = SYSCALL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    return address < 0 ? NULL : (void *)address;
}

void wk_agent_unmap(void *pages, size_t size) {
    if (pages)
        SYSCALL(munmap, pages, size);
}

int64_t wk_agent_now_ns(void) {
    struct timespec now = {0};
    /* The C library's needs no system call, and cannot fail for this clock. */
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool wk_is_last_thread(void) {
    if (&__nptl_nthreads)
        return __atomic_load_n(&__nptl_nthreads, __ATOMIC_RELAXED) == 1;
    /* Neither call takes a descriptor from the job. The folder has two links and one per thread. A
     * main thread that has ended still counts, but has no working directory. */
    struct stat threads = {0};
    char byte;
    return SYSCALL(newfstatat, AT_FDCWD, "/proc/self/task", &threads) == 0 &&
           threads.st_nlink == 4 &&
           SYSCALL(readlinkat, AT_FDCWD, "/proc/self/cwd", &byte, 1) == -ENOENT;
}

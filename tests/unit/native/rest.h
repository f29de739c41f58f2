/* How the C and C++ samples stop for a test. */
#pragma once

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The work after a call keeps it from becoming a jump. */
#define AFTERWARDS() __asm__ volatile("" ::: "memory")

#if defined(__clang__)
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa))
#endif

SEPARATE static void rest(void) {
    printf("%ld\n", syscall(SYS_gettid));
    fflush(stdout);
    char byte;
    if (read(STDIN_FILENO, &byte, 1) != 1)
        _exit(0);
}

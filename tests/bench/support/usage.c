/* Runs a command, then prints its CPU time, peak memory and duration on stderr.
 *
 * A process's peak memory starts from that of its parent, which must therefore be this small. */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long microseconds(struct timeval time) {
    return time.tv_sec * 1000000LL + time.tv_usec;
}

static long long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("give a command to run\n", stderr);
        return 2;
    }
    long long start_us = now_us();
    pid_t pid;
    int error = posix_spawnp(&pid, argv[1], NULL, NULL, argv + 1, environ);
    if (error) {
        fprintf(stderr, "%s: %s\n", argv[1], strerror(error));
        return 127;
    }
    int status;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) < 0) {
        perror("wait4");
        return 125;
    }
    fprintf(stderr, "\nusage: %lld us, %ld KiB, in %lld us\n",
            microseconds(usage.ru_utime) + microseconds(usage.ru_stime), usage.ru_maxrss,
            now_us() - start_us);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

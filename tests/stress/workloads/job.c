/* Does rounds of arithmetic until its input closes, and prints their number and their result.
 * It fails if a wait is interrupted.
 *
 *     job [IDLE_THREADS]
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static int step(int value, int index) {
    return (value * 31 + index) % 1000003; // steps
}

__attribute__((noinline)) static int work(int value) {
    for (int index = 0; index < 2000; index++)
        value = step(value, index);
    return value;
}

static void *idle(void *nothing) {
    pause();
    return nothing;
}

int main(int argc, char **argv) {
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, idle, NULL))
            return 1;
    }
    puts("ready");
    fflush(stdout);
    int value = 0, rounds = 0, ended = 0;
    for (; !ended; rounds++) {
        value = work(value);
        /* One round would be too brief to be sampled. */
        if (rounds % 50 == 0)
            ended = poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 20);
    }
    printf("{\"rounds\": %d, \"value\": %d}\n", rounds, value);
    return ended < 0;
}

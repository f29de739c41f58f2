/* Works at a steady pace, and prints the monotonic time after each piece, until it is killed. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

static volatile uint64_t sink;

int main(void) {
    puts("ready");
    while (fflush(stdout) == 0) {
        uint64_t state = sink;
        for (int i = 0; i < 5000000; i++)
            state = (state ^ state >> 7) * 31 + 1;
        sink = state;
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        printf("%ld.%09ld\n", now.tv_sec, now.tv_nsec);
    }
    return 0;
}

/* Sleeps and wakes, and does nothing else: the least that a sample taken from outside can cost.
 *
 *   wake_up HZ COUNT */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NS_PER_SECOND 1000000000L

int main(int argc, char **argv) {
    long hz = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (hz < 2) {
        fputs("give a rate in Hz and a count\n", stderr);
        return 2;
    }
    const struct timespec interval = {.tv_nsec = NS_PER_SECOND / hz};
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        nanosleep(&interval, NULL);
    return 0;
}

/* Spends CPU time, in turn, in functions whose code has a shape that is hard to show.
 *
 * Usage: machine_code SECONDS_OF_CPU_TIME
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ROUND = 500000
};

static volatile uint64_t sink;

static inline __attribute__((always_inline)) uint64_t scramble(uint64_t x) {
    x ^= x << 13;
    x ^= x >> 7;
    return x ^ x << 17;
}

__attribute__((noinline)) void shape_inlining(uint64_t n) {
    uint64_t x = sink | 1;
    while (n--)
        x = scramble(x);
    sink = x;
}

__attribute__((noinline)) void shape_switch(uint64_t n) {
    while (n--) {
        switch (n % 9) {
        case 0:
            sink += 3;
            break;
        case 1:
            sink ^= 5;
            break;
        case 2:
            sink *= 7;
            break;
        case 3:
            sink >>= 1;
            break;
        case 4:
            sink |= 64;
            break;
        case 5:
            sink -= n;
            break;
        default:
            break;
        }
    }
}

__attribute__((noinline, cold)) void complain(uint64_t n) {
    fprintf(stderr, "%llu\n", (unsigned long long)n);
}

__attribute__((noinline)) void shape_cold(uint64_t n) {
    while (n--) {
        if (sink == UINT64_MAX - 1) {
            complain(n);
            abort();
        }
        sink = n;
    }
}

/* It jumps over an instruction that capstone 4 lacks, and over a byte that is none, after which
 * the rest would decode out of step. */
__attribute__((noinline)) void shape_undecodable(uint64_t n) {
    __asm__ volatile("jmp 1f\n"
                     "kmovd %%k1, %%eax\n"
                     "cpuid\n"
                     ".byte 0x06, 0x48, 0xb8\n"
                     "1: dec %0\n"
                     "jnz 1b"
                     : "+r"(n));
}

static int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

__attribute__((noinline)) void shape_calls(void) {
    static int numbers[8192];
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        numbers[i] = (int)(random() >> 1);
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    sink = (uint64_t)numbers[0];
}

void shape_recursion(uint64_t depth);

// NOLINTNEXTLINE(misc-no-recursion): recursion is the point
static inline __attribute__((always_inline)) void descend(uint64_t depth) {
    shape_recursion(depth - 1);
    sink++;
}

/* It calls itself from inlined code, and its time is at the bottom, outside that code. */
__attribute__((noinline)) void shape_recursion(uint64_t depth) { // NOLINT(misc-no-recursion)
    if (depth)
        descend(depth);
    for (int i = 0; i < ROUND / 4; i++)
        sink++;
}

int main(int argc, char **argv) {
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    puts("ready");
    fflush(stdout);
    while ((double)clock() < seconds * CLOCKS_PER_SEC) {
        shape_inlining(ROUND);
        shape_switch(ROUND);
        shape_cold(2 * ROUND);
        shape_undecodable(4 * ROUND);
        shape_calls();
        shape_recursion(3);
    }
    return 0;
}

/* A job to debug. It posts entries until its input ends, and then says whether its books balance
 * and how many signals it has had. Tests find lines by the comments at their ends. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    long number;
    struct {
        int cents;
        unsigned flags : 3;
    } amount;
    const char *memo;
} entry;

static volatile sig_atomic_t signals;
static volatile long posted, total;
static volatile int bonus;
static int table[2500];

static void count_signal(int number) {
    (void)number;
    signals++;
}

__attribute__((noinline, used)) static long twice(long value) {
    return 2 * value; /* twice */
}

__attribute__((noinline, used)) static int crash(volatile int *pointer) {
    return *pointer;
}

__attribute__((noinline)) static void post(const entry *item, long spare) {
    long doubled = twice(item->amount.cents); /* post */
    total += doubled;                         /* add */
    posted++;                                 /* count */
    (void)spare;
}

static void *idle(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (!unused)
        pause(); /* idle */
    return NULL;
}

int main(void) {
    const int handled[] = {SIGUSR1, SIGINT, SIGTRAP};
    for (size_t i = 0; i < sizeof handled / sizeof *handled; i++)
        sigaction(handled[i], &(struct sigaction){.sa_handler = count_signal}, NULL);
    pthread_t other;
    pthread_create(&other, NULL, idle, NULL);
    table[2499] = 7;
    puts("ready");
    fflush(stdout);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (long number = 0; poll(&input, 1, 2) <= 0; number++) {
        entry item = {number, {21, 5}, "rent"};
        post(&item, input.revents); /* call */
    }
    printf("{\"balanced\": %s, \"signals\": %d, \"bonus\": %d}\n",
           total == 42 * posted && table[2499] ? "true" : "false", (int)signals, bonus);
    return 0;
}

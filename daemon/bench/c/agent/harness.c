/* Times run() of a C file; ../../internal.h describes the arguments and reports. It is compiled
 * with the user's compiler and flags, which may ask for C89. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define COMPILER "Clang", __clang_major__, __clang_minor__, __clang_patchlevel__
#else
#define COMPILER "GCC", __GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__
#endif

enum {
    ANSWER_SIZE = 20,
    LINE_SIZE = 64
};
enum {
    FOLDER = 1,
    PATH,
    METRIC,
    MODE,
    WARMUP,
    ITERATIONS,
    PROFILED,
    WORD_COUNT
};

void wick_timed_call(void);
int __wrap_main(int count, char **words);

static const char *folder;
static pid_t pid;

static int open_channel(const char *name, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return open(path, flags | O_CLOEXEC);
}

static void send_text(const char *name, const char *text) {
    int channel;
    if (getpid() != pid) /* a child of the benchmark has returned from run() */
        _exit(0);
    channel = open_channel(name, O_WRONLY | O_APPEND | O_NONBLOCK);
    if (channel < 0 || write(channel, text, strlen(text)) != (ssize_t)strlen(text)) {
        perror("cannot report to Wick");
        exit(1);
    }
    close(channel);
}

static void tell(const char *kind, long long number) {
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "%s %lld\n", kind, number);
    send_text("reports", line);
}

static long long wait_for_answer(void) {
    char digits[ANSWER_SIZE + 1] = "";
    int answers;
    send_text("bell", ".");
    answers = open_channel("answers", O_RDONLY);
    if (answers < 0 || TEMP_FAILURE_RETRY(read(answers, digits, ANSWER_SIZE)) <= 0)
        exit(1);
    close(answers);
    return strtoll(digits, NULL, 10);
}

static long long read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static __attribute__((noinline)) long long timed(clockid_t clock) {
    long long start;
    read_clock(clock); /* brings its code back into the processor's caches */
    start = read_clock(clock);
    wick_timed_call();
    return read_clock(clock) - start;
}

static void iterate(const char *metric, const char *count) {
    clockid_t clock = strcmp(metric, "cpu-time") == 0 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
    long left = strtol(count, NULL, 10);
    for (; left > 0; left--) {
        long long value = timed(clock);
        if (strcmp(metric, "max-rss") == 0) {
            tell("read", 0);
            value = wait_for_answer();
        }
        tell("value", value);
    }
}

static void announce(const char *kind, const char *profiled) {
    tell(kind, read_clock(CLOCK_MONOTONIC));
    if (*profiled == '1')
        wait_for_answer();
}

int __wrap_main(int count, char **words) {
    char runtime[LINE_SIZE];
    if (count != WORD_COUNT)
        return 1;
    pid = getpid();
    folder = words[FOLDER];
    snprintf(runtime, sizeof runtime, "runtime %d none %s %d.%d.%d\n", (int)pid, COMPILER);
    send_text("reports", runtime);
    tell("loaded", -1);
    iterate(words[METRIC], words[WARMUP]);
    announce("warm", words[PROFILED]);
    iterate(words[METRIC], words[ITERATIONS]);
    announce("done", words[PROFILED]);
    return 0;
}

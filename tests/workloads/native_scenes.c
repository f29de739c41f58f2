/* Native programs whose profiles are known.
 *
 * Usage: native_scenes SCENE [ARGUMENT]...
 * It prints "ready", waits for a line, plays the scene, and prints its own measure as JSON.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

/* The compiler must leave a frame of this name, and make no tail call from it. */
#define FRAME static __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("")

static volatile uint64_t sink;
static double seconds = 1;

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double cpu(void) {
    return now(CLOCK_THREAD_CPUTIME_ID);
}

FRAME uint64_t churn(uint64_t state, int rounds) {
    while (rounds--)
        state = (state ^ state >> 7) * 31 + 1;
    return state;
}

FRAME void work_for(double cpu_seconds) {
    for (double end = cpu() + cpu_seconds; cpu() < end;)
        sink = churn(sink, 100000);
}

static void wait_for_line(void) {
    puts("ready");
    (void)fflush(stdout);
    for (char byte = 0; byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1;)
        continue;
}

static pthread_t start(void *(*body)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, body, argument) != 0)
        abort();
    return thread;
}

FRAME void read_zeros(double cpu_seconds) {
    static char buffer[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    for (double end = cpu() + cpu_seconds; cpu() < end;)
        sink = (uint64_t)read(zeros, buffer, sizeof buffer);
    close(zeros);
}

/* Half of its time is in system calls. */
static void kernel(void) {
    for (double end = cpu() + seconds; cpu() < end;) {
        work_for(0.0007);
        read_zeros(0.0007);
    }
}

FRAME void until_phase(double from, double to) {
    for (double phase = from; phase >= from && phase < to;) {
        sink = churn(sink, 500);
        double ms = now(CLOCK_MONOTONIC) * 1000;
        phase = ms - (double)(int64_t)ms;
    }
}

FRAME void first_quarter(void) {
    until_phase(0, 0.25);
    NO_TAIL_CALL();
}

FRAME void other_quarters(void) {
    until_phase(0.25, 1);
    NO_TAIL_CALL();
}

/* It keeps in step with a clock of exactly 1 kHz. */
static void periodic(void) {
    for (double end = cpu() + seconds; cpu() < end;) {
        for (int i = 0; i < 20; i++) {
            first_quarter();
            other_quarters();
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): depth is the point
FRAME void descend(int depth) {
    volatile char room[1000];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        work_for(seconds / 2);
    sink += room[0];
}

FRAME void far_past_the_copy(void) {
    descend(200);
    NO_TAIL_CALL();
}

FRAME void past_the_limit(void) {
    descend(5000);
    NO_TAIL_CALL();
}

static void deep(void) {
    far_past_the_copy();
    past_the_limit();
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int interruptions;

FRAME void *wait_for_lock(void *unused) {
    pthread_setname_np(pthread_self(), "locker");
    pthread_mutex_lock(&held);
    return unused;
}

FRAME void *wait_for_events(void *unused) {
    pthread_setname_np(pthread_self(), "poller");
    struct epoll_event event;
    int poller = epoll_create1(EPOLL_CLOEXEC);
    for (int ready; (ready = epoll_wait(poller, &event, 1, 3)) == 0 || errno == EINTR;)
        interruptions += ready < 0;
    return unused;
}

FRAME void *nap(void *unused) {
    pthread_setname_np(pthread_self(), "sleeper");
    interruptions += nanosleep(&(struct timespec){.tv_sec = 1000}, NULL) != 0;
    return unused;
}

FRAME void *spin(void *unused) {
    pthread_setname_np(pthread_self(), "spinner");
    work_for(1000);
    return unused;
}

static void start_waiters(void) {
    pthread_mutex_lock(&held);
    start(wait_for_lock, NULL);
    start(wait_for_events, NULL);
    start(nap, NULL);
    start(spin, NULL);
}

static void waiters(void) {
    work_for(seconds);
}

enum {
    CROWD = 500
};

static pthread_barrier_t gathered;
static pthread_t crowd_threads[CROWD];

FRAME void *take_turn(void *unused) {
    pthread_barrier_wait(&gathered);
    pthread_mutex_lock(&held);
    work_for(seconds / CROWD);
    pthread_mutex_unlock(&held);
    return unused;
}

static void start_crowd(void) {
    pthread_barrier_init(&gathered, NULL, CROWD + 1);
    for (int i = 0; i < CROWD; i++)
        crowd_threads[i] = start(take_turn, NULL);
}

static void crowd(void) {
    pthread_barrier_wait(&gathered);
    for (int i = 0; i < CROWD; i++)
        pthread_join(crowd_threads[i], NULL);
}

FRAME void *newcomer(void *unused) {
    work_for(0.01);
    return unused;
}

static void births(void) {
    for (int i = 0; i < (int)(seconds * 100); i++)
        pthread_join(start(newcomer, NULL), NULL);
}

FRAME void on_signal(int number) {
    (void)number;
    work_for(seconds); // NOLINT(bugprone-signal-handler,cert-sig30-c): it is raised, so it is safe
    NO_TAIL_CALL();
}

FRAME void handler(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    (void)raise(SIGUSR1);
    NO_TAIL_CALL();
}

static const char *library_path;

/* Runs native code for a while, and only then becomes a Python process. */
static void embed(void) {
    work_for(0.2);
    void *library = dlopen(library_path, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        abort();
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(
        "import time\n"
        "def embedded(end):\n"
        "    while time.process_time() < end: sum(range(1000))\n"
        "embedded(time.process_time() + 0.5)\n");
}

FRAME void late_library(void) {
    void *zlib = dlopen("libz.so.1", RTLD_NOW);
    if (!zlib)
        abort();
    int (*compress)(void *, unsigned long *, const void *, unsigned long) = dlsym(zlib, "compress");
    static unsigned char input[1 << 18], output[1 << 19];
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = (sink = churn(sink, 3)) >> 20 & 15;
    for (double end = cpu() + seconds; cpu() < end;)
        compress(output, &(unsigned long){sizeof output}, input, sizeof input);
}

static int questions[2], answers[2];

static void *answer(void *unused) {
    for (char byte; read(questions[0], &byte, 1) == 1 && write(answers[1], &byte, 1) == 1;)
        continue;
    return unused;
}

FRAME void after_chatter(void) {
    work_for(seconds);
    NO_TAIL_CALL();
}

/* It switches so often that Wick reopens its perf events, and then works in peace. */
static void chatter(void) {
    if (pipe(questions) != 0 || pipe(answers) != 0)
        abort();
    start(answer, NULL);
    char byte = 0;
    for (double end = cpu() + seconds; cpu() < end;) {
        if (write(questions[1], &byte, 1) != 1 || read(answers[0], &byte, 1) != 1)
            abort();
        sink = churn(sink, 10000);
    }
    after_chatter();
}

static const struct {
    const char *name;
    void (*prepare)(void), (*play)(void);
} SCENES[] = {
    {"kernel", NULL, kernel},      {"periodic", NULL, periodic},
    {"deep", NULL, deep},          {"waiters", start_waiters, waiters},
    {"crowd", start_crowd, crowd}, {"births", NULL, births},
    {"chatter", NULL, chatter},    {"handler", NULL, handler},
    {"embed", NULL, embed},        {"library", NULL, late_library},
};

int main(int count, char **arguments) {
    seconds = count > 2 ? strtod(arguments[2], NULL) : 1;
    library_path = count > 3 ? arguments[3] : NULL;
    for (size_t i = 0; count > 1 && i < sizeof SCENES / sizeof *SCENES; i++) {
        if (strcmp(arguments[1], SCENES[i].name) != 0)
            continue;
        if (SCENES[i].prepare)
            SCENES[i].prepare();
        wait_for_line();
        double start_s = now(CLOCK_PROCESS_CPUTIME_ID);
        SCENES[i].play();
        printf("{\"cpu_s\": %f, \"interruptions\": %d}\n", now(CLOCK_PROCESS_CPUTIME_ID) - start_s,
               interruptions);
        return 0;
    }
    return 2;
}

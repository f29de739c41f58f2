/* A process for agents to be loaded into: host BEHAVIOUR [CONFINEMENT].
 *
 * It prints its pid, and then keeps checking that nothing disturbs it. It prints a line for each
 * timeout that runs out and each signal that it counts. On SIGTERM it exits with 0, and on any
 * disturbance with 1. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "host.h"

enum {
    TIMEOUT_MS = 250,
    BIG_WRITE = 1 << 20
};

int host_number = 21;
int host_double(int number);
int host_double(int number) {
    return 2 * number;
}

static volatile sig_atomic_t done;
static int spare[2];

static void say(const char *line) {
    EXPECT(write(1, line, strlen(line)) > 0);
}

static void on_term(int number) {
    (void)number;
    done = 1;
    alarm(1); /* in case a wait was just about to begin */
}

static void on_counted(int number) {
    (void)number;
    say("signal\n");
}

static void handle(int number, void (*handler)(int)) {
    sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void start_thread(void *(*run)(void *)) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    EXPECT(pthread_create(&thread, NULL, run, NULL) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void timed(int (*wait)(void)) {
    double start = now_ms();
    int result = wait();
    EXPECT(done || (result == 0 && now_ms() - start >= TIMEOUT_MS));
    say("timeout\n");
}

static int in_sleep(void) {
    return nanosleep(&(struct timespec){.tv_nsec = TIMEOUT_MS * 1000000L}, NULL);
}

static int in_poll(void) {
    return poll(NULL, 0, TIMEOUT_MS);
}

static int in_select(void) {
    return select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = TIMEOUT_MS * 1000L});
}

static int epoll_for(int timeout_ms) {
    static int instance;
    instance = instance ?: epoll_create1(0);
    return epoll_wait(instance, &(struct epoll_event){0}, 1, timeout_ms);
}

static int in_epoll(void) {
    return epoll_for(TIMEOUT_MS);
}

static int in_semaphore(void) {
    sem_t never;
    struct timespec end;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += (TIMEOUT_MS + 1) * 1000000L;
    end.tv_sec += end.tv_nsec / 1000000000;
    end.tv_nsec %= 1000000000;
    return sem_timedwait(&never, &end) < 0 && errno == ETIMEDOUT ? 0 : -1;
}

static void in_endless_epoll(void) {
    epoll_for(-1);
    EXPECT(done);
}

static void in_read(void) {
    EXPECT(read(spare[0], &(char){0}, 1) < 0 && done);
}

static void in_read_with_timeout(void) {
    struct timeval timeout = {.tv_sec = 1000};
    setsockopt(spare[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    in_read();
}

static void in_mutex(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    signal(SIGTERM, SIG_DFL);
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
    EXPECT(false);
}

/* Each signal must end one wait: a wait that carried on after the handler would never print. */
static void in_sigsuspend(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, COUNTED_SIGNAL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    sigemptyset(&set);
    sigsuspend(&set);
    say("woken\n");
}

static void spin_checking_state(void) {
    sigset_t before = {0}, after = {0};
    sigaddset(&before, SIGUSR2);
    sigprocmask(SIG_SETMASK, &before, NULL);
    errno = EXDEV;
    EXPECT(registers_survive_spin());
    EXPECT(errno == EXDEV);
    sigprocmask(SIG_SETMASK, NULL, &after);
    EXPECT(memcmp(&before, &after, 8) == 0);
}

static void allocate(void) {
    void *volatile blocks[16];
    for (size_t i = 0; i < 16; i++)
        blocks[i] = calloc(1, 1100 + i * 100);
    for (size_t i = 0; i < 16; i++)
        free(blocks[i]);
    for (volatile int i = 0; i < 200; i++) /* a few per cent of its time is its own */
        continue;
}

static void spin_briefly(int unused) {
    for (volatile int i = unused; i < 20000; i++)
        continue;
}

static void *keep_allocating(void *unused) {
    while (!done)
        allocate();
    return unused;
}

static int visit_library(struct dl_phdr_info *library, size_t size, void *unused) {
    spin_briefly(0);
    return !library && !size && unused;
}

static int wait_in_library(struct dl_phdr_info *library, size_t size, void *unused) {
    in_read();
    return library || size || unused;
}

static void in_linker(void) {
    dl_iterate_phdr(wait_in_library, NULL);
}

static void *keep_linking(void *unused) {
    while (!done) {
        void *library = dlopen("libresolv.so.2", RTLD_NOW);
        if (library)
            dlclose(library);
        dl_iterate_phdr(visit_library, NULL);
    }
    return unused;
}

static int count_sockets(void) {
    int count = 0;
    struct stat file;
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        count += fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode);
    return count;
}

static void *keep_forking(void *unused) {
    while (!done) {
        int status = 0;
        pid_t child = fork();
        if (child == 0)
            _exit(count_sockets() != 2);
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    return unused;
}

static void churn(void) {
    start_thread(keep_allocating);
    start_thread(keep_linking);
    start_thread(keep_forking);
    keep_allocating(NULL);
}

/* Much of its time outside the C library is in a handler that has interrupted calloc. */
static void allocate_under_handler(void) {
    timer_t timer;
    start_thread(keep_linking); /* a process with one thread takes no locks */
    handle(SIGUSR1, spin_briefly);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 500000}, {0, 500000}}, NULL);
    keep_allocating(NULL);
}

static void write_a_lot(void) {
    static char bytes[BIG_WRITE];
    if (fork() == 0) {
        close(spare[1]);
        while (read(spare[0], bytes, sizeof bytes) > 0)
            continue;
        _exit(0);
    }
    while (!done)
        EXPECT(write(spare[1], bytes, sizeof bytes) == sizeof bytes || done);
}

/* On each signal, puts a socket of its own at every number. Nothing may use or close those. */
static void replace_descriptors(void) {
    in_sigsuspend();
    EXPECT(write(spare[1], "x", 1) == 1);
    for (int descriptor = spare[1] + 1; descriptor < 1024; descriptor++)
        dup2(spare[0], descriptor);
    say("replaced\n");
    while (!done)
        in_sigsuspend();
    char bytes[2];
    EXPECT(count_sockets() == 1024 - spare[0]);
    EXPECT(recv(spare[0], bytes, 2, MSG_DONTWAIT) == 1);
    EXPECT(recv(spare[1], bytes, 2, MSG_DONTWAIT) < 0);
    EXPECT(write(spare[1], "x", 1) == 1);
}

static void announce_child(void) {
    die_with_parent();
    printf("%d\n", getpid());
    fflush(stdout);
}

static void fork_on_signal(void) {
    in_sigsuspend();
    if (!done && fork() == 0) {
        EXPECT(count_sockets() == 2);
        announce_child();
    }
}

/* This runs no fork handlers. */
static void clone_on_signal(void) {
    in_sigsuspend();
    if (!done && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
        announce_child();
}

static void set_user_on_signal(void) {
    in_sigsuspend();
    EXPECT(setuid(getuid()) == 0);
    say("set\n");
}

static void end_thread_on_signal(void) {
    in_sigsuspend();
    pthread_exit(NULL);
}

static const struct {
    const char *name;
    void (*run)(void);
    int (*wait)(void);
} BEHAVIOURS[] = {
    {"sleep", .wait = in_sleep},
    {"poll", .wait = in_poll},
    {"select", .wait = in_select},
    {"epoll", .wait = in_epoll},
    {"semaphore", .wait = in_semaphore},
    {"endless-epoll", .run = in_endless_epoll},
    {"read", .run = in_read},
    {"read-with-timeout", .run = in_read_with_timeout},
    {"in-linker", .run = in_linker},
    {"mutex", .run = in_mutex},
    {"sigsuspend", .run = in_sigsuspend},
    {"spin", .run = spin_checking_state},
    {"allocate", .run = allocate},
    {"churn", .run = churn},
    {"handler", .run = allocate_under_handler},
    {"write", .run = write_a_lot},
    {"replace", .run = replace_descriptors},
    {"fork", .run = fork_on_signal},
    {"clone", .run = clone_on_signal},
    {"setuid", .run = set_user_on_signal},
    {"end-thread", .run = end_thread_on_signal},
};

int main(int count, char **words) {
    size_t chosen = 0;
    while (strcmp(BEHAVIOURS[chosen].name, words[1]) != 0)
        EXPECT(++chosen < sizeof BEHAVIOURS / sizeof *BEHAVIOURS);
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, spare) == 0);
    handle(SIGTERM, on_term);
    handle(SIGALRM, on_term);
    handle(COUNTED_SIGNAL, on_counted);
    printf("%d\n", confine(count > 2 ? words[2] : ""));
    fflush(stdout);
    while (!done)
        BEHAVIOURS[chosen].wait ? timed(BEHAVIOURS[chosen].wait) : BEHAVIOURS[chosen].run();
    _exit(0);
}

/* From the borrowed thread to wk_agent_main, and what a fork does to that.
 *
 * The first entry only starts a thread that registers the fork handlers: the borrowed thread might
 * be inside fork, holding the lock that this needs. Later entries open the channel on the borrowed
 * thread, where a single-threaded job cannot be closing descriptors at the same moment. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "runtime.h"

#pragma weak pthread_create
#pragma weak pthread_detach
#pragma weak pthread_atfork
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) WK_AGENT_WEAK;
void *__libc_dlopen_mode(const char *name, int mode) WK_AGENT_WEAK;
void *__libc_dlsym(void *library, const char *name) WK_AGENT_WEAK;

#define LONGEST_FORK_DELAY_NS INT64_C(250000000)

#define GET(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define SET(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)

static wk_agent_control *control;
static uint64_t expected_key;
static __typeof__(pthread_create) *create_thread;
static __typeof__(pthread_detach) *detach_thread;
static bool prepared;
static int forks_under_way;
static bool changing_channel, delaying_forks;

/* A fork waits while the descriptor and our note of it disagree. */
static bool hold_forks(void) {
    SET(changing_channel, true);
    if (GET(forks_under_way) > 0)
        SET(changing_channel, false);
    return GET(changing_channel);
}

void wk_agent_delay_forks(bool delay) {
    SET(delaying_forks, delay);
    while (delay && GET(forks_under_way) > 0) {
        SET(delaying_forks, false);
        SYSCALL(sched_yield, 0);
        SET(delaying_forks, true);
    }
}

static void before_fork(void) {
    __atomic_add_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    while (GET(changing_channel))
        SYSCALL(sched_yield, 0);
    for (int64_t limit_ns = wk_agent_now_ns() + LONGEST_FORK_DELAY_NS;
         GET(delaying_forks) && wk_agent_now_ns() < limit_ns;)
        SYSCALL(sched_yield, 0);
}

static void after_fork_in_parent(void) {
    __atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
}

static void forget_parent(void) {
    wk_channel_close();
    changing_channel = delaying_forks = false;
    control->offered = 0;
    control->state = WK_AGENT_IDLE;
    wk_agent_forked();
}

static void after_fork_in_child(void) {
    forget_parent();
    control->owner = 0;
    control->entered = 0;
    SET(forks_under_way, 0);
}

static void become_agent_thread(void) {
    /* The C library leaves out its own signals, without which the job's setuid would hang. */
    sigset_t all;
    sigfillset(&all);
    SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, NULL, 8);
    SYSCALL(prctl, PR_SET_NAME, WK_AGENT_THREAD_NAME);
    detach_thread(pthread_self());
}

static void *prepare(void *unused) {
    become_agent_thread();
    wk_channel_prepare();
    int failure = __register_atfork
                      ? __register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, 0)
                      : pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    SET(prepared, !failure);
    SET(control->state, WK_AGENT_IDLE);
    return unused;
}

static void greet_and_run(void) {
    wk_agent_greeting greeting;
    if (!wk_agent_receive(&greeting, sizeof greeting) || greeting.key != expected_key)
        return;
    size_t size = greeting.configuration_size;
    uint64_t answer = ~greeting.key;
    void *configuration = wk_agent_map(size + 1);
    if (configuration && wk_agent_receive(configuration, size) &&
        wk_agent_send(&answer, sizeof answer))
        wk_agent_main(configuration, size);
    wk_agent_unmap(configuration, size + 1);
}

static void *serve(void *unused) {
    become_agent_thread();
    greet_and_run();
    SET(control->state, WK_AGENT_PASSING);
    wk_channel_hang_up();
    wk_channel_close();
    SET(control->state, WK_AGENT_IDLE);
    return unused;
}

static bool find_thread_functions(void) {
    if (create_thread && detach_thread)
        return true;
    create_thread = pthread_create;
    detach_thread = pthread_detach;
    if (!create_thread && __libc_dlopen_mode && __libc_dlsym) {
        /* glibc before 2.34 without libpthread. There is no other thread to hold a lock. */
        void *library = __libc_dlopen_mode("libpthread.so.0", RTLD_NOW | RTLD_NODELETE);
        create_thread = library ? __libc_dlsym(library, "pthread_create") : NULL;
        detach_thread = library ? __libc_dlsym(library, "pthread_detach") : NULL;
    }
    return create_thread && detach_thread;
}

static long start_thread(void *(*run)(void *), wk_agent_state state) {
    pthread_t thread;
    SET(control->state, state);
    int failure = create_thread(&thread, NULL, run, NULL);
    if (failure) {
        wk_channel_close();
        SET(control->state, WK_AGENT_IDLE);
    }
    return -failure;
}

static long start(uint64_t key, uint64_t rendezvous) {
    if (GET(control->state) != WK_AGENT_IDLE)
        return -EBUSY;
    if (!find_thread_functions() || (!__register_atfork && !pthread_atfork))
        return -ELIBACC;
    if (!GET(prepared))
        return start_thread(prepare, WK_AGENT_PASSING) ?: -EBUSY;
    if (!hold_forks())
        return -EBUSY;
    long result = wk_channel_open(control, rendezvous);
    SET(changing_channel, false);
    expected_key = key;
    return result ?: start_thread(serve, WK_AGENT_SERVING);
}

long wk_agent_enter(wk_agent_control *shared, int32_t pid, uint64_t key, uint64_t rendezvous) {
    if (shared->owner != pid && GET(forks_under_way) > 0) /* a child, still inside fork */
        return -EBUSY;
    int jobs_errno = errno;
    control = shared;
    if (control->owner && control->owner != pid) /* a fork that ran no handlers */
        forget_parent();
    SET(control->owner, pid);
    long result = start(key, rendezvous);
    errno = jobs_errno;
    return result;
}

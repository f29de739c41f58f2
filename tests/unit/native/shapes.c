/* Comes to rest under the shape of stack that its argument names. */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#include "rest.h"

struct point {
    int x, y;
};

static inline __attribute__((always_inline)) void inlined(unsigned depth) {
    if (depth)
        rest(); /* in inlined */
    AFTERWARDS();
}

SEPARATE static long inner(const struct point *where, char *const *names,
                           int (*order)(const void *, size_t), double (*rows)[3], ...) {
    inlined(1); /* in inner */
    return where->x + !names + !order + !rows;
}

SEPARATE static void outer(void) {
    struct point where = {1, 2};
    volatile long result = inner(&where, NULL, NULL, NULL);
    (void)result;
}

SEPARATE static void recurse(int depth) { // NOLINT(misc-no-recursion)
    volatile char padding[200];
    padding[0] = 0;
    if (depth)
        recurse(depth - 1);
    else
        rest();
    padding[1] = padding[0];
}

SEPARATE static void deep(void) {
    recurse(999);
    AFTERWARDS();
}

static void handler(int number) {
    (void)number;
    rest(); // NOLINT(bugprone-signal-handler,cert-sig30-c): only raise() sends it
    AFTERWARDS();
}

SEPARATE static void signalled(int flags) {
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
    AFTERWARDS();
}

static void *in_thread(void *unused) {
    outer();
    return unused;
}

SEPARATE static void growing(size_t size) {
    char *room = alloca(size);
    __asm__ volatile("" : : "r"(room) : "memory");
    rest();
    AFTERWARDS();
}

SEPARATE static void realigned(size_t size) {
    _Alignas(64) char aligned[64];
    char *room = alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(room) : "memory");
    rest();
    AFTERWARDS();
}

SEPARATE static void litter(int depth) { // NOLINT(misc-no-recursion)
    if (depth)
        litter(depth - 1);
    AFTERWARDS();
}

SEPARATE static void many(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
    rest();
    __asm__ volatile("" : : "r"(a + b + c + d + e + f + g + h + i));
}

/* Its variables are never written, so they hold the frames of an earlier call. */
SEPARATE static void roomy(void) {
    char room[10000];
    __asm__ volatile("" : : "r"(room) : "memory");
    many(1, 2, 3, 4, 5, 6, 7, 8, 9);
    rest();
    AFTERWARDS();
}

SEPARATE static void generated(void) {
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    ((void (*)(void (*)(void)))page)(outer);
    AFTERWARDS();
}

SEPARATE static void coroutine(void) {
    static char stack[1 << 16];
    static ucontext_t back, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &back;
    makecontext(&there, outer, 0);
    swapcontext(&back, &there);
}

SEPARATE static void plugins(char **paths) {
    for (rest(); *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        ((void (*)(void (*)(void)))dlsym(library, "enter"))(rest);
        dlclose(library);
    }
}

static int compare(const void *a, const void *b) {
    return strcmp(a, b);
}

/* Through PLTs, lazy binding, the vDSO, and callbacks. */
SEPARATE static void busy(void) {
    for (rest();;) {
        char words[4][8] = {"d", "b", "c", "a"};
        qsort(words, 4, sizeof *words, compare);
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
        char text[32];
        snprintf(text, sizeof text, "%s %f", words[0], 1.5);
    }
}

int main(int count, char **words) {
    const char *shape = count > 1 ? words[1] : "";
    pthread_t thread;
    if (!strcmp(shape, "deep"))
        deep();
    else if (!strcmp(shape, "signal") || !strcmp(shape, "altstack"))
        signalled(shape[0] == 'a' ? SA_ONSTACK : 0);
    else if (!strcmp(shape, "thread") && !pthread_create(&thread, NULL, in_thread, NULL))
        pthread_join(thread, NULL);
    else if (!strcmp(shape, "alloca"))
        growing((size_t)count * 500);
    else if (!strcmp(shape, "realigned"))
        realigned((size_t)count * 500);
    else if (!strcmp(shape, "littered"))
        litter(2000), roomy();
    else if (!strcmp(shape, "generated"))
        generated();
    else if (!strcmp(shape, "coroutine"))
        coroutine();
    else if (!strcmp(shape, "plugins"))
        plugins(words + 2);
    else if (!strcmp(shape, "busy"))
        busy();
    else
        outer();
    AFTERWARDS();
    return 0;
}

/* A library whose one private function is named by the build. */
#ifndef NAME
#define NAME hidden
#endif

void enter(void (*callback)(void));

__attribute__((noinline)) static void NAME(void (*callback)(void)) {
    callback();
    __asm__ volatile("");
}

void enter(void (*callback)(void)) {
    NAME(callback);
    __asm__ volatile("");
}

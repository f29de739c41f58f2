/* Spins in a library, in the kernel and in code that it has made, and then unloads the library.
 *
 * It prints "ready", goes on after a line of input, and ends with its input.
 */
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static unsigned char data[1 << 20];

__attribute__((noinline)) int in_kernel(void) {
    struct timespec now;
    for (int i = 0; i < 2000; i++)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return poll(&(struct pollfd){.events = POLLIN}, 1, 0) > 0;
}

__attribute__((noinline)) void wait_without_library(void) {
    while (getchar() != EOF)
        continue;
}

int main(void) {
    void *zlib = dlopen("libz.so.1", RTLD_NOW);
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!zlib || page == MAP_FAILED)
        return 1;
    unsigned long (*checksum)(unsigned long, const void *, size_t) = dlsym(zlib, "crc32_z");
    /* dec rdi; jnz back; ret */
    static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    void (*count_down)(long) = memcpy(page, loop, sizeof loop);
    puts("ready");
    fflush(stdout);
    while (!in_kernel()) {
        checksum(0, data, sizeof data);
        count_down(1000000);
    }
    dlclose(zlib);
    wait_without_library();
    return 0;
}

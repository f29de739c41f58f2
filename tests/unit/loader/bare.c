/* A process that needs nothing but libc, and so has no libpthread where that is separate. */
#include <stdio.h>
#include <unistd.h>

int main(void) {
    printf("%d\n", getpid());
    fflush(stdout);
    pause();
    return 1;
}

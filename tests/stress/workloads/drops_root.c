/* Leaves root as a daemon does, which makes its files in /proc root's. At the end of its input it
 * forks, and fails if the child does. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int answer = 42;

int main(void) {
    if (setgid(65534) || setuid(65534))
        return 1;
    puts("ready");
    fflush(stdout);
    getchar();
    pid_t child = fork();
    int status = answer - 42; // in both
    if (child)
        waitpid(child, &status, 0);
    return status != 0;
}

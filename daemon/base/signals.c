#include "wick/signals.h"

#include <signal.h>
#include <stddef.h>

void wk_leave_signals_to_loop(void) {
    sigset_t asynchronous;
    sigfillset(&asynchronous);
    sigdelset(&asynchronous, SIGSEGV);
    sigdelset(&asynchronous, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &asynchronous, NULL);
}

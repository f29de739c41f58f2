/* Signals that come from outside belong to the loop's thread. */
#pragma once

/* The first call of any other thread. It leaves the signals of the thread's own faults unblocked,
 * since the kernel would end the process for one that is blocked, without running its handler. */
void wk_leave_signals_to_loop(void);

/* Before 3.12: the interpreter's threads, whose hooks are written directly, since Python's own
 * setters would run the job's audit hooks. Everything needs the GIL. */
#pragma once

#include "cpython.h"

/* It grows with each new thread. */
uint64_t newest_thread_serial(void);

/* False if the list is locked. Waiting could deadlock, since its holder may be running the very
 * finaliser that fired a hook. Otherwise `serial` becomes that of the newest one visited. */
bool for_each_thread(void (*action)(py_thread_state *thread), uint64_t *serial);

/* For after a change of its profile or trace function. */
void refresh_hook_switch(py_thread_state *thread);

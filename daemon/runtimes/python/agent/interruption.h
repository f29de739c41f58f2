/* Raises TimeoutError in another thread. All of it needs the GIL. */
#pragma once

#include "cpython.h"

typedef struct {
    unsigned long id;
    py_thread_state *state;
} addressee;

addressee interruption_own_address(void);

/* The thread gets it when it next runs Python code. Repeat it until the thread withdraws. */
void interruption_send(addressee thread);

/* A thread that was sent one must call this, whether or not it came. It may release the GIL. */
void interruption_withdraw(void);

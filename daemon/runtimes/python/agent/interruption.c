/* Before 3.13, PyThreadState_SetAsyncExc raises a flag of the whole interpreter, even when it
 * withdraws an exception, and only a delivery lowers that. While it is up every thread is slower,
 * and on 3.11 a traced one spins at its next call. So the exception is put in place directly. Its
 * thread raises the flag itself, each time that it takes the GIL, which makes lowering it safe. */
#include "interruption.h"

static bool has_shared_flag(void) {
    return layout.interpreter_interrupted != PY_ABSENT;
}

/* It takes effect when some thread next takes the GIL. */
static void lower_shared_flag(void) {
    MEMBER(int, PyInterpreterState_Main(), interpreter_interrupted) = 0;
}

addressee interruption_own_address(void) {
    return (addressee){PyThread_get_thread_ident(), PyThreadState_Get()};
}

void interruption_send(addressee thread) {
    if (!has_shared_flag()) {
        PyThreadState_SetAsyncExc(thread.id, PyExc_TimeoutError);
    } else if (OBJECT_AT(thread.state, thread_interruption)) {
        lower_shared_flag(); /* the thread may have had the GIL in C code, and blocked again */
    } else {
        Py_IncRef(PyExc_TimeoutError);
        OBJECT_AT(thread.state, thread_interruption) = PyExc_TimeoutError;
    }
}

void interruption_withdraw(void) {
    if (!has_shared_flag()) {
        PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), NULL);
        return;
    }
    py_object **pending = &OBJECT_AT(PyThreadState_Get(), thread_interruption);
    if (*pending != PyExc_TimeoutError)
        return;
    *pending = NULL;
    Py_DecRef(PyExc_TimeoutError);
    lower_shared_flag();
    PyEval_RestoreThread(PyEval_SaveThread());
}

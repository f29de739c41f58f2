#include "thread_list.h"

static py_thread_state *newest_thread(void) {
    return MEMBER(py_thread_state *, PyInterpreterState_Main(), interpreter_threads);
}

uint64_t newest_thread_serial(void) {
    py_thread_state *newest = newest_thread();
    return newest ? MEMBER(uint64_t, newest, thread_serial) : 0;
}

bool for_each_thread(void (*action)(py_thread_state *thread), uint64_t *serial) {
    void *lock = MEMBER(void *, runtime_state(), runtime_thread_lock);
    if (!PyThread_acquire_lock(lock, false))
        return false;
    for (py_thread_state *thread = newest_thread(); thread;
         thread = MEMBER(py_thread_state *, thread, thread_next))
        action(thread);
    *serial = newest_thread_serial();
    PyThread_release_lock(lock);
    return true;
}

void refresh_hook_switch(py_thread_state *thread) {
    /* Python works the switch out anew when a hook returns. */
    if (MEMBER(int, thread, thread_in_hook))
        return;
    bool on = MEMBER(void *, thread, thread_profile_function) ||
              MEMBER(void *, thread, thread_trace_function);
    void *holder = layout.thread_switch_holder == PY_ABSENT
                       ? thread
                       : MEMBER(void *, thread, thread_switch_holder);
    if (layout.minor >= 11)
        MEMBER(uint8_t, holder, hook_switch) = on ? UINT8_MAX : 0;
    else
        MEMBER(int, holder, hook_switch) = on;
}

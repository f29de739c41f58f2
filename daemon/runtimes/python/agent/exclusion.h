/* What stands in for the GIL in a free-threaded build. In any other, none of this does anything. */
#pragma once

#include "cpython.h"

/* Guards the recorder and the journal. A thread that waits for it lets the world be stopped, but so
 * may its holder: nothing that the collector calls may take it. */
void recorder_lock(void);
void recorder_unlock(void);

/* Guards the list of notes. Its holder must not wait for anything. */
void notes_lock(void);
void notes_unlock(void);

/* In a forked child, where the threads that held them are gone. */
void locks_reset(void);

/* A container holds still between these, provided that nothing in between waits. */
typedef struct {
    uintptr_t words[2];
} py_critical_section;
void container_lock(py_critical_section *section, py_object *container);
void container_unlock(py_critical_section *section);

/* Keeps an element alive until the recorder is unlocked. NULL if it cannot. */
py_object *hold_element(py_object *element);

static inline py_object *held(py_object *element) {
    return layout.free_threaded && element ? hold_element(element) : element;
}

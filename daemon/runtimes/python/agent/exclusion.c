#include "exclusion.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>

/* NOLINTBEGIN(readability-identifier-naming) */
WK_AGENT_WEAK void PyMutex_Lock(uint8_t *mutex);
WK_AGENT_WEAK void PyMutex_Unlock(uint8_t *mutex);
WK_AGENT_WEAK void PyCriticalSection_Begin(py_critical_section *section, py_object *object);
WK_AGENT_WEAK void PyCriticalSection_End(py_critical_section *section);
/* NOLINTEND(readability-identifier-naming) */

enum {
    ELEMENTS_IN_BLOCK = 30
};

typedef struct element_block {
    struct element_block *next;
    size_t count;
    py_object *elements[ELEMENTS_IN_BLOCK];
} element_block;

static uint8_t recorder_mutex;
static atomic_flag notes_busy = ATOMIC_FLAG_INIT;
static element_block *held_elements;

void recorder_lock(void) {
    if (layout.free_threaded)
        PyMutex_Lock(&recorder_mutex);
}

/* The references go last, since one may be an object's only one by now, and run its finalizer. */
void recorder_unlock(void) {
    if (!layout.free_threaded)
        return;
    element_block *block = held_elements;
    held_elements = NULL;
    PyMutex_Unlock(&recorder_mutex);
    while (block) {
        element_block *next = block->next;
        for (size_t i = 0; i < block->count; i++)
            Py_DecRef(block->elements[i]);
        free(block);
        block = next;
    }
}

py_object *hold_element(py_object *element) {
    if (!held_elements || held_elements->count == ELEMENTS_IN_BLOCK) {
        element_block *block = malloc(sizeof *block);
        if (!block)
            return NULL;
        block->next = held_elements;
        block->count = 0;
        held_elements = block;
    }
    Py_IncRef(element);
    return held_elements->elements[held_elements->count++] = element;
}

void notes_lock(void) {
    while (layout.free_threaded && atomic_flag_test_and_set(&notes_busy))
        wk_agent_syscall(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
}

void notes_unlock(void) {
    atomic_flag_clear(&notes_busy);
}

void locks_reset(void) {
    recorder_mutex = 0;
    held_elements = NULL;
    notes_unlock();
}

void container_lock(py_critical_section *section, py_object *container) {
    if (layout.free_threaded)
        PyCriticalSection_Begin(section, container);
}

void container_unlock(py_critical_section *section) {
    if (layout.free_threaded)
        PyCriticalSection_End(section);
}

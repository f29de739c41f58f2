#include "call_counts.h"

#include <stdatomic.h>

#include "exclusion.h"
#include "hooks.h"

enum {
    SLOT_BITS = 18,
    SLOT_COUNT = 1 << SLOT_BITS,
    MOST_CODES = SLOT_COUNT / 4 * 3,
};

typedef struct {
    py_object *code;
    unsigned long long count;
} slot;

/* Under the recorder's lock. */
static slot *slots;
static size_t code_count;

static _Atomic bool has_missed;

static slot *slot_for(py_object *code) {
    slots = slots ?: wk_agent_map(SLOT_COUNT * sizeof *slots);
    if (!slots)
        return NULL;
    size_t at = (uintptr_t)code * 0x9E3779B97F4A7C15ULL >> (64 - SLOT_BITS);
    while (slots[at].code && slots[at].code != code)
        at = (at + 1) % SLOT_COUNT;
    if (!slots[at].code) {
        if (code_count == MOST_CODES)
            return NULL;
        code_count++;
        Py_IncRef(code);
        slots[at].code = code;
    }
    return &slots[at];
}

void call_counts_add(py_object *code) {
    recorder_lock();
    slot *found = slot_for(code);
    if (found)
        found->count++;
    else
        has_missed = true;
    recorder_unlock();
}

void call_counts_note_missed(void) {
    has_missed = true;
}

bool call_counts_drain(py_object *receiver) {
    recorder_lock();
    slot *taken = slots;
    slots = NULL;
    code_count = 0;
    bool missed = atomic_exchange(&has_missed, false);
    recorder_unlock();
    for (size_t at = 0; taken && at < SLOT_COUNT; at++) {
        if (!taken[at].code)
            continue;
        OWNED py_object *arguments = Py_BuildValue("(NK)", taken[at].code, taken[at].count);
        OWNED py_object *result = arguments ? PyObject_Call(receiver, arguments, NULL) : NULL;
        missed |= !result;
        PyErr_Clear();
    }
    if (taken)
        wk_agent_unmap(taken, SLOT_COUNT * sizeof *taken);
    return missed;
}

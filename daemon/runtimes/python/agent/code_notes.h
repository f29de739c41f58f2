/* What the agent remembers about a code object. A weak reference frees the note with the object.
 * co_extra would not do: using it makes Python call other tools' free functions for that object.
 * Notes outlast a session, and need the GIL or the locks that stand in for it. */
#pragma once

#include "cpython.h"
#include "messages.h"

typedef struct {
    uint32_t local; /* where its value is once the function has started */
    uint16_t type_count;
    bool in_cell;
    bool variadic;
} parameter_note;

typedef struct code_note {
    py_object *code;
    uint32_t generation; /* of the options under which `function` was decided */
    uint32_t function;   /* its id in the journal, or 0 if it is left out */
    uint32_t call_row;
    uint32_t flags;
    uint32_t starts, exits; /* seen since its types last changed or its hooks came back */
    uint16_t type_counts[-PY_SLOT_CALL];
    bool silenced;        /* sys.monitoring has been told to disable some of its events */
    char *qualified_name; /* before 3.11, once found */
    py_object *watcher;   /* the weak reference */
    struct code_note *next, **link, *next_by_code, *next_by_watcher;
    uint32_t parameter_count;
    parameter_note parameters[];
} code_note;

extern code_note *code_notes;

/* False with an exception set. */
bool code_notes_prepare(void);

/* Makes it on first use. NULL for the interpreter's own glue code, or without memory. */
code_note *note_of(py_object *code);

enum {
    RECENT_NOTE_BITS = 11
};

extern OWN code_note *recent_notes[1 << RECENT_NOTE_BITS];

/* Quick, but NULL unless note_of has lately given it. `code` may be any object. */
static inline code_note *recent_note_of(py_object *code) {
    code_note *note = recent_notes[hash_bits((uintptr_t)code, RECENT_NOTE_BITS)];
    return note && note->code == code ? note : NULL;
}

uint32_t code_unit_count(py_object *code);

#include "code_notes.h"

#include <stdlib.h>

#include "exclusion.h"
#include "interpreter.h"

code_note *code_notes;
code_note *recent_notes[1 << RECENT_NOTE_BITS];

enum {
    BUCKET_BITS = 14
};

static code_note *by_code[1 << BUCKET_BITS], *by_watcher[1 << BUCKET_BITS];
static py_object *death_callback;

static code_note **bucket_of(code_note **buckets, const py_object *key) {
    return &buckets[hash_bits((uintptr_t)key, BUCKET_BITS)];
}

static py_object *on_death(py_object *self __attribute__((unused)), py_object *watcher) {
    notes_lock();
    code_note **place = bucket_of(by_watcher, watcher);
    while (*place && (*place)->watcher != watcher)
        place = &(*place)->next_by_watcher;
    code_note *note = *place;
    if (note) {
        *place = note->next_by_watcher;
        for (place = bucket_of(by_code, note->code); *place != note;)
            place = &(*place)->next_by_code;
        *place = note->next_by_code;
        recent_notes[hash_bits((uintptr_t)note->code, RECENT_NOTE_BITS)] = NULL;
        *note->link = note->next;
        if (note->next)
            note->next->link = note->link;
    }
    notes_unlock();
    if (note) {
        free(note->qualified_name);
        free(note);
        Py_DecRef(watcher);
    }
    Py_IncRef(none());
    return none();
}

bool code_notes_prepare(void) {
    static py_method method = {"wick_code_died", on_death, METHOD_ONE_ARGUMENT, NULL};
    if (!death_callback)
        death_callback = PyCFunction_NewEx(&method, NULL, NULL);
    return death_callback != NULL;
}

uint32_t code_unit_count(py_object *code) {
    return (uint32_t)(layout.code_bytes == PY_ABSENT ? length_of(code)
                                                     : length_of(OBJECT_AT(code, code_bytes)) / 2);
}

/* From 3.11 a captured argument is wrapped where it lies. Before, it moves to a cell elsewhere. */
static void find_cells(code_note *note) {
    py_object *code = note->code;
    if (layout.code_local_kinds != PY_ABSENT) {
        const uint8_t *kinds = &MEMBER(uint8_t, OBJECT_AT(code, code_local_kinds), bytes_data);
        for (uint32_t i = 0; i < note->parameter_count; i++)
            note->parameters[i].in_cell = kinds[i] & layout.local_kind_cell;
        return;
    }
    const ptrdiff_t *arguments = MEMBER(const ptrdiff_t *, code, code_cell_arguments);
    for (ptrdiff_t cell = 0; arguments && cell < length_of(OBJECT_AT(code, code_cell_names));
         cell++) {
        if (arguments[cell] < 0 || arguments[cell] >= note->parameter_count)
            continue;
        parameter_note *parameter = &note->parameters[arguments[cell]];
        parameter->in_cell = true;
        parameter->local = (uint32_t)(MEMBER(int, code, code_first_cell) + cell);
    }
}

static __attribute__((noinline)) code_note *make_note(py_object *code) {
    /* Such code may lie in read-only memory. */
    if (layout.code_first_traceable != PY_ABSENT &&
        MEMBER(uint32_t, code, code_first_traceable) >= code_unit_count(code))
        return NULL;
    uint32_t flags = MEMBER(uint32_t, code, code_flags);
    uint32_t named = MEMBER(uint32_t, code, code_positional_count) +
                     MEMBER(uint32_t, code, code_keyword_only_count);
    uint32_t count = named + !!(flags & PY_CODE_VARIADIC) + !!(flags & PY_CODE_VARIADIC_KEYWORD);
    code_note *note = calloc(1, sizeof *note + count * sizeof(parameter_note));
    bool collector_was_on = collector_suspend();
    py_object *watcher = note ? PyWeakref_NewRef(code, death_callback) : NULL;
    collector_resume(collector_was_on);
    if (!watcher) {
        PyErr_Clear();
        free(note);
        return NULL;
    }
    notes_lock();
    *note = (code_note){.flags = flags,
                        .code = code,
                        .watcher = watcher,
                        .next_by_code = *bucket_of(by_code, code),
                        .next_by_watcher = *bucket_of(by_watcher, watcher),
                        .next = code_notes,
                        .link = &code_notes,
                        .parameter_count = count};
    if (code_notes)
        code_notes->link = &note->next;
    code_notes = *bucket_of(by_code, code) = *bucket_of(by_watcher, watcher) = note;
    notes_unlock();
    for (uint32_t i = 0; i < count; i++)
        note->parameters[i] = (parameter_note){.local = i, .variadic = i >= named};
    find_cells(note);
    return note;
}

code_note *note_of(py_object *code) {
    notes_lock();
    code_note *note = *bucket_of(by_code, code);
    while (note && note->code != code)
        note = note->next_by_code;
    notes_unlock();
    note = note ?: make_note(code);
    /* Without a GIL, another thread could free a note between its being found there and checked. */
    if (!layout.free_threaded)
        recent_notes[hash_bits((uintptr_t)code, RECENT_NOTE_BITS)] = note;
    return note;
}

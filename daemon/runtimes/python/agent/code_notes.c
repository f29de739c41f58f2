#include "code_notes.h"

#include <stdlib.h>

code_note *code_notes;
code_note *recent_notes[1 << RECENT_NOTE_BITS];
static ptrdiff_t slot = -1;
static int (*get_extra)(py_object *code, ptrdiff_t index, void **extra);
static int (*set_extra)(py_object *code, ptrdiff_t index, void *extra);

static void free_note(void *extra) {
    code_note *note = extra;
    if (!note)
        return;
    recent_notes[hash_bits((uintptr_t)note->code, RECENT_NOTE_BITS)] = NULL;
    *note->link = note->next;
    if (note->next)
        note->next->link = note->link;
    free(note->qualified_name);
    free(note);
}

bool code_notes_prepare(void) {
    bool renamed = layout.minor >= 12;
    get_extra = renamed ? PyUnstable_Code_GetExtra : _PyCode_GetExtra;
    set_extra = renamed ? PyUnstable_Code_SetExtra : _PyCode_SetExtra;
    ptrdiff_t (*request)(void (*)(void *)) =
        renamed ? PyUnstable_Eval_RequestCodeExtraIndex : _PyEval_RequestCodeExtraIndex;
    if (slot < 0 && get_extra && set_extra && request)
        slot = request(free_note);
    return slot >= 0;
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
    if (!note || set_extra(code, slot, note) != 0) {
        PyErr_Clear();
        free(note);
        return NULL;
    }
    *note = (code_note){.flags = flags,
                        .code = code,
                        .next = code_notes,
                        .link = &code_notes,
                        .parameter_count = count};
    if (code_notes)
        code_notes->link = &note->next;
    code_notes = note;
    for (uint32_t i = 0; i < count; i++)
        note->parameters[i] = (parameter_note){.local = i, .variadic = i >= named};
    find_cells(note);
    return note;
}

code_note *note_of(py_object *code) {
    void *note = NULL;
    get_extra(code, slot, &note);
    return recent_notes[hash_bits((uintptr_t)code, RECENT_NOTE_BITS)] = note ?: make_note(code);
}

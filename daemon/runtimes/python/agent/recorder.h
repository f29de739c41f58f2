/* Turns what the hooks see into rows of the journal. Everything here needs the GIL, never lets go
 * of it, and leaves no exception behind. */
#pragma once

#include "code_notes.h"

/* The hooks check this first. Any thread may clear it, with or without the GIL. */
extern OWN _Atomic bool recording;
extern OWN uint32_t recorder_generation;

/* Decides anew which functions are wanted. False with an exception set, or without a free slot in
 * co_extra. */
bool recorder_configure(const py_request *request, const char *packages);

/* The note of the code that a frame runs, or NULL. It is wanted if its `function` is set. */
code_note *recorder_note(py_frame *frame);

/* The same where that takes no work, and otherwise NULL. */
static inline code_note *recorder_recent_note(py_object *code) {
    code_note *note = recent_note_of(code);
    return note && note->generation == recorder_generation ? note : NULL;
}

/* These are for wanted functions. A type that is new to its slot resets `starts` and `exits`. */
void record_call(code_note *note, py_frame *frame);
void record_return(code_note *note, py_object *value);
void record_raise(code_note *note);

/* For any suspension. Those that await are left out. */
void record_suspension(code_note *note, py_object *value);

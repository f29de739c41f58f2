/* Which native frames say nothing that the Python frames do not. */
#pragma once

#include "interpreter.h"
#include "wick/runtime.h"

/* Where the interpreter's machine code is. */
typedef struct {
    bool searched;
    uint32_t module_id;            /* 0 if it was not found */
    uint64_t loop_start, loop_end; /* the evaluation loop, as the module's file states it */
    uint64_t loop_frame_size;      /* 0 until a frame of it has been seen */
} py_machine_code;

void py_find_machine_code(py_machine_code *code, const py_interpreter *python,
                          wk_address_space *space);

bool py_is_in_interpreter(const py_machine_code *code, const wk_native_frame *frame);

/* True for a frame of the evaluation loop, which stands for one or more Python frames. */
bool py_is_loop(py_machine_code *code, const wk_native_frame *frame);

/* For the interpreter's own frames under the last Python one: true but for built-in modules and
 * the libraries that are linked in with them. */
bool py_hides_core(const char *name);

/* For other frames above the first Python one: true for what starts a process or a thread. */
bool py_hides_start(const char *name);

/* What the parts of the task tracker share. */
#pragma once

#include "../interning.h"

typedef enum {
    PY_KIND_OTHER = 1,
    PY_KIND_C_TASK,
    PY_KIND_PYTHON_TASK,
    PY_KIND_GREENLET,
    PY_KIND_COROUTINE, /* or an asynchronous generator */
    PY_KIND_GENERATOR,
    PY_KIND_WRAPPER, /* an awaitable whose first member is the real one */
    PY_KIND_FRAME,
} py_kind;

/* Objects are told apart by their classes' C names, so that no library needs symbols. */
typedef struct {
    py_walker *walker;
    py_interner *interner;
    wk_stack_table *table;
    GHashTable *kinds; /* by the address of a class */
    uint64_t coroutine_key, name_key, waiter_key, greenlet_name_key;
    uint32_t task_size;      /* of asyncio's C class; 0 until it has been seen */
    uint32_t top_frame_word; /* in a greenlet's private part; 0 until one has been seen parked */
} py_task_reader;

py_kind py_kind_of_type(py_task_reader *self, uint64_t type);

typedef enum {
    PY_TASK_GONE,
    PY_TASK_BUSY, /* it is running, or moved while it was read */
    PY_TASK_PARKED,
} py_task_status;

typedef struct {
    uint64_t root;     /* the address of its outermost frame; 0 if unknown */
    uint32_t function; /* that frame's, in the stack table; 0 if unknown */
    uint32_t stack;    /* if parked */
    wk_state state;
    bool has_default_name;
    char *name; /* for the caller to free; may be NULL */
} py_task_view;

/* Reads an asyncio task or a greenlet. It overwrites the walker's path. */
py_task_status py_read_task(py_task_reader *self, uint64_t address, py_task_view *view);

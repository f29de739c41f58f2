/* Where CPython is in a process, and how that version lays out its structures. */
#pragma once

#include <string.h>
#include <sys/types.h>

#include "layouts.generated.h"
#include "wick/error.h"

typedef struct {
    pid_t pid;
    py_layout layout;
    char version[48]; /* "CPython 3.13.1" */
    uint64_t runtime; /* _PyRuntime */
    uint64_t main;    /* the main PyInterpreterState */
    uint64_t gil;
    uint64_t code_type, function_type, cell_type;
} py_interpreter;

/* Returns false without an error if the process has no CPython. */
bool py_locate(pid_t pid, const GArray *mappings, py_interpreter *python, GError **error);

/* Members of a structure that has been copied. */
static inline uint64_t py_word(const uint8_t *copy, int32_t offset) {
    uint64_t word;
    memcpy(&word, copy + offset, sizeof word);
    return word;
}

static inline int32_t py_int(const uint8_t *copy, int32_t offset) {
    int32_t value;
    memcpy(&value, copy + offset, sizeof value);
    return value;
}

/* A word of the target's memory, or 0 if it cannot be read. */
uint64_t py_read_word(const py_interpreter *python, uint64_t address);

/* Reads Python objects from outside. They change while they are read, so every function checks
 * types and bounds, and answers 0 or NULL for what does not check out. */
#pragma once

#include "interpreter.h"

/* Bits of tp_flags that have been the same since Python 3.0. */
enum {
    PY_FLAG_HEAP_TYPE = 1 << 9,
    PY_FLAG_INT = 1 << 24,
    PY_FLAG_TUPLE = 1 << 26,
    PY_FLAG_BYTES = 1 << 27,
    PY_FLAG_STRING = 1 << 28,
    PY_FLAG_DICT = 1 << 29,
};
#define PY_FLAG_TYPE (UINT32_C(1) << 31)

uint64_t py_type_of(const py_interpreter *python, uint64_t object);

/* Whether the object's type has one of these flags. */
bool py_is(const py_interpreter *python, uint64_t object, uint32_t flags);

/* Whether a type's C name, such as "function", is this one, of under 32 bytes. */
bool py_type_is_named(const py_interpreter *python, uint64_t type, const char *name);

/* Where an object keeps its content, with the terminating NUL. */
typedef struct {
    uint64_t address, size;
} py_extent;

/* UTF-8, for the caller to free, and cut at 16,384 characters. `extent` may be NULL. */
char *py_read_string(const py_interpreter *python, uint64_t object, py_extent *extent);
GBytes *py_read_bytes(const py_interpreter *python, uint64_t object, py_extent *extent);

/* The value of a non-negative int below 2^60. */
uint64_t py_read_unsigned(const py_interpreter *python, uint64_t object);

/* A GArray of uint64_t, which is empty for anything but a tuple. */
GArray *py_read_tuple(const py_interpreter *python, uint64_t object);

typedef struct {
    uint64_t key, value;
    uint64_t hash; /* 0 where the table does not keep it */
} py_item;

/* These return a GArray of py_item, empty on failure: of a dict, and of an object's __dict__. */
GArray *py_read_dict(const py_interpreter *python, uint64_t object);
GArray *py_read_attributes(const py_interpreter *python, uint64_t object);

/* The items among a dict's first `entries`, which removed ones count towards. */
GArray *py_read_dict_start(const py_interpreter *python, uint64_t object, uint64_t entries);

/* The value whose key is this ASCII string. `*known_key` remembers the key's address from one call
 * to the next, which spares reading every key. */
uint64_t py_find_item(const py_interpreter *python, const GArray *items, const char *key,
                      uint64_t *known_key);

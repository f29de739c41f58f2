/* Checked access to the rows of one member of an untrusted JSON batch.
 *
 * The first fault is kept, and after it every read gives a harmless value. So a caller reads all
 * the fields of a row, and looks at `fault` once before it uses them.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "wick/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef enum {
    WK_ROWS_SINGLE,  /* one object */
    WK_ROWS_OBJECTS, /* an array of objects */
    WK_ROWS_COLUMNS, /* an object of equally long arrays */
} wk_rows_shape;

typedef struct {
    const char *member; /* for messages */
    const json_t *value;
    wk_rows_shape shape;
    size_t count, row;
    GError **fault; /* never NULL */
} wk_rows;

/* `columns` ends with NULL, and is given for WK_ROWS_COLUMNS only. A NULL value has no rows. */
wk_rows wk_rows_open(const char *member, const json_t *value, wk_rows_shape shape,
                     const char *const *columns, GError **fault);

/* `for (; wk_rows_remain(&rows); rows.row++)` visits the rows up to the first fault. */
static inline bool wk_rows_remain(const wk_rows *rows) {
    return !*rows->fault && rows->row < rows->count;
}

bool wk_rows_has(const wk_rows *rows, const char *field);
const char *wk_rows_string(wk_rows *rows, const char *field);
int64_t wk_rows_int(wk_rows *rows, const char *field, int64_t least, int64_t most);

/* A number from 0 to below `count`. */
uint32_t wk_rows_id(wk_rows *rows, const char *field, size_t count);

/* Keeps "member.field[row] CAUSE" as the fault, unless there is one. */
G_GNUC_PRINTF(3, 4) void wk_rows_fail(wk_rows *rows, const char *field, const char *cause, ...);

/* The functions that a reply had to leave out, and why. */
#pragma once

#include <glib.h>

#include "wick/json_writer.h"

GArray *wk_omissions_new(void);

/* `name` and `file` must outlive the list. */
void wk_omit(GArray *omissions, const char *name, const char *file, int64_t line,
             const char *reason);

/* Writes the member `omitted`, unless there are none. */
void wk_write_omissions(wk_json *json, const GArray *omissions);

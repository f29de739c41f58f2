/* schemas/protocol.json, which is built into the program. */
#pragma once

#include <jansson.h>

#include "wick/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct wk_schema wk_schema;

wk_schema *wk_schema_new(void);
void wk_schema_free(wk_schema *schema);

const char *wk_schema_text(void);

/* Such as "1.3". */
const char *wk_schema_version(const wk_schema *schema);

/* For a method such as "Wick.attach". Only one that the schema opens to viewers is false. */
bool wk_schema_needs_control(const wk_schema *schema, const char *method);

/* Checks a method's parameters, which may be NULL. Members that the schema lacks are ignored, as
 * clients written for other back ends expect. */
bool wk_schema_check(const wk_schema *schema, const char *method, const json_t *params,
                     GError **error);

/* The symbols that libwebsockets' plugin needs and gives, which imports.awk writes out. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    void (*address)(void);
} plugin_import;

/* Ends with a NULL name. Weak imports are left out. */
extern const plugin_import plugin_imports[];

/* Of its lws_plugin_header_t, from where it is loaded. */
extern const size_t plugin_header_offset;

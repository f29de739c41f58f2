/* The table by which Go's runtime walks and names its own stacks, from Go 1.18 on. Stripping leaves
 * it in. It never changes, so any thread may read it. */
#pragma once

#include "module.h"

/* NULL if the module has none. */
nt_go_table *nt_go_table_new(wk_module *module);
void nt_go_table_free(nt_go_table *table);

typedef struct {
    uint64_t start, end;
    const char *name;
    bool is_outermost;
    bool writes_sp;  /* in a way that its frame size does not tell */
    uint64_t record; /* an offset in the table */
} nt_go_function;

bool nt_go_find(const nt_go_table *table, uint64_t address, nt_go_function *function);

/* Without the return address; negative if unknown. */
int32_t nt_go_frame_size(const nt_go_table *table, const nt_go_function *function,
                         uint64_t address);

typedef struct {
    const char *name, *file;
    uint32_t line, definition_line;
    bool is_standard; /* from Go's own library */
} nt_go_frame;

/* Innermost first, ending with `function` itself. Returns their number, at least 1. */
size_t nt_go_frames(const nt_go_table *table, const nt_go_function *function, uint64_t address,
                    nt_go_frame *frames, size_t capacity);

/* What the stack table and the recording need of sites. */
#pragma once

#include "wick/profile.h"
#include "wick/sites.h"

typedef struct wk_sites wk_sites;

wk_sites *wk_sites_new(void);
void wk_sites_free(wk_sites *sites);

/* NULL unless the table keeps them. */
wk_sites *wk_sites_of(const wk_stack_table *table);

/* The plain `stack` has been interned on top of `parent`, which may be located. */
void wk_sites_note_call(wk_stack_table *table, uint32_t parent, uint32_t stack);

/* Its stack may be located. */
void wk_sites_add_sample(wk_stack_table *table, const wk_sample *sample, uint32_t process);

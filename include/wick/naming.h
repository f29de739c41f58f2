/* Builds stacks from native addresses without waiting for their names.
 *
 * A stack whose names are all known is an id in the recording's table. Any other gets a provisional
 * id, and its samples wait here, each thread's in their order. The recording's thread owns this.
 */
#pragma once

#include "wick/modules.h"
#include "wick/recording.h"

typedef struct wk_naming wk_naming;

wk_naming *wk_naming_new(wk_recording *recording);

/* Samples that still wait go to the recording first, so it can take some seconds. */
void wk_naming_free(wk_naming *naming);

/* Which of the functions that are sampled from now on get their declared types in the recording. */
typedef enum {
    WK_DECLARE_NONE,
    WK_DECLARE_OWN,
    WK_DECLARE_ALL,
} wk_declaring;

void wk_naming_declare_types(wk_naming *naming, wk_declaring wanted);

/* True for a function to leave out. `name` is NULL for one that has no symbol. */
typedef bool wk_function_filter(const char *name);

/* Each extends a stack, which may be provisional. `hides` may be NULL. */
uint32_t wk_naming_push_code(wk_naming *naming, uint32_t parent, wk_code_address code,
                             wk_function_filter *hides);
uint32_t wk_naming_push_site(wk_naming *naming, uint32_t parent, uint32_t frame, uint32_t line,
                             uint32_t unit, uint64_t address); /* see sites.h */
uint32_t wk_naming_push_marker(wk_naming *naming, uint32_t parent, const char *name);

/* In place of wk_recording_add_sample, for every sample of a thread that may have such stacks. */
void wk_naming_add_sample(wk_naming *naming, const wk_sample *sample);

/* Hands the recording the samples that are named by now, or have waited for too long. */
void wk_naming_release(wk_naming *naming);

/* The same for all of them. It blocks for as long as one may wait. */
void wk_naming_finish(wk_naming *naming);

/* When the sample that has waited longest was added; INT64_MAX if none waits. */
int64_t wk_naming_oldest_ns(const wk_naming *naming);

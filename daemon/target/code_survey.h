/* What the sampling thread tells of the functions whose code is wanted. */
#pragma once

#include "wick/sites.h"

typedef struct {
    wk_body body;
    wk_unit_survey *unit;
    wk_frame_time time; /* of the frame, in all its units */
} wk_surveyed_body;

/* Passes from thread to thread. */
typedef struct {
    wk_frame frame; /* the one that is wanted, unless there is a glob; its strings are owned */
    char *glob;
    wk_stack_table *table; /* the sampler's, once it has been filled */
    GArray *bodies;        /* wk_surveyed_body */
    /* If the frame has no bodies: its row, or NULL if it has none of that either. */
    const wk_frame *found;
} wk_code_survey;

wk_code_survey *wk_code_survey_of_frame(const wk_frame *frame);
wk_code_survey *wk_code_survey_of_glob(const char *glob);
void wk_code_survey_free(wk_code_survey *survey);

/* These two are for the sampling thread. */
void wk_code_survey_fill(wk_code_survey *survey, wk_stack_table *table);

/* The bodies from number `*seen` on that match and must be copied, or NULL. It advances `*seen`. */
wk_code_survey *wk_code_survey_news(wk_stack_table *table, const char *glob, uint32_t *seen);

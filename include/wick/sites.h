/* How the weight of samples reaches single instructions.
 *
 * A unit is some code that a runtime can describe, such as a code object or a library, and a site
 * is an instruction in one. A *located* stack id stands for a stack and for the site that its last
 * frame is at. It serves wherever a stack id does, in wk_stack_at and as a parent too, but it is no
 * index, and two of one stack may differ. The recording adds a sample's weight to the site, and
 * keeps the plain id. So sites have the very weights of the flame tree, and never reach a batch.
 *
 * Memory grows with the instructions that are sampled, and is bounded. Past the bounds an id stays
 * plain, and its weight counts as that of an unknown instruction. The table's thread owns all this.
 */
#pragma once

#include "wick/code.h"

/* Only the sampler's table has sites. In any other, units are 0 and stacks stay plain. */
void wk_stack_table_keep_sites(wk_stack_table *table);

typedef struct {
    uint64_t address;
    uint32_t frame; /* as a request's `frame_id`; inlined code has a site for each of its frames */
    wk_code_heat heat;
} wk_site;

typedef struct {
    const wk_frame *frame;
    uint32_t frame_id;
    const wk_site *sites; /* all of the unit's, in no order; an address may come more than once */
    size_t site_count;
} wk_code_request;

/* Neither function has a session. Both run on a worker thread, and may block. Their errors
 * end the same sentence as `absence`. */
typedef struct wk_code_operations {
    const char *language; /* that of its frames; NULL for every other */
    const char *absence;  /* ends "the code of X is not available, because ", if X has no sites */

    /* Copies from the process all that `describe` needs, and fails if the code is no longer there.
     * It is called for a view, and for a function whose view is kept: at once, and then ever more
     * rarely. The last copy is used. NULL if the origin itself serves, however late. */
    GBytes *(*copy)(GBytes *origin, GError **error);
    bool never_changes; /* so the first copy is the only one that is kept */

    /* Adds views of the frame to a GPtrArray of wk_code, usually one, with the heat of the sites.
     * NULL for a runtime that has no units. */
    bool (*describe)(GBytes *copy, const wk_code_request *request, GPtrArray *views,
                     GError **error);

    /* If origins hold files open: how many units may have one. The coldest lose theirs. */
    uint32_t most_origins;
} wk_code_operations;

/* Returns a unit's id, or 0 if there is no room. Equal `key`s mean equal code, and share their
 * heat, even between processes. `origin` tells `copy` where the code is, as by a pid and an
 * address. This takes the reference, and keeps the last few that differ. It may be NULL, to look a
 * unit up: then the result is 0 unless it has an origin. */
uint32_t wk_intern_unit(wk_stack_table *table, const wk_code_operations *operations, uint64_t key,
                        GBytes *origin);

const wk_code_operations *wk_unit_operations(const wk_stack_table *table, uint32_t unit);

/* The located id of a stack whose last frame is at `address` in a unit: one hash lookup. For a
 * frame that is making a call, the time under that call goes to the site if the id is then used as
 * the parent. With unit 0 it is the plain id. */
uint32_t wk_locate_stack(wk_stack_table *table, uint32_t stack, uint32_t unit, uint64_t address);

/* The same, where the last `frames` frames of the stack are inlined into the first of them. While
 * the instruction runs, that is `self` time at the site of each. */
uint32_t wk_locate_frames(wk_stack_table *table, uint32_t stack, uint32_t frames, uint32_t unit,
                          uint64_t address);

uint32_t wk_plain_stack(const wk_stack_table *table, uint32_t stack);

/* A frame and a unit in which it has a site. They are numbered from 0 as they are first seen. */
typedef struct {
    uint32_t frame, unit;
} wk_body;

uint32_t wk_body_count(const wk_stack_table *table);
wk_body wk_body_at(const wk_stack_table *table, uint32_t id);

/* What is known of a unit at one moment. It is reference-counted, and any thread may read it. */
typedef struct {
    const wk_code_operations *operations;
    GPtrArray *origins; /* GBytes, oldest first */
    GArray *sites;      /* wk_site */
    uint32_t process;   /* the last that was sampled in it, or UINT32_MAX */
} wk_unit_survey;

wk_unit_survey *wk_survey_unit(const wk_stack_table *table, uint32_t unit);
wk_unit_survey *wk_unit_survey_ref(wk_unit_survey *survey);
void wk_unit_survey_unref(wk_unit_survey *survey);

void wk_add_weight(wk_code_weight *sum, wk_code_weight more);

/* A sample counts once for a frame, at the innermost of its calls. */
typedef struct {
    wk_code_weight total;
    /* Its `callees` is the weight under calls that the stacks do not tell apart, such as two of one
     * function on one line. */
    wk_code_heat without_site;
    uint32_t process; /* the last that was sampled in it */
} wk_frame_time;

wk_frame_time wk_time_of_frame(const wk_stack_table *table, uint32_t frame);

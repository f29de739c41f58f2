/* What is known while a view is built from a file. */
#pragma once

#include "turbo.h"

/* A node of the view, as other rows refer to it. */
typedef struct {
    uint32_t key, place;
} turbo_link;

typedef struct turbo_places turbo_places;

/* Adds the file's sources to the view. */
turbo_places *turbo_places_new(const turbo_file *file, wk_code *code);
void turbo_places_free(turbo_places *places);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(turbo_places, turbo_places_free)

/* 0 if the file lacks that source. */
uint32_t turbo_place(const turbo_places *places, turbo_position position);

/* A node of the last graph, from which instructions were selected. */
typedef struct {
    const turbo_node *node;
    turbo_link link;
} turbo_final_node;

typedef struct turbo_machine turbo_machine;

/* Adds the instructions to the view. `nodes` has turbo_final_node. */
turbo_machine *turbo_machine_new(const turbo_file *file, wk_code *code, const turbo_places *places,
                                 const GArray *nodes);
void turbo_machine_free(turbo_machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(turbo_machine, turbo_machine_free)

turbo_link turbo_step(turbo_machine *machine, int32_t step);

/* Finds the nodes of steps where V8 does not name them. `nodes` must outlive it. */
typedef struct turbo_matcher turbo_matcher;
turbo_matcher *turbo_matcher_new(const turbo_file *file, const GArray *nodes);
void turbo_matcher_free(turbo_matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(turbo_matcher, turbo_matcher_free)

/* Ask once for each step of a block, in order. It has a place and no key if no node fits. */
turbo_link turbo_match(turbo_matcher *matcher, int32_t step_id, int32_t script_offset);

/* As frames have them. The caller frees the file's. */
const char *turbo_function_name(const turbo_source *source);
char *turbo_file_name(const turbo_source *source);

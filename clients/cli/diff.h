/* The forms in which `wick diff` gives its result. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "wick/diff.h"

typedef struct {
    const char *old_name, *new_name;
    const wk_profile *old, *new;
    const wk_diff *diff;
} cli_comparison;

/* To stdout. */
void cli_diff_text(const cli_comparison *compared);
void cli_diff_json(const cli_comparison *compared);

void cli_diff_markdown(const cli_comparison *compared, FILE *out);

/* To stderr, a line for each function that is at fault, or one that says that none is. */
void cli_diff_say_verdict(const cli_comparison *compared);

static inline bool cli_diff_has_gate(const wk_diff *diff) {
    return isfinite(diff->options.threshold);
}

static inline const char *cli_diff_function_name(const wk_frame *frame, const wk_profile *new) {
    if (frame == wk_frame_at(new->table, WK_ROOT_FRAME))
        return "(no stack)";
    return *frame->name ? frame->name : "(anonymous)";
}

/* The two forms of `wick report`, on stdout. schemas/report.schema.json defines the second. */
#pragma once

#include "wick/summary.h"

void cli_report_text(const wk_profile *profile, const wk_summary *summary);
void cli_report_json(const wk_profile *profile, const wk_summary *summary);

static inline const char *cli_function_name(const wk_profile *profile, uint32_t frame) {
    return frame == WK_ROOT_FRAME ? "(no stack)" : wk_frame_at(profile->table, frame)->name;
}

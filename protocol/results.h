/* Profiles in the shapes of the Wick domain's results. Each function writes members of the open
 * object, and suits any thread. */
#pragma once

#include "wick/dump.h"
#include "wick/format.h"
#include "wick/json_writer.h"

/* "processes" and "threads". */
void wk_result_threads(wk_json *json, const wk_profile *profile);

/* "clock" and "nodes", for one thread id or WK_ALL_THREADS. */
void wk_result_flame_tree(wk_json *json, const wk_profile *profile, uint32_t thread,
                          wk_clock clock);

/* "threads", from a profile that wk_dump made. */
void wk_result_stacks(wk_json *json, const wk_stack_dump *dump);

/* "data" and "extension". */
void wk_result_file(wk_json *json, const wk_profile *profile, const wk_format *format,
                    const wk_write_options *options);

#include <string.h>

#include "diff.h"
#include "wick/clock.h"
#include "wick/json_writer.h"

static void write_number(wk_json *json, const char *key, double value) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.6g", value);
    wk_json_raw(json, key, text, strlen(text));
}

static void write_time(wk_json *json, const char *key, int64_t ns) {
    wk_json_int(json, key, (ns + WK_MICROSECOND / 2) / WK_MICROSECOND);
}

static void write_side(wk_json *json, const char *key, const char *path, const wk_profile *profile,
                       const int64_t *ns_by_measure) {
    g_autofree char *valid_path = g_utf8_make_valid(path, -1);
    wk_json_begin_object(json, key);
    wk_json_string(json, "file", valid_path);
    wk_json_string(json, "unit", profile->untimed ? "samples" : "microseconds");
    for (int measure = 0; measure < WK_MEASURE_COUNT; measure++)
        write_time(json, wk_measure_name(measure), ns_by_measure[measure]);
    wk_json_end_object(json);
}

static void write_change(wk_json *json, const char *key, const wk_change *change) {
    wk_json_begin_object(json, key);
    write_time(json, "old", change->old_ns);
    write_time(json, "new", change->new_ns);
    write_number(json, "oldShare", change->old_share);
    write_number(json, "newShare", change->new_share);
    write_number(json, "growth", change->growth);
    write_number(json, "noise", change->noise);
    wk_json_string(json, "verdict", wk_verdict_name(change->verdict));
    wk_json_end_object(json);
}

static void write_function(wk_json *json, const cli_comparison *compared,
                           const wk_function_change *row) {
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "name", cli_diff_function_name(row->frame, compared->new));
    wk_json_string(json, "file", row->frame->file);
    wk_json_int(json, "line", row->frame->line);
    wk_json_string(json, "measure", wk_measure_name(row->measure));
    wk_json_string(json, "verdict", wk_verdict_name(wk_telling_change(row)->verdict));
    write_change(json, "self", &row->self);
    write_change(json, "total", &row->total);
    wk_json_end_object(json);
}

void cli_diff_json(const cli_comparison *compared) {
    const wk_diff *diff = compared->diff;
    wk_json json = {.out = stdout};
    wk_json_begin_object(&json, NULL);
    wk_json_string(&json, "verdict", wk_verdict_name(diff->verdict));
    wk_json_bool(&json, "absolute", diff->options.absolute);
    if (cli_diff_has_gate(diff))
        write_number(&json, "failOver", diff->options.threshold);
    write_side(&json, "old", compared->old_name, compared->old, diff->old_ns);
    write_side(&json, "new", compared->new_name, compared->new, diff->new_ns);
    write_change(&json, "overall", &diff->overall);
    wk_json_begin_array(&json, "functions");
    for (guint i = 0; i < diff->functions->len; i++)
        write_function(&json, compared, &g_array_index(diff->functions, wk_function_change, i));
    wk_json_end_array(&json);
    wk_json_end_object(&json);
    putchar('\n');
}

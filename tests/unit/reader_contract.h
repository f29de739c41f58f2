/* What must hold of any bytes at all that are given to the readers. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "wick/code_store.h"
#include "wick/format.h"
#include "wick/summary.h"

static inline bool adds_up(const wk_breakdown *times) {
    int64_t self_us = 0;
    for (guint i = 0; i < times->functions->len; i++)
        self_us += g_array_index(times->functions, wk_function_time, i).self_us;
    return self_us == times->total_us;
}

static inline bool loads_or_refuses_its_code(const wk_profile *profile) {
    g_autoptr(GArray) views = wk_list_stored_code(profile);
    for (guint i = 0; i < views->len; i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *json =
            wk_load_stored_code(profile, &g_array_index(views, wk_stored_code, i), &error);
        if (!json == !error)
            return false;
    }
    return true;
}

/* The reader of .wick files checks ids, order and sums, so it judges the other readers. */
static inline const char *fault_of_profile(const wk_profile *profile) {
    g_autofree char *bytes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);
    wk_format_named("wick", NULL)->write(profile, &(wk_write_options){0}, out);
    fclose(out);
    g_autoptr(wk_profile) copy = wk_profile_read_bytes("copy", bytes, length, NULL);
    if (!copy)
        return "the profile is not valid as a .wick file";
    if (!loads_or_refuses_its_code(copy))
        return "a code view must give either its JSON or an error";
    g_autoptr(wk_summary) summary = wk_summarize(profile, WK_CLOCK_WALL);
    return adds_up(&summary->overall) ? NULL : "self times do not add up to the total";
}

/* NULL if the bytes give a sound profile, or one line that names the file. */
static inline const char *fault_of_reading(const void *bytes, size_t length) {
    g_autoptr(GError) error = NULL;
    g_autoptr(wk_profile) profile = wk_profile_read_bytes("input", bytes, length, &error);
    if (!profile == !error)
        return "there must be either a profile or an error";
    if (profile)
        return fault_of_profile(profile);
    bool is_clean = g_str_has_prefix(error->message, "cannot read input: ") &&
                    !strpbrk(error->message, "\n\r\x1b") &&
                    g_utf8_validate(error->message, -1, NULL);
    return is_clean ? NULL : "the error is not one clean line";
}

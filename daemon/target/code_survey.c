#include "code_survey.h"

static void clear_body(void *body) {
    wk_unit_survey_unref(((wk_surveyed_body *)body)->unit);
}

wk_code_survey *wk_code_survey_of_glob(const char *glob) {
    wk_code_survey *survey = g_new0(wk_code_survey, 1);
    survey->glob = g_strdup(glob);
    survey->bodies = g_array_new(false, false, sizeof(wk_surveyed_body));
    g_array_set_clear_func(survey->bodies, clear_body);
    return survey;
}

wk_code_survey *wk_code_survey_of_frame(const wk_frame *frame) {
    wk_code_survey *survey = wk_code_survey_of_glob(NULL);
    survey->frame = (wk_frame){g_strdup(frame->name), g_strdup(frame->file ? frame->file : ""),
                               .line = frame->line};
    return survey;
}

void wk_code_survey_free(wk_code_survey *survey) {
    g_array_unref(survey->bodies);
    g_clear_pointer(&survey->table, wk_stack_table_unref);
    g_free((char *)survey->frame.name);
    g_free((char *)survey->frame.file);
    g_free(survey->glob);
    g_free(survey);
}

static bool wants(const wk_code_survey *survey, const wk_frame *frame) {
    if (survey->glob)
        return wk_code_name_matches(survey->glob, frame->name);
    return survey->frame.name && frame->line == survey->frame.line &&
           g_str_equal(frame->name, survey->frame.name) &&
           g_str_equal(frame->file, survey->frame.file);
}

/* A runtime may locate a stack that never becomes a sample's. */
static bool was_sampled(const wk_stack_table *table, uint32_t frame) {
    wk_code_weight total = wk_time_of_frame(table, frame).total;
    return total.samples || total.cpu_ns || total.wall_ns;
}

static void add_bodies(wk_code_survey *survey, wk_stack_table *table, uint32_t first,
                       bool only_copied) {
    survey->table = wk_stack_table_ref(table);
    g_autoptr(GHashTable) units = g_hash_table_new(NULL, NULL);
    for (uint32_t id = first; id < wk_body_count(table); id++) {
        wk_body body = wk_body_at(table, id);
        bool counts = only_copied ? wk_unit_operations(table, body.unit)->copy != NULL
                                  : was_sampled(table, body.frame);
        if (!counts || !wants(survey, wk_frame_at(table, body.frame)))
            continue;
        wk_unit_survey *unit = g_hash_table_lookup(units, GUINT_TO_POINTER(body.unit));
        unit = unit ? wk_unit_survey_ref(unit) : wk_survey_unit(table, body.unit);
        g_hash_table_insert(units, GUINT_TO_POINTER(body.unit), unit);
        wk_surveyed_body row = {body, unit, wk_time_of_frame(table, body.frame)};
        g_array_append_val(survey->bodies, row);
    }
}

void wk_code_survey_fill(wk_code_survey *survey, wk_stack_table *table) {
    add_bodies(survey, table, 0, false);
    for (uint32_t id = 0; !survey->glob && !survey->bodies->len && id < wk_frame_count(table); id++)
        if (wants(survey, wk_frame_at(table, id)))
            survey->found = wk_frame_at(table, id);
}

wk_code_survey *wk_code_survey_news(wk_stack_table *table, const char *glob, uint32_t *seen) {
    if (!glob || *seen == wk_body_count(table))
        return NULL;
    wk_code_survey *survey = wk_code_survey_of_glob(glob);
    add_bodies(survey, table, *seen, true);
    *seen = wk_body_count(table);
    if (!survey->bodies->len)
        g_clear_pointer(&survey, wk_code_survey_free);
    return survey;
}

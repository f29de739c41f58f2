#include "code_viewer.h"

#include "code_keeper.h"
#include "wick/runtime.h"

enum {
    MOST_BODIES_OF_FRAME = 8,
    MOST_BODIES_OF_GLOB = 500,
    MOST_FAILURE_NOTICES = 5,
};

struct wk_code_viewer {
    uv_loop_t *loop;
    wk_recording *recording;
    const wk_feed *feed;
    wk_code_keeper *keeper;
    unsigned working;
    void (*done)(void *data);
    void *done_data;
};

typedef struct {
    const wk_surveyed_body *surveyed;
    GBytes *kept; /* or NULL */
    int64_t weight_ns;
} candidate;

typedef struct {
    uv_work_t work;
    wk_code_viewer *viewer;
    wk_code_survey *survey;
    GArray *candidates;
    GArray *views;       /* wk_engine_view, with the sampler's ids of processes */
    GPtrArray *failures; /* GError */
    wk_engine_code_callback *done;
    void *data;
} errand;

wk_code_viewer *wk_code_viewer_new(uv_loop_t *loop, wk_recording *recording, const wk_feed *feed) {
    wk_code_viewer *viewer = g_new(wk_code_viewer, 1);
    *viewer = (wk_code_viewer){loop, recording, feed, .keeper = wk_code_keeper_new(loop)};
    return viewer;
}

static void close_if_due(wk_code_viewer *viewer) {
    if (viewer->working || !viewer->done)
        return;
    wk_code_keeper_close(viewer->keeper, viewer->done, viewer->done_data);
    g_free(viewer);
}

void wk_code_viewer_close(wk_code_viewer *viewer, void (*done)(void *data), void *data) {
    viewer->done = done;
    viewer->done_data = data;
    close_if_due(viewer);
}

void wk_code_viewer_keep(wk_code_viewer *viewer, wk_code_survey *news) {
    wk_code_keeper_add(viewer->keeper, news);
    wk_code_survey_free(news);
}

static void clear_candidate(void *each) {
    g_clear_pointer(&((candidate *)each)->kept, g_bytes_unref);
}

static void clear_view(void *view) {
    g_clear_pointer(&((wk_engine_view *)view)->code, wk_code_free);
}

static int compare_candidates(const void *left, const void *right) {
    int64_t lead_ns = ((const candidate *)left)->weight_ns - ((const candidate *)right)->weight_ns;
    return (lead_ns < 0) - (lead_ns > 0);
}

/* By the time of their frames, and among the units of one frame by their own. */
static void keep_hottest(errand *self) {
    bool by_unit = !self->survey->glob;
    for (guint i = 0; i < self->candidates->len; i++) {
        candidate *each = &g_array_index(self->candidates, candidate, i);
        each->weight_ns = by_unit ? 0 : each->surveyed->time.total.wall_ns;
        const GArray *sites = each->surveyed->unit->sites;
        for (guint j = 0; by_unit && j < sites->len; j++) {
            const wk_site *site = &g_array_index(sites, wk_site, j);
            if (site->frame == each->surveyed->body.frame)
                each->weight_ns += site->heat.self.wall_ns + site->heat.callees.wall_ns;
        }
    }
    g_array_sort(self->candidates, compare_candidates);
    guint most = by_unit ? MOST_BODIES_OF_FRAME : MOST_BODIES_OF_GLOB;
    g_array_set_size(self->candidates, MIN(self->candidates->len, most));
}

static double percent_of(const wk_code_weight *part, const wk_code_weight *whole) {
    return 100 * MAX((double)part->cpu_ns / (double)MAX(whole->cpu_ns, 1),
                     (double)part->wall_ns / (double)MAX(whole->wall_ns, 1));
}

/* The time of a frame that none of its views has an instruction for. */
typedef struct {
    wk_code *first_view;
    wk_frame_time time;
} leftover;

static void add_unknown_heat(wk_code *code, const wk_frame_time *time) {
    wk_code_heat_line(code, WK_OWN_SOURCE, 0, &time->without_site);
    double own = percent_of(&time->without_site.self, &time->total);
    double called = percent_of(&time->without_site.callees, &time->total);
    if (own >= 1)
        wk_code_add_notice(code, "for %.0f%% of its time the instruction is not known", own);
    if (called >= 1)
        wk_code_add_notice(code,
                           "for %.0f%% of its time the call is not known, as when one line calls "
                           "a function twice",
                           called);
}

static bool describe(errand *self, const candidate *each, GHashTable *leftovers, GError **error) {
    const wk_unit_survey *unit = each->surveyed->unit;
    uint32_t frame = each->surveyed->body.frame;
    g_autoptr(GBytes) copy = wk_copy_unit(unit, each->kept ? NULL : error);
    if (!copy && !each->kept)
        return false;
    wk_code_request request = {wk_frame_at(self->survey->table, frame), frame,
                               (const wk_site *)unit->sites->data, unit->sites->len};
    g_autoptr(GPtrArray) codes = g_ptr_array_new();
    bool described = unit->operations->describe(copy ? copy : each->kept, &request, codes, error);
    if (codes->len && !g_hash_table_contains(leftovers, GUINT_TO_POINTER(frame)))
        g_hash_table_insert(
            leftovers, GUINT_TO_POINTER(frame),
            g_memdup2(&(leftover){codes->pdata[0], each->surveyed->time}, sizeof(leftover)));
    uint32_t process = unit->process == UINT32_MAX ? each->surveyed->time.process : unit->process;
    for (guint i = 0; i < codes->len; i++)
        g_array_append_val(self->views, ((wk_engine_view){codes->pdata[i], process}));
    return described;
}

static void fail(errand *self, wk_error_code code, const char *name, const char *reason) {
    GError *failure = NULL;
    wk_fail(&failure, code, "the code of %s is not available, because %s", name, reason);
    g_ptr_array_add(self->failures, failure);
}

static void add_body_without_view(GHashTable *leftovers, const wk_surveyed_body *row) {
    leftover *rest = g_hash_table_lookup(leftovers, GUINT_TO_POINTER(row->body.frame));
    for (guint i = 0; rest && i < row->unit->sites->len; i++) {
        const wk_site *site = &g_array_index(row->unit->sites, wk_site, i);
        if (site->frame != row->body.frame)
            continue;
        wk_add_weight(&rest->time.without_site.self, site->heat.self);
        wk_add_weight(&rest->time.without_site.callees, site->heat.callees);
    }
}

static void add_leftovers(const errand *self, GHashTable *leftovers, GHashTable *shown) {
    for (guint i = 0; i < self->survey->bodies->len; i++) {
        const wk_surveyed_body *row = &g_array_index(self->survey->bodies, wk_surveyed_body, i);
        if (!g_hash_table_contains(shown, row))
            add_body_without_view(leftovers, row);
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, leftovers);
    for (void *each; g_hash_table_iter_next(&all, NULL, &each);)
        add_unknown_heat(((leftover *)each)->first_view, &((leftover *)each)->time);
}

static void describe_all(uv_work_t *work) {
    errand *self = work->data;
    keep_hottest(self);
    g_autoptr(GHashTable) leftovers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < self->candidates->len; i++) {
        const candidate *each = &g_array_index(self->candidates, candidate, i);
        g_autoptr(GError) error = NULL;
        guint before = self->views->len;
        if (!describe(self, each, leftovers, &error))
            fail(self, (wk_error_code)error->code,
                 wk_frame_at(self->survey->table, each->surveyed->body.frame)->name,
                 error->message);
        if (self->views->len > before)
            g_hash_table_add(shown, (void *)each->surveyed);
    }
    add_leftovers(self, leftovers, shown);
}

static void tell_what_is_missing(const errand *self) {
    wk_recording *recording = self->viewer->recording;
    g_autoptr(GHashTable) messages = g_hash_table_new(g_str_hash, g_str_equal);
    guint told = 0;
    for (guint i = 0; i < self->failures->len; i++) {
        char *message = ((GError *)self->failures->pdata[i])->message;
        if (g_hash_table_size(messages) < MOST_FAILURE_NOTICES &&
            g_hash_table_add(messages, message))
            wk_recording_add_notice(recording, message);
        told += g_hash_table_contains(messages, message);
    }
    g_autofree char *more = g_strdup_printf("the code of %u more functions is not available",
                                            self->failures->len - told);
    if (told < self->failures->len)
        wk_recording_add_notice(recording, more);
    g_autofree char *cut =
        g_strdup_printf("%u functions match, and the code of the hottest %u is kept",
                        self->survey->bodies->len, self->candidates->len);
    if (self->candidates->len < self->survey->bodies->len)
        wk_recording_add_notice(recording, cut);
}

static void finish(uv_work_t *work, int status G_GNUC_UNUSED) {
    errand *self = work->data;
    wk_code_viewer *viewer = self->viewer;
    const wk_code_survey *survey = self->survey;
    for (guint i = 0; i < self->views->len; i++) {
        wk_engine_view *view = &g_array_index(self->views, wk_engine_view, i);
        view->process = wk_feed_process(viewer->feed, view->process);
    }
    bool is_answered = self->views->len || !survey->frame.name;
    if (survey->glob)
        tell_what_is_missing(self);
    else if (!is_answered)
        fail(self, survey->found ? WK_ERROR_UNSUPPORTED : WK_ERROR_NOT_FOUND, survey->frame.name,
             survey->found ? wk_code_absence(survey->found) : "no job here was sampled in it");
    self->done(is_answered ? self->views : NULL, is_answered ? NULL : self->failures->pdata[0],
               self->data);
    g_array_unref(self->views);
    g_array_unref(self->candidates);
    g_ptr_array_unref(self->failures);
    wk_code_survey_free(self->survey);
    g_free(self);
    viewer->working--;
    close_if_due(viewer);
}

void wk_code_viewer_answer(wk_code_viewer *viewer, wk_code_survey *survey,
                           wk_engine_code_callback *done, void *data) {
    errand *self = g_new(errand, 1);
    *self = (errand){.work.data = self,
                     .viewer = viewer,
                     .survey = survey,
                     .candidates = g_array_new(false, false, sizeof(candidate)),
                     .views = g_array_new(false, false, sizeof(wk_engine_view)),
                     .failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free),
                     .done = done,
                     .data = data};
    g_array_set_clear_func(self->candidates, clear_candidate);
    g_array_set_clear_func(self->views, clear_view);
    for (guint i = 0; i < survey->bodies->len; i++) {
        const wk_surveyed_body *row = &g_array_index(survey->bodies, wk_surveyed_body, i);
        candidate each = {row, .kept = wk_code_keeper_find(viewer->keeper, row->body.unit)};
        g_array_append_val(self->candidates, each);
    }
    viewer->working++;
    uv_queue_work(viewer->loop, &self->work, describe_all, finish);
}

#include "code_keeper.h"

enum {
    BEAT_MS = 25,
    LONGEST_PAUSE_MS = 1600,
    MOST_UNITS = 4096,
    MOST_BYTES = 64 << 20,
};

typedef struct {
    wk_unit_survey *unit;
    GBytes *copy;
    GBytes *fresh; /* the worker's */
    uint64_t due_ms, pause_ms;
} kept;

struct wk_code_keeper {
    uv_timer_t timer;
    uv_work_t work;
    GHashTable *by_unit;
    GPtrArray *working; /* kept; empty while the work queue has none */
    size_t bytes;
    void (*done)(void *data);
    void *done_data;
};

GBytes *wk_copy_unit(const wk_unit_survey *unit, GError **error) {
    if (!unit->origins->len)
        wk_fail(error, WK_ERROR_NOT_FOUND,
                "Wick has closed its file, to make room for those of hotter code");
    for (guint i = unit->origins->len; i-- > 0;) {
        GBytes *origin = unit->origins->pdata[i];
        GBytes *copy = unit->operations->copy ? unit->operations->copy(origin, i ? NULL : error)
                                              : g_bytes_ref(origin);
        if (copy)
            return copy;
    }
    return NULL;
}

static void free_kept(void *data) {
    kept *each = data;
    wk_unit_survey_unref(each->unit);
    g_clear_pointer(&each->copy, g_bytes_unref);
    g_free(each);
}

wk_code_keeper *wk_code_keeper_new(uv_loop_t *loop) {
    wk_code_keeper *keeper = g_new0(wk_code_keeper, 1);
    keeper->by_unit = g_hash_table_new_full(NULL, NULL, NULL, free_kept);
    keeper->working = g_ptr_array_new();
    keeper->timer.data = keeper->work.data = keeper;
    uv_timer_init(loop, &keeper->timer);
    return keeper;
}

static void free_keeper(uv_handle_t *timer) {
    wk_code_keeper *keeper = timer->data;
    g_hash_table_unref(keeper->by_unit);
    g_ptr_array_unref(keeper->working);
    keeper->done(keeper->done_data);
    g_free(keeper);
}

static void copy_all(uv_work_t *work) {
    const wk_code_keeper *keeper = work->data;
    for (guint i = 0; i < keeper->working->len; i++) {
        kept *each = keeper->working->pdata[i];
        each->fresh = wk_copy_unit(each->unit, NULL);
    }
}

static void take_fresh(wk_code_keeper *keeper, kept *each) {
    g_autoptr(GBytes) fresh = g_steal_pointer(&each->fresh);
    each->due_ms = UINT64_MAX;
    if (!fresh)
        return;
    size_t bytes =
        keeper->bytes + g_bytes_get_size(fresh) - (each->copy ? g_bytes_get_size(each->copy) : 0);
    if (bytes > MOST_BYTES)
        return;
    keeper->bytes = bytes;
    g_clear_pointer(&each->copy, g_bytes_unref);
    each->copy = g_steal_pointer(&fresh);
    if (each->unit->operations->never_changes)
        return;
    each->pause_ms = CLAMP(2 * each->pause_ms, BEAT_MS, LONGEST_PAUSE_MS);
    each->due_ms = uv_now(keeper->timer.loop) + each->pause_ms;
}

static void move_on(uv_timer_t *timer);

static void take_all(uv_work_t *work, int status G_GNUC_UNUSED) {
    wk_code_keeper *keeper = work->data;
    for (guint i = 0; i < keeper->working->len; i++)
        take_fresh(keeper, keeper->working->pdata[i]);
    g_ptr_array_set_size(keeper->working, 0);
    move_on(&keeper->timer);
}

static void move_on(uv_timer_t *timer) {
    wk_code_keeper *keeper = timer->data;
    if (keeper->working->len)
        return;
    if (keeper->done) {
        uv_close((uv_handle_t *)timer, free_keeper);
        return;
    }
    uint64_t now_ms = uv_now(timer->loop), next_ms = UINT64_MAX;
    GHashTableIter all;
    g_hash_table_iter_init(&all, keeper->by_unit);
    for (void *each; g_hash_table_iter_next(&all, NULL, &each);) {
        next_ms = MIN(next_ms, ((kept *)each)->due_ms);
        if (((kept *)each)->due_ms <= now_ms)
            g_ptr_array_add(keeper->working, each);
    }
    if (keeper->working->len)
        uv_queue_work(timer->loop, &keeper->work, copy_all, take_all);
    else if (next_ms != UINT64_MAX)
        uv_timer_start(timer, move_on, MAX(next_ms - now_ms, BEAT_MS), 0);
}

void wk_code_keeper_close(wk_code_keeper *keeper, void (*done)(void *data), void *data) {
    keeper->done = done;
    keeper->done_data = data;
    move_on(&keeper->timer);
}

void wk_code_keeper_add(wk_code_keeper *keeper, const wk_code_survey *news) {
    for (guint i = 0; i < news->bodies->len; i++) {
        const wk_surveyed_body *row = &g_array_index(news->bodies, wk_surveyed_body, i);
        void *key = GUINT_TO_POINTER(row->body.unit);
        if (g_hash_table_size(keeper->by_unit) < MOST_UNITS &&
            !g_hash_table_contains(keeper->by_unit, key))
            g_hash_table_insert(
                keeper->by_unit, key,
                g_memdup2(&(kept){.unit = wk_unit_survey_ref(row->unit)}, sizeof(kept)));
    }
    move_on(&keeper->timer);
}

GBytes *wk_code_keeper_find(const wk_code_keeper *keeper, uint32_t unit) {
    const kept *each = g_hash_table_lookup(keeper->by_unit, GUINT_TO_POINTER(unit));
    return each && each->copy ? g_bytes_ref(each->copy) : NULL;
}

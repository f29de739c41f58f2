#include "type_profile.h"

#include "domain.h"
#include "type_entries.h"

static guint hash_row(const void *key) {
    const wk_type_row *row = key;
    return (row->function * 257 + (guint)row->slot) * 31 + g_direct_hash(row->type);
}

/* A recording interns its types, so equal ones share an address. */
static gboolean rows_equal(const void *left_key, const void *right_key) {
    const wk_type_row *left = left_key, *right = right_key;
    return left->function == right->function && left->slot == right->slot &&
           left->type == right->type;
}

static void gather(const wk_batch *batch, void *data) {
    const wk_type_profile *profile = data;
    for (guint i = 0; i < batch->types->len; i++) {
        const wk_type_row *row = &g_array_index(batch->types, wk_type_row, i);
        wk_type_row *sum = g_hash_table_lookup(profile->untaken, row);
        if (sum) {
            sum->count += row->count;
            sum->sampled |= row->sampled;
        } else {
            g_hash_table_add(profile->untaken, g_memdup2(row, sizeof *row));
        }
    }
}

static void stop_gathering(wk_type_profile *profile) {
    if (profile->recording)
        wk_recording_unlisten(g_steal_pointer(&profile->recording), gather, profile);
    g_clear_pointer(&profile->untaken, g_hash_table_unref);
}

static bool has_started(const wk_type_profile *profile, const wk_call *call) {
    return profile->recording && (profile->claim.id || !call->service->options.engine);
}

/* It listens before the hooks are in, since the first types arrive ahead of the engine's answer. */
static void begin(wk_call *call) {
    wk_type_profile *profile = call->data;
    if (!has_started(profile, call)) {
        stop_gathering(profile);
        profile->recording = call->service->options.recording;
        profile->untaken = g_hash_table_new_full(hash_row, rows_equal, g_free, NULL);
        if (!call->service->options.engine) {
            g_autoptr(wk_profile) saved = wk_recording_snapshot(profile->recording);
            gather(saved, profile);
        }
        wk_recording_listen(profile->recording, gather, profile);
    }
    wk_type_claim_start(&profile->claim, call);
}

void wk_type_profile_start(wk_type_profile *profile, wk_call *call) {
    wk_call_set_data(call, profile, NULL);
    wk_call_sync(call, begin);
}

/* The recording holds what any client asked for, and each gets only its own part. */
static GArray *take_rows(const wk_type_profile *profile) {
    const wk_stack_table *table = wk_recording_table(profile->recording);
    GArray *rows = g_array_new(false, false, sizeof(wk_type_row));
    GHashTableIter each;
    g_hash_table_iter_init(&each, profile->untaken);
    for (void *row; g_hash_table_iter_next(&each, &row, NULL); g_hash_table_iter_remove(&each)) {
        const wk_function *function = wk_function_at(table, ((wk_type_row *)row)->function);
        if (wk_types_options_cover(&profile->claim.options,
                                   wk_frame_at(table, function->frame)->category, function->module))
            g_array_append_vals(rows, row, 1);
    }
    return rows;
}

static void take_synced(wk_call *call) {
    wk_reply_type_entries(call, take_rows(call->data));
}

void wk_type_profile_take(wk_type_profile *profile, wk_call *call) {
    if (!has_started(profile, call)) {
        wk_call_fail(call, WK_RPC_SERVER_ERROR,
                     "this connection has no type profile; call Profiler.startTypeProfile first");
        return;
    }
    wk_call_set_data(call, profile, NULL);
    wk_call_sync(call, take_synced);
}

void wk_type_profile_stop(wk_type_profile *profile, wk_call *call) {
    stop_gathering(profile);
    wk_type_claim_stop(&profile->claim, call);
}

void wk_type_profile_clear(wk_type_profile *profile) {
    stop_gathering(profile);
    wk_type_claim_clear(&profile->claim);
}

#include <inttypes.h>

#include "names.h"
#include "v8_rows.h"

wk_v8_profile *wk_v8_profile_new(void) {
    wk_v8_profile *profile = g_new0(wk_v8_profile, 1);
    profile->nodes = g_array_new(false, false, sizeof(node));
    profile->edges = g_array_new(false, false, sizeof(edge));
    profile->samples = g_array_new(false, false, sizeof(uint32_t));
    profile->lines = g_array_new(false, true, sizeof(uint32_t));
    profile->times = g_array_new(false, false, sizeof(int64_t));
    profile->pieces = g_array_new(false, false, sizeof(piece_row));
    return profile;
}

void wk_v8_profile_free(wk_v8_profile *profile) {
    g_array_unref(profile->nodes);
    g_array_unref(profile->edges);
    g_array_unref(profile->samples);
    g_array_unref(profile->lines);
    g_array_unref(profile->times);
    g_array_unref(profile->pieces);
    g_free(profile);
}

/* A node whose members are still coming. The old layout nests nodes, and has no "callFrame". */
typedef struct {
    uint32_t id, parent;
    char *name, *url;
    int64_t line, hits;
    GArray *children; /* ids */
    bool has_id, has_parent, in_children;
} open_node;

static void clear_open_node(void *data) {
    open_node *open = data;
    g_free(open->name);
    g_free(open->url);
    if (open->children)
        g_array_unref(open->children);
}

static uint32_t take_id(wk_cursor *json) {
    int64_t id = wk_take_integer(json);
    if (id < 0 || id > UINT32_MAX)
        return wk_import_fail(json->import, "%" PRId64 " cannot be the id of a node", id);
    return (uint32_t)id;
}

static void add_child(open_node *open, uint32_t id) {
    if (!open->children)
        open->children = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(open->children, id);
}

static void read_frame_member(open_node *open, wk_cursor *json, int first_line) {
    if (wk_at_key(json, "functionName"))
        wk_keep_text(json, &open->name);
    else if (wk_at_key(json, "url"))
        wk_keep_text(json, &open->url);
    else if (wk_at_key(json, "lineNumber"))
        open->line = wk_take_integer(json) + 1 - first_line;
}

static void read_node_member(open_node *open, wk_cursor *json) {
    if (wk_at_key(json, "id")) {
        open->id = take_id(json);
        open->has_id = wk_cursor_ok(json);
    } else if (wk_at_key(json, "parent")) {
        open->parent = take_id(json);
        open->has_parent = true;
    } else if (wk_at_key(json, "hitCount")) {
        open->hits = wk_take_integer(json);
    } else if (wk_at_key(json, "children")) {
        open->in_children = wk_enter_array(json);
    } else if (wk_at_key(json, "callFrame")) {
        for (bool is = wk_enter_object(json); is && wk_next_member(json);)
            read_frame_member(open, json, 0);
    } else {
        read_frame_member(open, json, 1);
    }
}

static void close_node(wk_v8_profile *profile, wk_import *import, open_node *open) {
    if (import->cut_off && !open->name)
        return;
    if (!open->has_id) /* in the oldest layout, where no sample refers to it */
        open->id = UINT32_MAX - profile->nodes->len;
    node row = {.id = open->id, .stack = UNRESOLVED, .hits = open->hits};
    row.frame = wk_source_frame(import, open->name, open->url, open->line, "javascript");
    g_array_append_val(profile->nodes, row);
    if (open->has_parent)
        g_array_append_vals(profile->edges, &(edge){open->parent, open->id}, 1);
    for (guint i = 0; open->children && i < open->children->len; i++) {
        edge link = {open->id, g_array_index(open->children, uint32_t, i)};
        g_array_append_val(profile->edges, link);
    }
    if (profile->nodes->len > WK_MAX_STACKS)
        wk_import_fail(import, "it has more than %d nodes, which is Wick's limit", WK_MAX_STACKS);
}

static void read_node(wk_v8_profile *profile, wk_cursor *json) {
    g_autoptr(GArray) path = g_array_new(false, true, sizeof(open_node));
    g_array_set_clear_func(path, clear_open_node);
    g_array_set_size(path, wk_enter_object(json));
    while (path->len) {
        open_node *open = &g_array_index(path, open_node, path->len - 1);
        if (open->in_children && (open->in_children = wk_next_element(json))) {
            if (wk_peek(json) != WK_TOKEN_OBJECT && wk_import_count_record(json->import))
                add_child(open, take_id(json));
            else if (wk_enter_object(json))
                g_array_set_size(path, path->len + 1);
        } else if (wk_next_member(json)) {
            read_node_member(open, json);
        } else {
            close_node(profile, json->import, open);
            if (path->len > 1)
                add_child(open - 1, open->id);
            g_array_set_size(path, path->len - 1);
        }
    }
}

static void read_samples(wk_v8_profile *profile, wk_cursor *json) {
    for (bool is = wk_enter_array(json); is && wk_next_element(json);) {
        if (wk_peek(json) == WK_TOKEN_OBJECT) /* a trace has a member of this name too */
            continue;
        uint32_t id = take_id(json);
        if (wk_import_count_record(json->import))
            g_array_append_val(profile->samples, id);
    }
}

static void read_times(wk_v8_profile *profile, wk_cursor *json) {
    profile->times_are_absolute = wk_at_key(json, "timestamps");
    g_array_set_size(profile->times, 0);
    for (bool is = wk_enter_array(json); is && wk_next_element(json);) {
        int64_t time_ns = wk_import_round(json->import, wk_take_number(json) * WK_MICROSECOND);
        if (profile->times->len <= WK_MAX_RECORDS)
            g_array_append_val(profile->times, time_ns);
    }
}

static void read_lines(wk_v8_profile *profile, wk_cursor *json) {
    for (bool is = wk_enter_array(json); is && wk_next_element(json);) {
        uint32_t line =
            wk_peek(json) == WK_TOKEN_NUMBER ? wk_line_number(wk_take_integer(json)) : 0;
        if (profile->lines->len <= WK_MAX_RECORDS)
            g_array_append_val(profile->lines, line);
    }
}

void wk_v8_read_member(wk_v8_profile *profile, wk_cursor *json) {
    wk_token_kind kind = wk_peek(json);
    if (kind == WK_TOKEN_NUMBER && wk_at_key(json, "startTime")) {
        profile->start = wk_take_number(json);
        profile->has_start = true;
    } else if (kind == WK_TOKEN_NUMBER && wk_at_key(json, "endTime")) {
        profile->end = wk_take_number(json);
        profile->has_end = true;
    } else if (kind == WK_TOKEN_OBJECT && wk_at_key(json, "head")) {
        profile->in_seconds = true;
        read_node(profile, json);
    } else if (wk_at_key(json, "nodes")) {
        for (bool is = wk_enter_array(json); is && wk_next_element(json);)
            read_node(profile, json);
    } else if (wk_at_key(json, "samples")) {
        read_samples(profile, json);
    } else if (wk_at_key(json, "timeDeltas") || wk_at_key(json, "timestamps")) {
        read_times(profile, json);
    } else if (kind == WK_TOKEN_ARRAY && wk_at_key(json, "lines")) {
        read_lines(profile, json);
    }
}

static void move_rows(GArray *to, GArray *from, guint count) {
    g_array_append_vals(to, from->data, count);
    g_array_set_size(from, 0);
}

void wk_v8_move_piece(wk_v8_profile *whole, wk_v8_profile *piece, int64_t time_ns) {
    piece_row row = {time_ns, whole->samples->len, MIN(piece->samples->len, piece->times->len)};
    g_array_append_val(whole->pieces, row);
    move_rows(whole->nodes, piece->nodes, piece->nodes->len);
    move_rows(whole->edges, piece->edges, piece->edges->len);
    move_rows(whole->samples, piece->samples, row.count);
    move_rows(whole->times, piece->times, row.count);
    g_array_set_size(piece->lines, row.count);
    move_rows(whole->lines, piece->lines, row.count);
    whole->times_are_absolute |= piece->times_are_absolute;
    if (piece->has_start && !whole->has_start) {
        whole->start = piece->start;
        whole->has_start = true;
    }
}

void wk_v8_profile_clear(wk_v8_profile *profile) {
    GArray *const arrays[] = {profile->nodes, profile->edges, profile->samples,
                              profile->lines, profile->times, profile->pieces};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_set_size(arrays[i], 0);
    profile->times_are_absolute = profile->in_seconds = false;
    profile->has_start = profile->has_end = false;
}

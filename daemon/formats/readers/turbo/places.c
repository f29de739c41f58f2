/* V8's positions, which are offsets in a script, as places of the view. */
#include "build.h"

typedef struct {
    uint32_t line, column;
} spot;

typedef struct {
    uint32_t id;
    int32_t start;
    GArray *spots; /* for each UTF-16 unit of its text, and for its end */
} source_row;

typedef struct {
    const source_row *source;
    uint32_t caller;
} inlining_row;

struct turbo_places {
    wk_code *code;
    GHashTable *sources, *inlinings; /* by V8's ids */
};

static void free_source(void *source) {
    g_array_unref(((source_row *)source)->spots);
    g_free(source);
}

static GArray *find_spots(const char *text) {
    GArray *spots = g_array_new(false, false, sizeof(spot));
    spot here = {1, 1};
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        for (int units = g_utf8_get_char(at) > 0xffff ? 2 : 1; units; units--)
            g_array_append_val(spots, here);
        here = *at == '\n' ? (spot){here.line + 1, 1}
                           : (spot){here.line, here.column + (uint32_t)(g_utf8_next_char(at) - at)};
    }
    return g_array_append_val(spots, here);
}

/* The id of a source that has been added already, as a function is that was inlined into itself. */
static uint32_t known_id(const turbo_file *file, const turbo_source *source) {
    return source->text == file->own.text && source->file == file->own.file &&
                   source->start == file->own.start
               ? WK_OWN_SOURCE
               : 0;
}

static void add_source(turbo_places *places, const turbo_file *file, const turbo_source *source) {
    if (!*source->text || g_hash_table_contains(places->sources, GINT_TO_POINTER(source->id)))
        return;
    g_autofree char *path = turbo_file_name(source);
    source_row row = {wk_code_add_excerpt(places->code, known_id(file, source),
                                          turbo_function_name(source), path, source->text,
                                          (uint32_t)MAX(source->start, 0)),
                      source->start, find_spots(source->text)};
    g_hash_table_insert(places->sources, GINT_TO_POINTER(source->id), g_memdup2(&row, sizeof row));
}

static void add_inlining(turbo_places *places, const turbo_inlining *inlining) {
    inlining_row row = {g_hash_table_lookup(places->sources, GINT_TO_POINTER(inlining->source)),
                        turbo_place(places, inlining->call)};
    if (row.source)
        g_hash_table_insert(places->inlinings, GINT_TO_POINTER(inlining->id),
                            g_memdup2(&row, sizeof row));
}

turbo_places *turbo_places_new(const turbo_file *file, wk_code *code) {
    turbo_places *places = g_new(turbo_places, 1);
    *places = (turbo_places){code, g_hash_table_new_full(NULL, NULL, NULL, free_source),
                             g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    add_source(places, file, &file->own);
    if (file->counts_bytes)
        return places;
    for (guint i = 0; i < file->sources->len; i++)
        add_source(places, file, &g_array_index(file->sources, turbo_source, i));
    add_inlining(places, &(turbo_inlining){TURBO_NONE, TURBO_NONE, TURBO_NOWHERE});
    /* V8 lists an inlining after the one that it lies in. */
    for (guint i = 0; i < file->inlinings->len; i++)
        add_inlining(places, &g_array_index(file->inlinings, turbo_inlining, i));
    return places;
}

void turbo_places_free(turbo_places *places) {
    g_hash_table_unref(places->sources);
    g_hash_table_unref(places->inlinings);
    g_free(places);
}

uint32_t turbo_place(const turbo_places *places, turbo_position position) {
    const inlining_row *row =
        g_hash_table_lookup(places->inlinings, GINT_TO_POINTER(position.inlining));
    int64_t index = row ? (int64_t)position.offset - row->source->start : -1;
    if (position.offset == TURBO_NONE || index < 0 || index >= row->source->spots->len)
        return 0;
    const spot *at = &g_array_index(row->source->spots, spot, index);
    return wk_code_add_place(places->code, &(wk_code_place){row->source->id, at->line, at->column,
                                                            .caller = row->caller});
}

const char *turbo_function_name(const turbo_source *source) {
    return *source->function ? source->function : "(anonymous)";
}

char *turbo_file_name(const turbo_source *source) {
    char *path = g_filename_from_uri(source->file, NULL, NULL);
    return path ? path : g_strdup(source->file);
}

#include "view.h"

#include <string.h>

#include "line_map.h"

#define HOT_PERCENT 0.5

typedef struct {
    lsp_view *view;
    lsp_text *old, *new;
    lsp_line_map map;
    GHashTable *headers; /* lsp_function -> its line in the new text, for those whose lines count */
    GHashTable *placed;  /* a set of lsp_function */
} placer;

static uint32_t new_line_of(const placer *self, uint32_t line) {
    return line <= self->old->line_count ? self->map.new_lines[line] : 0;
}

static void free_placed(void *data) {
    lsp_placed_function *placed = data;
    g_clear_pointer(&placed->signatures, g_array_unref);
    g_free(placed);
}

static void add_placed(const placer *self, const lsp_function *function, const wk_frame *frame,
                       uint32_t name_line) {
    lsp_placed_function *placed = g_new(lsp_placed_function, 1);
    *placed = (lsp_placed_function){function, *frame, name_line,
                                    lsp_profile_signature(self->view->profile, function)};
    if (placed->signatures)
        g_array_index(placed->signatures, wk_signature, 0).frame = &placed->frame;
    g_ptr_array_add(self->view->functions, placed);
    g_hash_table_add(self->placed, (void *)function);
}

/* A frame's line may be that of a decorator or of the first statement, which edits can move apart
 * from the name. */
static bool confirm(const placer *self, wk_frame *frame, uint32_t old_name_line,
                    uint32_t name_line) {
    const uint32_t lines[] = {new_line_of(self, frame->line),
                              frame->line + name_line - old_name_line, name_line};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        uint32_t found = 0;
        frame->line = lines[i];
        if (lsp_text_find_name(self->new, frame, &found) == WK_PLACE_CONFIRMED &&
            found == name_line)
            return true;
    }
    return false;
}

static void place_function(const placer *self, const lsp_function *function) {
    wk_frame frame = *function->frame;
    uint32_t old_line = 0;
    wk_place_verdict verdict = lsp_text_find_name(self->old, &frame, &old_line);
    uint32_t line = new_line_of(self, old_line);
    bool is_exact = self->view->match == LSP_MATCH_EXACT;
    void *key = (void *)function;
    if (verdict == WK_PLACE_CONFIRMED) {
        if (!line || !confirm(self, &frame, old_line, line))
            return;
        add_placed(self, function, &frame, line);
        if (self->view->match != LSP_MATCH_NAMES)
            g_hash_table_insert(self->headers, key, GUINT_TO_POINTER(line));
    } else if (is_exact && verdict == WK_PLACE_UNNAMED && frame.line == 1) {
        g_hash_table_insert(self->headers, key, NULL); /* the code at the top level */
    } else if (is_exact && line &&
               g_str_equal(self->old->lines[old_line - 1], self->new->lines[line - 1])) {
        g_hash_table_insert(self->headers, key, GUINT_TO_POINTER(line));
        frame.line = line;
        if (function->types)
            add_placed(self, function, &frame, line);
    }
}

/* Whether new text that is no deeper than the header, such as another function's, comes first. */
static bool is_cut_off(const placer *self, uint32_t header, uint32_t line) {
    size_t depth = strspn(self->new->lines[header - 1], " \t");
    for (uint32_t between = header + 1; between < line; between++) {
        const char *text = self->new->lines[between - 1];
        size_t indentation = strspn(text, " \t");
        if (!self->map.old_lines[between] && indentation <= depth &&
            !strchr(")]{#/", text[indentation]))
            return true;
    }
    return false;
}

static void place_line(void *number, void *data, void *context) {
    const placer *self = context;
    const lsp_line *recorded = data;
    uint32_t old_line = GPOINTER_TO_UINT(number), line = new_line_of(self, old_line);
    void *header = NULL;
    if (lsp_profile_share(self->view->profile, recorded->time.total_ns) < HOT_PERCENT || !line ||
        !g_hash_table_lookup_extended(self->headers, recorded->owner, NULL, &header))
        return;
    bool is_same = g_str_equal(self->old->digest, self->new->digest) ||
                   g_str_equal(self->old->lines[old_line - 1], self->new->lines[line - 1]);
    /* The lens has the time of a function's first line. */
    bool has_lens =
        line == GPOINTER_TO_UINT(header) && g_hash_table_contains(self->placed, recorded->owner);
    if (is_same && !has_lens && !(header && is_cut_off(self, GPOINTER_TO_UINT(header), line)))
        g_array_append_val(self->view->lines, ((lsp_placed_line){&recorded->time, line}));
}

static int compare_functions(const void *left_place, const void *right_place) {
    const lsp_placed_function *left = *(void *const *)left_place;
    const lsp_placed_function *right = *(void *const *)right_place;
    return (left->name_line > right->name_line) - (left->name_line < right->name_line);
}

static int compare_lines(const void *left_line, const void *right_line) {
    const lsp_placed_line *left = left_line, *right = right_line;
    return (left->line > right->line) - (left->line < right->line);
}

lsp_view *lsp_view_new(lsp_document *document, const lsp_profile *profile, const lsp_file *file) {
    lsp_view *view = g_new(lsp_view, 1);
    *view = (lsp_view){profile, document, lsp_document_find_original(document, profile, file),
                       g_ptr_array_new_with_free_func(free_placed),
                       g_array_new(false, false, sizeof(lsp_placed_line))};
    g_auto(lsp_line_map) map = lsp_map_lines(document->original, document->current);
    g_autoptr(GHashTable) headers = g_hash_table_new(NULL, NULL),
                          placed = g_hash_table_new(NULL, NULL);
    placer self = {view, document->original, document->current, map, headers, placed};
    for (guint i = 0; i < file->functions->len; i++)
        place_function(&self, file->functions->pdata[i]);
    g_hash_table_foreach(file->lines, place_line, &self);
    g_ptr_array_sort(view->functions, compare_functions);
    g_array_sort(view->lines, compare_lines);
    return view;
}

void lsp_view_free(lsp_view *view) {
    g_ptr_array_unref(view->functions);
    g_array_unref(view->lines);
    g_free(view);
}

/* A view's sources and places, and the parts of files that they show. */
#include <string.h>

#include "internal.h"
#include "wick/language.h"
#include "wick/text.h"

enum {
    MAX_TEXT_BYTES = 1 << 20,
    MAX_LEAD_BYTES = 120, /* a longer one is other code, as in a minified file */
};

uint32_t wk_code_add_source(wk_code *code, const char *function, const char *file, uint32_t line) {
    code_source source = {code_keep(code, function), code_keep(code, file), .line = line,
                          .first_line = MAX(line, 1), .lead = ""};
    g_autofree char *key =
        g_strdup_printf("%p %p %u", (void *)source.function, (void *)source.file, line);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(code->source_ids, key));
    if (!id) {
        id = g_array_append_val(code->sources, source)->len;
        g_hash_table_insert(code->source_ids, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    return id;
}

char *wk_code_excerpt_text(const char *text) {
    g_autoptr(GRegex) ends = g_regex_new("\r(?!\n)|\u2028|\u2029", G_REGEX_RAW, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_regex_replace_literal(ends, valid, -1, 0, "\n", 0, NULL);
}

uint32_t wk_code_add_excerpt(wk_code *code, uint32_t source, const char *function, const char *file,
                             const char *text, uint32_t offset) {
    if (!source)
        source = g_array_set_size(code->sources, code->sources->len + 1)->len;
    *CODE_ROW(code->sources, code_source, source) =
        (code_source){.function = code_keep(code, function),
                      .file = code_keep(code, file),
                      .text = code_keep(code, text),
                      .first_line = 1,
                      .is_excerpt = true,
                      .offset = offset,
                      .lead = ""};
    return source;
}

uint32_t wk_code_source_count(const wk_code *code) {
    return code->sources->len;
}

wk_frame wk_code_source(const wk_code *code, uint32_t source) {
    const code_source *row = CODE_ROW(code->sources, code_source, source);
    return (wk_frame){row->function, row->file, code->frame.language, .line = row->line};
}

const char *wk_code_source_text(const wk_code *code, uint32_t source) {
    const char *text = CODE_ROW(code->sources, code_source, source)->text;
    return text ? text : "";
}

uint32_t wk_code_add_place(wk_code *code, const wk_code_place *place) {
    if (!place->line || !place->source)
        return 0;
    g_autoptr(GBytes) key = g_bytes_new(place, sizeof *place);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(code->place_ids, key));
    if (!id) {
        id = g_array_append_vals(code->places, place, 1)->len;
        g_hash_table_insert(code->place_ids, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    return id;
}

uint32_t code_file_line(const code_source *source, uint32_t line) {
    return source->is_excerpt && source->line ? source->line + line - 1 : line;
}

typedef struct {
    uint32_t first, last; /* 0 if it has no lines */
} extent;

static void extend(extent *lines, uint32_t line) {
    if (line)
        *lines = (extent){lines->first ? MIN(lines->first, line) : line, MAX(lines->last, line)};
}

static extent *find_extents(const wk_code *code) {
    extent *extents = g_new0(extent, code->sources->len + 1);
    for (guint id = 1; id <= code->sources->len; id++)
        extend(&extents[id], CODE_ROW(code->sources, code_source, id)->line);
    for (guint id = 1; id <= code->places->len; id++) {
        const wk_code_place *place = CODE_ROW(code->places, wk_code_place, id);
        extend(&extents[place->source], place->line);
        extend(&extents[place->source], place->end_line);
    }
    for (guint id = 1; id <= code->lines->len; id++) {
        const code_line *line = CODE_ROW(code->lines, code_line, id);
        extend(&extents[line->source], line->line);
    }
    return extents;
}

/* NULL if the text has fewer. */
static const char *skip_lines(const char *text, uint32_t count) {
    for (; text && count; count--) {
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    return text;
}

static void cut_lines(wk_code *code, code_source *source, const char *file, extent lines) {
    const char *start = skip_lines(file, lines.first - 1);
    const char *last = skip_lines(start, lines.last - lines.first);
    if (!last) {
        wk_code_add_notice(code, "%s has no line %u, so it is not the text that was compiled",
                           source->file, lines.last);
        return;
    }
    size_t length = (size_t)(strchrnul(last, '\n') - start);
    if (length > MAX_TEXT_BYTES) {
        wk_code_add_notice(code, "the source of %s is larger than 1 MiB", source->function);
        return;
    }
    g_autofree char *text = g_strndup(start, length);
    source->text = code_keep(code, text);
    source->first_line = lines.first;
}

/* A runtime that strips type annotations compiles spaces in their place. */
static bool has_excerpt(const char *at, const char *excerpt) {
    for (; *excerpt && *at; excerpt = g_utf8_next_char(excerpt), at = g_utf8_next_char(at))
        if (!g_unichar_isspace(g_utf8_get_char(excerpt)) && *excerpt != ';' &&
            g_utf8_get_char(excerpt) != g_utf8_get_char(at))
            return false;
    return !*excerpt;
}

/* The start of the function's declaration. An earlier statement or string is not the view's. */
static const char *keep_lead(wk_code *code, const char *line_start, const char *end) {
    const char *start = end;
    while (start > line_start && !strchr(";{},'\"`/", start[-1]))
        start--;
    if (end - start > MAX_LEAD_BYTES)
        return "";
    g_autofree char *lead = g_strndup(start, (size_t)(end - start));
    return code_keep(code, start > line_start ? g_strchug(lead) : lead);
}

static void find_excerpt(wk_code *code, code_source *source, const char *written) {
    g_autofree char *file = wk_code_excerpt_text(written);
    const char *line_start = file;
    uint32_t line = 1;
    int64_t offset = 0;
    for (const char *at = file; *at && offset <= source->offset; at = g_utf8_next_char(at)) {
        /* The runtime may have counted a byte order mark, which `file` has lost. */
        if (offset + 1 >= source->offset && has_excerpt(at, source->text)) {
            source->lead = keep_lead(code, line_start, at);
            source->line = line;
            return;
        }
        offset += wk_utf16_units(at, g_utf8_next_char(at));
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
}

char *wk_code_read_file(const char *file, void *data, GError **error) {
    if (data)
        return wk_read_source(data, file, error);
    wk_fail(error, WK_ERROR_NOT_FOUND, "cannot read %s: the files of its process are out of reach",
            file);
    return NULL;
}

void wk_code_read_sources(wk_code *code, wk_code_file_reader *read, void *data) {
    g_autofree extent *extents = find_extents(code);
    g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint id = 1; id <= code->sources->len; id++) {
        code_source *source = CODE_ROW(code->sources, code_source, id);
        if (!*source->file || (!source->is_excerpt && (source->text || !extents[id].first)))
            continue;
        if (!g_hash_table_contains(files, source->file)) {
            g_autoptr(GError) error = NULL;
            g_autofree char *text = read(source->file, data, &error);
            g_hash_table_insert(files, (void *)source->file,
                                text ? g_utf8_make_valid(text, -1) : NULL);
            if (!text && !source->is_excerpt)
                wk_code_add_notice(code, "%s", error->message);
        }
        const char *file = g_hash_table_lookup(files, source->file);
        if (file && source->is_excerpt)
            find_excerpt(code, source, file);
        else if (file)
            cut_lines(code, source, file, extents[id]);
    }
}

static const char *token_end(const char *at) {
    if (!wk_is_word_byte(*at))
        return at + MAX(strspn(at, "+-*/%&|^<>=!?"), (size_t)(*at != '\0'));
    while (wk_is_word_byte(*at))
        at++;
    return at;
}

/* Where each line starts, and the UTF-16 offset of every STRIDE-th byte, as one line may be huge.
 */
enum {
    STRIDE = 256
};

typedef struct {
    GArray *line_starts, *offsets; /* size_t, int64_t */
} text_index;

static text_index index_text(const code_source *source) {
    text_index index = {g_array_new(false, false, sizeof(size_t)),
                        g_array_new(false, false, sizeof(int64_t))};
    const char *text = source->text;
    int64_t offset = wk_utf16_units(source->lead, strchr(source->lead, '\0'));
    size_t length = strlen(text);
    for (size_t at = 0; at <= length; at++) {
        if (!at || text[at - 1] == '\n')
            g_array_append_val(index.line_starts, at);
        if (at % STRIDE == 0)
            g_array_append_val(index.offsets, offset);
        offset += wk_utf16_units(text + at, text + at + 1);
    }
    length++;
    g_array_append_val(index.line_starts, length);
    return index;
}

/* NULL if the text has no such place. */
static const char *find_column(const code_source *source, const text_index *index, uint32_t line,
                               uint32_t column) {
    if (!column || line < source->first_line ||
        line - source->first_line >= index->line_starts->len - 1)
        return NULL;
    const size_t *start = &g_array_index(index->line_starts, size_t, line - source->first_line);
    return column <= start[1] - start[0] ? source->text + start[0] + column - 1 : NULL;
}

static int64_t offset_of(const code_source *source, const text_index *index, const char *at) {
    size_t mark = (size_t)(at - source->text) / STRIDE;
    return g_array_index(index->offsets, int64_t, mark) +
           wk_utf16_units(source->text + mark * STRIDE, at);
}

code_span *code_find_spans(const wk_code *code) {
    code_span *spans = g_new(code_span, code->places->len);
    g_autofree text_index *indexes = g_new0(text_index, code->sources->len + 1);
    for (guint i = 0; i < code->places->len; i++) {
        const wk_code_place *place = &g_array_index(code->places, wk_code_place, i);
        const code_source *source = CODE_ROW(code->sources, code_source, place->source);
        text_index *index = &indexes[place->source];
        spans[i].start = -1;
        if (!source->text)
            continue;
        if (!index->offsets)
            *index = index_text(source);
        const char *start = find_column(source, index, place->line, place->column);
        const char *end = find_column(source, index, place->end_line, place->end_column);
        /* A position just past a statement stands for its last character. */
        if (start && !end && start > source->text && (!*start || g_ascii_isspace(*start)))
            start = g_utf8_prev_char(end = start);
        if (start)
            spans[i] =
                (code_span){offset_of(source, index, start),
                            offset_of(source, index, end && end > start ? end : token_end(start))};
    }
    for (guint id = 1; id <= code->sources->len; id++) {
        g_clear_pointer(&indexes[id].line_starts, g_array_unref);
        g_clear_pointer(&indexes[id].offsets, g_array_unref);
    }
    return spans;
}

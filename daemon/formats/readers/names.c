#include "names.h"

#include <string.h>

#include "wick/language.h"

/* The first pattern that matches decides. */
typedef struct {
    const char *pattern;
    wk_category category;
    const char *language;
} rule;

static const rule PATH_RULES[] = {
    {"(^|/)(site-packages|dist-packages|node_modules|vendor|third_party|pkg/mod)/",
     WK_CATEGORY_LIBRARY, NULL},
    {"^(torch|torch_npu|torchvision)/", WK_CATEGORY_LIBRARY, NULL},
    {"^node:|^<frozen |^/rustc/|/lib(64)?/python3\\.\\d+t?/|/go(-[\\d.]+)?/src/[a-z0-9]+/",
     WK_CATEGORY_STDLIB, NULL},
    {"\\.so(\\.\\d+)*$|^\\[[\\w.]+\\]$", WK_CATEGORY_NATIVE, NULL},
};

static const rule NAME_RULES[] = {
    {"^((En|De)queue@)?(acl(nn|rt|mdl|prof|op)?[A-Z_]|[Hh]ccl[A-Z_]|hcom_|AscendCL@)\\w+$",
     WK_CATEGORY_ACCELERATOR, ""},
    {"^(aten|c10d?|autograd|torch|npu|prims?)::|^torch(_npu)?\\.|^nn\\.Module: |"
     "^Optimizer\\.\\w+#|^enumerate\\(DataLoader\\)#|^DistributedDataParallel\\.|"
     "^[A-Z]\\w*Backward\\d$|^(En|De)queue(@|$)",
     WK_CATEGORY_LIBRARY, "python"},
    {"^<built-in (function|method) ", WK_CATEGORY_OWN, "python"},
};

typedef struct {
    GRegex *paths[G_N_ELEMENTS(PATH_RULES)], *names[G_N_ELEMENTS(NAME_RULES)];
    GRegex *place_last, *place_first, *address;
} patterns;

static GRegex *compile(const char *pattern) {
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DUPNAMES, 0, NULL);
}

static void *compile_patterns(void *storage) {
    patterns *all = storage;
    for (size_t i = 0; i < G_N_ELEMENTS(PATH_RULES); i++)
        all->paths[i] = compile(PATH_RULES[i].pattern);
    for (size_t i = 0; i < G_N_ELEMENTS(NAME_RULES); i++)
        all->names[i] = compile(NAME_RULES[i].pattern);
    /* A name or a path may have brackets of its own, so those around the place must balance. */
    all->place_last = compile("^(?<name>.+?) \\((?<file>(?:[^():]++|:(?!\\d+\\)$)|\\([^()]*+\\))++)"
                              ":(?<line>\\d{1,9})\\)$");
    all->place_first = compile("^(?<file>.+?\\.py|<[^<>]++>)\\((?<line>\\d{1,9})\\): (?<name>.+)$");
    all->address = compile("^(<built-in method .* object) at 0x[[:xdigit:]]+>$");
    return all;
}

static const patterns *get_patterns(void) {
    static GOnce once = G_ONCE_INIT;
    static patterns storage;
    return g_once(&once, compile_patterns, &storage);
}

/* A longer text is taken as it is, so that no pattern takes long. */
static bool matches(const GRegex *regex, const char *text, GMatchInfo **match) {
    return strlen(text) <= 4096 && g_regex_match(regex, text, 0, match);
}

static void classify_by_file(wk_frame *frame) {
    frame->language = wk_language_of_file(frame->file) ?: frame->language;
    frame->category = WK_CATEGORY_OWN;
    for (size_t i = G_N_ELEMENTS(PATH_RULES); i-- > 0;)
        if (matches(get_patterns()->paths[i], frame->file, NULL))
            frame->category = PATH_RULES[i].category;
}

static void classify_by_name(wk_frame *frame) {
    for (size_t i = 0; i < G_N_ELEMENTS(NAME_RULES); i++) {
        if (matches(get_patterns()->names[i], frame->name, NULL)) {
            frame->category = NAME_RULES[i].category;
            frame->language = NAME_RULES[i].language;
            return;
        }
    }
}

uint32_t wk_source_frame(wk_import *import, const char *name, const char *file, int64_t line,
                         const char *language) {
    wk_frame frame = {.name = name && *name ? name : "(anonymous)"};
    g_autofree char *path = NULL;
    if (file && *file) {
        if (g_str_has_prefix(file, "file:///"))
            path = g_uri_unescape_string(file + strlen("file://"), NULL);
        frame.file = path ? path : file;
        frame.line = wk_line_number(line);
        frame.language = language;
        classify_by_file(&frame);
    } else {
        classify_by_name(&frame);
    }
    return wk_intern_frame(import->table, &frame);
}

struct wk_labels {
    wk_import *import;
    GHashTable *frames; /* label -> id + 1 */
};

wk_labels *wk_labels_new(wk_import *import) {
    wk_labels *labels = g_new(wk_labels, 1);
    *labels = (wk_labels){import, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return labels;
}

void wk_labels_free(wk_labels *labels) {
    g_hash_table_unref(labels->frames);
    g_free(labels);
}

static bool parse_place(wk_import *import, const GRegex *regex, const char *label,
                        uint32_t *frame) {
    g_autoptr(GMatchInfo) match = NULL;
    if (!matches(regex, label, &match))
        return false;
    g_autofree char *name = g_match_info_fetch_named(match, "name");
    g_autofree char *file = g_match_info_fetch_named(match, "file");
    g_autofree char *line = g_match_info_fetch_named(match, "line");
    *frame = wk_source_frame(import, name, file, g_ascii_strtoll(line, NULL, 10), NULL);
    return true;
}

static uint32_t parse_label(wk_import *import, const char *label, wk_category category) {
    const patterns *all = get_patterns();
    uint32_t id = 0;
    if (parse_place(import, all->place_first, label, &id) ||
        parse_place(import, all->place_last, label, &id))
        return id;
    /* An object's address would make one method many, and differ from run to run. */
    g_autofree char *method = matches(all->address, label, NULL)
                                  ? g_regex_replace(all->address, label, -1, 0, "\\1>", 0, NULL)
                                  : NULL;
    wk_frame frame = {.name = method   ? method
                              : *label ? label
                                       : "(anonymous)",
                      .category = category};
    classify_by_name(&frame);
    return wk_intern_frame(import->table, &frame);
}

uint32_t wk_label_frame(wk_labels *labels, const char *label, wk_category category) {
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(labels->frames, label));
    if (known)
        return known - 1;
    uint32_t frame = parse_label(labels->import, label, category);
    if (g_hash_table_size(labels->frames) < WK_MAX_FRAMES)
        g_hash_table_insert(labels->frames, g_strdup(label), GUINT_TO_POINTER(frame + 1));
    return frame;
}

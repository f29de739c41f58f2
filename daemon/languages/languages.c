/* The table of languages. */
#include "java/java.h"
#include "javascript/javascript.h"
#include "python/python.h"

enum {
    BYTE_ORDER_MARK = 0xfeff
};

const wk_language *const wk_languages[] = {&wk_python_language, &wk_java_language,
                                           &wk_javascript_language, NULL};

static const struct {
    const char *extension, *language;
} EXTENSIONS[] = {
    {".py", "python"},      {".js", "javascript"}, {".mjs", "javascript"},
    {".cjs", "javascript"}, {".ts", "javascript"}, {".tsx", "javascript"},
    {".jsx", "javascript"}, {".java", "java"},     {".go", "go"},
    {".rs", "rust"},        {".c", "c"},           {".cc", "c++"},
    {".cpp", "c++"},
};

const char *wk_language_of_file(const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(EXTENSIONS); i++)
        if (g_str_has_suffix(path, EXTENSIONS[i].extension))
            return EXTENSIONS[i].language;
    return NULL;
}

const wk_language *wk_language_named(const char *name) {
    const wk_language *const *language = wk_languages;
    while (*language && !g_str_equal((*language)->name, name))
        language++;
    return *language;
}

bool wk_names_a_file(const char *name) {
    for (const wk_language *const *language = wk_languages; *language; language++)
        if ((*language)->built_in_prefix && g_str_has_prefix(name, (*language)->built_in_prefix))
            return false;
    return name[0] != '<';
}

char *wk_read_source(wk_file_access *access, const char *path, GError **error) {
    g_autoptr(GBytes) content = wk_file_access_read(access, path, WK_MAX_SOURCE_BYTES, error);
    if (!content)
        return NULL;
    size_t size;
    const char *bytes = g_bytes_get_data(content, &size);
    g_autofree char *text = g_utf8_make_valid(size ? bytes : "", (gssize)size);
    return g_strdup(g_utf8_get_char(text) == BYTE_ORDER_MARK ? g_utf8_next_char(text) : text);
}

static void clear_insertion(void *insertion) {
    g_free(((wk_insertion *)insertion)->text);
}

GArray *wk_insertions_new(void) {
    GArray *insertions = g_array_new(false, false, sizeof(wk_insertion));
    g_array_set_clear_func(insertions, clear_insertion);
    return insertions;
}

void wk_insert(GArray *insertions, uint32_t offset, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wk_insertion insertion = {offset, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(insertions, insertion);
}

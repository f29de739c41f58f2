#include "names.h"

#include <math.h>
#include <string.h>

#include "agent/shared.h"

/* What differs from run to run: a hidden class's address, and the counters and hashes of lambdas,
 * proxies, reflection accessors and the common subclass generators. */
static const char UNSTABLE[] =
    "[+./]0x[0-9a-f]+$"
    "|(?<=\\$\\$Lambda|\\$ByteBuddy|\\$HibernateProxy|\\$MockitoMock)\\$\\w+"
    "|(?<=CGLIB)\\$\\$\\w+"
    "|(?<=^jdk/proxy|\\$Proxy|MethodAccessor|ConstructorAccessor)\\d+";

char *jvm_class_name(const char *internal) {
    static GRegex *unstable;
    if (g_once_init_enter(&unstable))
        g_once_init_leave(&unstable, g_regex_new(UNSTABLE, G_REGEX_RAW, 0, NULL));
    char *name = g_regex_replace_literal(unstable, internal, -1, 0, "", 0, NULL);
    return g_strdelimit(name ? name : g_strdup(internal), "/", '.');
}

const char *jvm_primitive_name(char letter) {
    static const char LETTERS[] = "ZBCSIJFDV";
    static const char *const NAMES[] = {"boolean", "byte",  "char",   "short", "int",
                                        "long",    "float", "double", "void",  NULL};
    const char *found = strchr(LETTERS, letter);
    return found ? NAMES[found - LETTERS] : NULL;
}

char *jvm_type_name(const char *descriptor) {
    if (!*descriptor)
        return g_strdup("null");
    size_t dimensions = strspn(descriptor, "[");
    const char *element = descriptor + dimensions, *primitive = jvm_primitive_name(*element);
    g_autofree char *internal =
        *element == 'L' ? g_strndup(element + 1, strcspn(element + 1, ";")) : NULL;
    g_autofree char *class_name = internal ? jvm_class_name(internal) : NULL;
    GString *name = g_string_new(class_name ? class_name : primitive ? primitive : "Any");
    while (dimensions-- > 0)
        g_string_append(name, "[]");
    return g_string_free(name, false);
}

char *jvm_real_text(double number, bool is_float) {
    if (!isfinite(number))
        return g_strdup(isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
    char text[G_ASCII_DTOSTR_BUF_SIZE], format[16];
    int decimals = 0;
    for (; decimals < 17; decimals++) {
        g_snprintf(format, sizeof format, "%%.%de", decimals);
        double read = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, number), NULL);
        if (is_float ? (float)read == (float)number : read == number)
            break;
    }
    char *end = strchr(text, 'e');
    int exponent = (int)g_ascii_strtoll(end + 1, NULL, 10);
    if (exponent < -3 || exponent >= 7)
        return g_strdup_printf("%.*s%sE%d", (int)(end - text), text, decimals ? "" : ".0",
                               exponent);
    g_snprintf(format, sizeof format, "%%.%df", MAX(decimals - exponent, 1));
    return g_strdup(g_ascii_formatd(text, sizeof text, format, number));
}

uint32_t jvm_intern_method(wk_stack_table *table, jvm_sources *sources, const char *class_name,
                           const char *method, const char *source, uint32_t first_line) {
    g_autofree char *shown_class = jvm_class_name(class_name);
    g_autofree char *name = g_strconcat(shown_class, ".", method, NULL);
    const char *slash = strrchr(class_name, '/');
    int folder_length = slash && *source ? (int)(slash + 1 - class_name) : 0;
    g_autofree char *file = g_strdup_printf("%.*s%s", folder_length, class_name, source);
    wk_frame frame = {name, jvm_sources_find(sources, file), "java", first_line,
                      .category =
                          jvm_is_jdk_class(class_name) ? WK_CATEGORY_STDLIB : WK_CATEGORY_OWN};
    return wk_intern_frame(table, &frame);
}

/* Only the launcher's command line is understood. Any other program's is its own business. */
char *jvm_script_name(char *const *arguments) {
    static const char *const TAKE_A_VALUE[] = {"-cp", "-classpath", "-p", "-d", NULL};
    g_autofree char *program = g_path_get_basename(arguments[0] ? arguments[0] : "");
    if (!g_str_equal(program, "java"))
        return NULL;
    for (char *const *word = arguments + 1; *word; word++) {
        if (**word != '-' && **word != '@')
            return g_path_get_basename(*word);
        bool takes_value =
            g_strv_contains(TAKE_A_VALUE, *word) ||
            (g_str_has_prefix(*word, "--") && !strchr(*word, '=') &&
             !g_str_equal(*word, "--module") && !g_str_equal(*word, "--enable-preview"));
        if (takes_value && word[1])
            word++;
    }
    return NULL;
}

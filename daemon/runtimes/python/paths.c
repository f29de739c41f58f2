#include "paths.h"

#include <stdbool.h>
#include <string.h>

#include "origin.h"

wk_category py_category_of(const char *file, int32_t minor) {
    static const wk_category CATEGORIES[] = {[PY_ORIGIN_UNKNOWN] = WK_CATEGORY_UNKNOWN,
                                             [PY_ORIGIN_OWN] = WK_CATEGORY_OWN,
                                             [PY_ORIGIN_LIBRARY] = WK_CATEGORY_LIBRARY,
                                             [PY_ORIGIN_STDLIB] = WK_CATEGORY_STDLIB};
    return CATEGORIES[py_origin_of(file, minor)];
}

/* Only a program named for Python is known to take the interpreter's own options. */
static bool is_interpreter(const char *program) {
    g_autofree char *name = g_path_get_basename(program);
    return g_regex_match_simple("^python[0-9.]*[dt]?(-dbg)?$", name, G_REGEX_RAW, 0);
}

char *py_script_name(char *const *arguments) {
    if (!arguments[0] || !is_interpreter(arguments[0]))
        return NULL;
    for (char *const *word = arguments + 1; *word; word++) {
        if (g_str_equal(*word, "-") || (g_str_equal(*word, "--") && !*++word))
            return NULL;
        if (**word != '-' || g_str_equal(word[-1], "--"))
            return g_path_get_basename(*word);
        /* Of the options, which may be run together, only these take a value. */
        const char *option = (*word)[1] == '-' ? NULL : strpbrk(*word, "cmWX");
        bool value_follows = option ? !option[1] : g_str_equal(*word, "--check-hash-based-pycs");
        if (option && *option == 'c')
            return g_strdup("-c");
        if (value_follows && !*++word)
            return NULL;
        if (option && *option == 'm')
            return g_strconcat("-m ", value_follows ? *word : option + 1, NULL);
    }
    return NULL;
}

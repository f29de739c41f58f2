#include <libiberty/demangle.h>

#include "names.h"

enum {
    LONGEST_READABLE = 120,
    LONGEST_NAME = 1024,
};

/* What compilers append to the copies and parts that they make of a function. */
static char *without_clone_suffix(const char *symbol) {
    static const char *const markers[] = {
        ".cold",       ".isra.", ".constprop.", ".part.",        ".lto_priv.",
        ".localalias", ".llvm.", ".__uniq.",    ".specialized.", ".__part.",
        ".clone.",     ".warm",  "._omp_fn.",   ".omp_outlined", ".org.",
    };
    size_t length = strlen(symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(markers); i++) {
        const char *found = strstr(symbol, markers[i]);
        if (found && found != symbol && !g_ascii_isalpha(found[strlen(markers[i])]))
            length = MIN(length, (size_t)(found - symbol));
    }
    /* A bare number tells apart equal local names. */
    size_t digits = length;
    while (digits > 0 && g_ascii_isdigit(symbol[digits - 1]))
        digits--;
    if (digits > 1 && digits < length && symbol[digits - 1] == '.')
        length = digits - 1;
    return g_strndup(symbol, length);
}

static void remove_abi_tags(char *name) {
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

/* The length of an operator's name at `text`, whose angle brackets are no brackets; or 0. */
static size_t operator_length(const char *text) {
    if (g_str_has_prefix(text, "->"))
        return 2;
    if (!g_str_has_prefix(text, "operator"))
        return 0;
    return strlen("operator") + strspn(text + strlen("operator"), "<>=-");
}

/* Replaces what is inside angle brackets nested `limit` deep. */
static char *collapse(const char *name, unsigned limit) {
    GString *result = g_string_new(NULL);
    unsigned depth = 0;
    for (const char *at = name; *at;) {
        size_t length = MAX(operator_length(at), 1);
        depth -= *at == '>' && depth;
        if (depth < limit)
            g_string_append_len(result, at, (gssize)length);
        if (*at == '<' && ++depth == limit)
            g_string_append(result, "…");
        at += length;
    }
    return g_string_free(result, false);
}

char *nt_abridge(char *name) {
    /* Rust's `<Type as Trait>::method` needs its outermost brackets. */
    unsigned least = name[0] == '<' || strstr(name, "::<impl ") ? 2 : 1;
    for (unsigned limit = 3; limit >= least && strlen(name) > LONGEST_READABLE; limit--) {
        g_autofree char *longer = name;
        name = collapse(longer, limit);
    }
    if (strlen(name) > LONGEST_NAME)
        name[LONGEST_NAME] = '\0';
    return name;
}

char *nt_demangle(const char *symbol, const char **language) {
    g_autofree char *plain = without_clone_suffix(symbol);
    /* Rust's older mangling is valid C++ too, so it goes first. */
    char *name = rust_demangle(plain, DMGL_NO_OPTS);
    if (name) {
        *language = "rust";
    } else if ((name = cplus_demangle_v3(plain, DMGL_NO_OPTS))) {
        *language = "c++";
        remove_abi_tags(name);
    } else {
        static const char glibc_alias[] = "__GI_";
        name = g_strdup(plain + (g_str_has_prefix(plain, glibc_alias) ? strlen(glibc_alias) : 0));
    }
    return nt_abridge(name);
}

#include <fnmatch.h>
#include <string.h>

#include "wick/code.h"

/* A name such as "operator[]" is no glob of itself. */
static bool fits(const char *pattern, const char *name) {
    return g_str_equal(pattern, name) || fnmatch(pattern, name, 0) == 0;
}

bool wk_code_name_matches(const char *pattern, const char *name) {
    if (fits(pattern, name))
        return true;
    const char *parameters = strrchr(name, '(');
    bool has_parameters = parameters && parameters > name && !strchr(".:", parameters[-1]) &&
                          !strpbrk(strchrnul(parameters, ')'), ".:");
    g_autofree char *bare =
        has_parameters ? g_strndup(name, (size_t)(parameters - name)) : g_strdup(name);
    for (const char *part = bare; part; part = strpbrk(part, ".:/")) {
        part += strspn(part, ".:/");
        if (fits(pattern, part))
            return true;
    }
    return false;
}

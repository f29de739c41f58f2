/* The table of languages, and what can be refused from it alone. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

static const bench_language *const LANGUAGES[] = {
    &bench_python, &bench_javascript, &bench_ruby, &bench_c, &bench_java, &bench_webassembly,
};

const bench_language *bench_language_of(const char *path, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(LANGUAGES); i++) {
        for (const char *const *extension = LANGUAGES[i]->extensions; *extension; extension++) {
            if (g_str_has_suffix(path, *extension))
                return LANGUAGES[i];
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", *extension);
        }
    }
    wk_fail(error, WK_ERROR_INVALID, "unknown language of %s; its name must end in one of %s", path,
            known->str);
    return NULL;
}

static bool check_file(const char *path, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return wk_fail_errno(error, errno, "cannot read %s", path);
    return S_ISREG(status.st_mode) ||
           wk_fail(error, WK_ERROR_INVALID, "%s is not a file; give one that defines run()", path);
}

static bool check_meaning(const wk_bench_request *request, const bench_language *language,
                          GError **error) {
    const wk_bench_metric *metric = request->metric;
    if (request->interpreted && language->no_interpreter)
        return wk_fail(error, WK_ERROR_UNSUPPORTED, "%s has no interpreter mode: %s", request->path,
                       language->no_interpreter);
    if (metric->is_of_jit && (language->no_jit_time || request->interpreted))
        return wk_fail(error, WK_ERROR_UNSUPPORTED, "cannot measure %s of %s: %s", metric->name,
                       request->path,
                       request->interpreted ? "interpreter mode compiles nothing; leave out --mode"
                                            : language->no_jit_time);
    if (request->wants_types && language->no_types)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "cannot record the types of %s: %s; leave out --types", request->path,
                       language->no_types);
    return true;
}

const char *wk_bench_check(const wk_bench_request *request, GError **error) {
    const bench_language *language =
        check_file(request->path, error) ? bench_language_of(request->path, error) : NULL;
    if (!language || !check_meaning(request, language, error))
        return NULL;
    const char *runtime = request->runtime ? request->runtime : language->runtime;
    g_autofree char *found = g_find_program_in_path(runtime);
    if (found)
        return language->runtime;
    wk_fail(error, WK_ERROR_NOT_FOUND,
            "cannot find the runtime %s for %s; install it, or give its path with --runtime",
            runtime, request->path);
    return NULL;
}

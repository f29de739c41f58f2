/* Whose code a file holds, by whole components of its path. The agent shares this, so it needs no
 * library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    PY_ORIGIN_UNKNOWN,
    PY_ORIGIN_OWN,
    PY_ORIGIN_LIBRARY,
    PY_ORIGIN_STDLIB,
} py_origin;

/* What follows `prefix` in `text`; NULL if it does not start so, or is NULL. */
static inline const char *py_after(const char *text, const char *prefix) {
    return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Whether a path starts with lib/python3.MINOR or lib/python3MINOR.zip, or the same in lib64.
 * A free-threaded build has a t after MINOR. */
static inline bool py_starts_stdlib(const char *path, int32_t minor) {
    const char digits[] = {(char)('0' + minor / 10), (char)('0' + minor % 10), 0};
    const char *number = digits + (minor < 10), *rest = py_after(path, "lib/python3");
    rest = rest ? rest : py_after(path, "lib64/python3");
    const char *end = py_after(py_after(rest, "."), number);
    bool is_zip = !end;
    end = is_zip ? py_after(rest, number) : end;
    end = py_after(end, "t") ? end + 1 : end;
    end = is_zip ? py_after(end, ".zip") : end;
    return end && (!*end || *end == '/');
}

static inline py_origin py_origin_of(const char *file, int32_t minor) {
    if (py_after(file, "<frozen "))
        return PY_ORIGIN_STDLIB;
    if (!*file || (file[0] == '<' && file[strlen(file) - 1] == '>'))
        return PY_ORIGIN_UNKNOWN;
    py_origin origin = PY_ORIGIN_OWN;
    for (const char *part = file; *part; part++) {
        if (part != file && part[-1] != '/')
            continue;
        if (py_after(part, "site-packages/") || py_after(part, "dist-packages/"))
            return PY_ORIGIN_LIBRARY;
        if (py_starts_stdlib(part, minor))
            origin = PY_ORIGIN_STDLIB;
    }
    return origin;
}

/* Whole folder names and whole library names decide, never part of a word. Paths are
 * bytes, so they go to fnmatch: GLib's patterns abort on text that is not UTF-8. */
#include "names.h"

#include <fnmatch.h>

typedef struct {
    const char *pattern;
    wk_category category;
} rule;

/* Inlined code and templates belong to whoever wrote them, in whatever module they end up. */
static const rule source_rules[] = {
    {"*/include/c++/*", WK_CATEGORY_STDLIB},
    {"*/include/*-linux-*/c++/*", WK_CATEGORY_STDLIB},
    {"*/lib/gcc/*/include/*", WK_CATEGORY_STDLIB},
    {"*/lib/clang/*/include/*", WK_CATEGORY_STDLIB},
    {"/usr/include/*-linux-*/bits/*", WK_CATEGORY_STDLIB},
    {"/rustc/*", WK_CATEGORY_STDLIB},
    {"/rust/deps/*", WK_CATEGORY_STDLIB},
    {"*/library/core/src/*", WK_CATEGORY_STDLIB},
    {"*/library/alloc/src/*", WK_CATEGORY_STDLIB},
    {"*/library/std/src/*", WK_CATEGORY_STDLIB},
    {"/usr/include/*", WK_CATEGORY_LIBRARY},
    {"/usr/local/include/*", WK_CATEGORY_LIBRARY},
    {"*cargo/registry/*", WK_CATEGORY_LIBRARY},
    {"*cargo/git/*", WK_CATEGORY_LIBRARY},
    {"*@v*/*.go", WK_CATEGORY_LIBRARY},
    {"*/vendor/*", WK_CATEGORY_LIBRARY},
    {"*/third_party/*", WK_CATEGORY_LIBRARY},
};

static const char *const standard_libraries[] = {
    "[vdso]", "ld",        "libc",   "libm",      "libmvec",  "libpthread", "libdl",
    "librt",  "libstdc++", "libc++", "libc++abi", "libgcc_s", "libstd",     NULL,
};

static const char *const accelerator_libraries[] = {
    "libcuda",     "libcudart",   "libcublas",   "libcublasLt", "libcudnn",    "libcufft",
    "libcusparse", "libcusolver", "libnccl",     "libnvidia",   "libamdhip64", "librocblas",
    "libMIOpen",   "librccl",     "libascendcl", "libhccl",     "libOpenCL",   NULL,
};

static const char *const installed_folders[] = {
    "/usr/lib/*",        "/usr/lib64/*",      "/lib/*",           "/lib64/*", "/usr/local/lib/*",
    "*/site-packages/*", "*/dist-packages/*", "*/node_modules/*",
};

wk_category nt_category_of(const char *module_path, const char *source) {
    for (size_t i = 0; source && i < G_N_ELEMENTS(source_rules); i++)
        if (fnmatch(source_rules[i].pattern, source, 0) == 0)
            return source_rules[i].category;
    g_autofree char *library = g_path_get_basename(module_path);
    if (strstr(library, ".so"))
        library[strcspn(library, ".-")] = '\0';
    if (g_strv_contains(standard_libraries, library) && !g_str_has_suffix(module_path, "/ld"))
        return WK_CATEGORY_STDLIB;
    if (g_strv_contains(accelerator_libraries, library))
        return WK_CATEGORY_ACCELERATOR;
    for (size_t i = 0; i < G_N_ELEMENTS(installed_folders); i++)
        if (fnmatch(installed_folders[i], module_path, 0) == 0)
            return WK_CATEGORY_LIBRARY;
    return source ? WK_CATEGORY_OWN : WK_CATEGORY_NATIVE;
}

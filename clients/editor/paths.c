#include "paths.h"

#include <string.h>

/* Roots are canonical, without a final slash, so that of the file system is "". */
struct editor_paths {
    GPtrArray *local_roots, *remote_roots;
};

static char *root_of(const char *path, const char *base) {
    char *root = g_canonicalize_filename(path, base);
    if (g_str_equal(root, "/"))
        *root = '\0';
    return root;
}

editor_paths *editor_paths_new(const json_t *settings, const char *workspace, GError **error) {
    g_autoptr(editor_paths) paths = g_new(editor_paths, 1);
    *paths = (editor_paths){g_ptr_array_new_with_free_func(g_free),
                            g_ptr_array_new_with_free_func(g_free)};
    const json_t *mappings = json_object_get(settings, "pathMappings");
    /* Lua cannot tell an empty list from an empty object. */
    bool is_valid = !mappings || json_is_null(mappings) || json_is_array(mappings) ||
                    (json_is_object(mappings) && !json_object_size(mappings));
    g_autofree char *base = g_canonicalize_filename(workspace ? workspace : ".", NULL);
    for (size_t i = 0; is_valid && i < json_array_size(mappings); i++) {
        const json_t *mapping = json_array_get(mappings, i);
        const char *local = json_string_value(json_object_get(mapping, "localRoot"));
        const char *remote = json_string_value(json_object_get(mapping, "remoteRoot"));
        is_valid = local && remote && g_path_is_absolute(remote);
        if (is_valid) {
            g_ptr_array_add(paths->local_roots, root_of(local, base));
            g_ptr_array_add(paths->remote_roots, root_of(remote, NULL));
        }
    }
    if (is_valid)
        return g_steal_pointer(&paths);
    wk_fail(error, WK_ERROR_INVALID,
            "bad pathMappings; give a list such as [{\"localRoot\": \".\", \"remoteRoot\": "
            "\"/app\"}], in which each remoteRoot is absolute");
    return NULL;
}

void editor_paths_free(editor_paths *paths) {
    g_ptr_array_unref(paths->local_roots);
    g_ptr_array_unref(paths->remote_roots);
    g_free(paths);
}

static char *translate(const char *given, const GPtrArray *from, const GPtrArray *to) {
    if (!g_path_is_absolute(given))
        return g_strdup(given);
    g_autofree char *path = g_canonicalize_filename(given, NULL);
    const char *new_root = NULL;
    size_t longest = 0;
    for (guint i = 0; i < from->len; i++) {
        size_t length = strlen(from->pdata[i]);
        if (g_str_has_prefix(path, from->pdata[i]) && (!path[length] || path[length] == '/') &&
            (!new_root || length > longest)) {
            new_root = to->pdata[i];
            longest = length;
        }
    }
    if (!new_root)
        return g_steal_pointer(&path);
    return *new_root || path[longest] ? g_strconcat(new_root, path + longest, NULL) : g_strdup("/");
}

char *editor_local_path(const editor_paths *paths, const char *remote) {
    return translate(remote, paths->remote_roots, paths->local_roots);
}

char *editor_remote_path(const editor_paths *paths, const char *local) {
    return translate(local, paths->local_roots, paths->remote_roots);
}

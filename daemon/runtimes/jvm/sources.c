/* Build tools keep classes a few folders below the one that has `src`. Wick only asks whether a
 * file is there; it is read with the process's rights, like any source. */
#include "sources.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "listener.h"
#include "wick/cleanup.h"

enum {
    MOST_ENTRIES = 64,
    MOST_ROOTS = 32,
    MOST_FILES = 1 << 16,
    FOLDERS_UP = 4 /* as from Gradle's build/classes/java/main */
};

typedef struct {
    char *path;
    int directory;
} root;

struct jvm_sources {
    pid_t pid;
    GArray *roots;
    GHashTable *tried; /* folders */
    GHashTable *found; /* by relative path; NULL for one that is nowhere */
};

static void clear_root(void *each) {
    g_free(((root *)each)->path);
    close(((root *)each)->directory);
}

jvm_sources *jvm_sources_new(pid_t pid) {
    jvm_sources *self = g_new(jvm_sources, 1);
    *self = (jvm_sources){pid, g_array_new(false, false, sizeof(root)),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_array_set_clear_func(self->roots, clear_root);
    return self;
}

void jvm_sources_free(jvm_sources *sources) {
    g_array_unref(sources->roots);
    g_hash_table_unref(sources->tried);
    g_hash_table_unref(sources->found);
    g_free(sources);
}

/* True if it is a folder that was not known. */
static bool add_root(jvm_sources *self, const char *base, const char *below) {
    char *path = g_canonicalize_filename(below, base);
    if (!g_hash_table_add(self->tried, path) || self->roots->len == MOST_ROOTS ||
        !g_utf8_validate(path, -1, NULL))
        return false;
    int directory = jvm_open_directory(self->pid, path);
    if (directory >= 0)
        g_array_append_val(self->roots, ((root){g_strdup(path), directory}));
    return directory >= 0;
}

static void add_project(jvm_sources *self, const char *folder) {
    static const char *const LAYOUTS[] = {"src/main/java",   "src/test/java",  "src/main/kotlin",
                                          "src/test/kotlin", "src/main/scala", "src/main/groovy"};
    if (add_root(self, folder, "src"))
        for (size_t i = 0; i < G_N_ELEMENTS(LAYOUTS); i++)
            add_root(self, folder, LAYOUTS[i]);
}

static void add_class_path(jvm_sources *self, const char *working, const char *class_path) {
    g_auto(GStrv) entries = g_strsplit(class_path, ":", MOST_ENTRIES);
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *folder = g_canonicalize_filename(*entry, working);
        add_root(self, folder, ".");
        for (int i = 0; i < FOLDERS_UP && strrchr(folder, '/') != folder; i++) {
            *strrchr(folder, '/') = '\0';
            add_project(self, folder);
        }
    }
}

static void add_from_environment(jvm_sources *self, const char *working) {
    static const char VARIABLE[] = "CLASSPATH=";
    size_t size = 0;
    g_autofree char *environment = wk_procfs_read(self->pid, "environ", &size, NULL);
    for (size_t at = 0; environment && at < size; at += strlen(environment + at) + 1)
        if (g_str_has_prefix(environment + at, VARIABLE))
            add_class_path(self, working, environment + at + strlen(VARIABLE));
}

/* Its package may take up any of the folders that it is in. */
static void add_launched_file(jvm_sources *self, const char *working, const char *file) {
    g_autofree char *folder = g_canonicalize_filename(file, working);
    for (int i = 0; i <= FOLDERS_UP && strrchr(folder, '/') != folder; i++) {
        *strrchr(folder, '/') = '\0';
        add_root(self, folder, ".");
    }
}

void jvm_sources_prepare(jvm_sources *self) {
    static const char *const PATH_OPTIONS[] = {
        "-cp", "-classpath", "--class-path", "-jar", "-p", "--module-path", NULL};
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", self->pid);
    g_autofree char *working = g_hash_table_size(self->tried) ? NULL : g_file_read_link(link, NULL);
    if (!working || !g_path_is_absolute(working))
        return;
    g_auto(GStrv) arguments = wk_procfs_arguments(self->pid);
    for (char **word = arguments; *word && word[1]; word++) {
        if (g_strv_contains(PATH_OPTIONS, *word))
            add_class_path(self, working, word[1]);
        else if (g_str_has_suffix(word[1], ".java"))
            add_launched_file(self, working, word[1]);
    }
    add_from_environment(self, working);
    add_root(self, working, ".");
    add_project(self, working);
}

static char *search(const jvm_sources *self, const char *path) {
    for (guint i = 0; i < self->roots->len; i++) {
        const root *each = &g_array_index(self->roots, root, i);
        struct stat status;
        if (fstatat(each->directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
            return g_build_filename(each->path, path, NULL);
    }
    return NULL;
}

const char *jvm_sources_find(jvm_sources *sources, const char *path) {
    char *found = NULL;
    if (!*path || *path == '/' || strstr(path, "..") || g_str_has_prefix(path, "java/") ||
        g_hash_table_lookup_extended(sources->found, path, NULL, (void **)&found) ||
        g_hash_table_size(sources->found) >= MOST_FILES)
        return found ? found : path;
    jvm_sources_prepare(sources);
    found = search(sources, path);
    g_hash_table_insert(sources->found, g_strdup(path), found);
    return found ? found : path;
}

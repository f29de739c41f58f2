/* The places are those that gdb documents. A path that a target's file names is opened in its root
 * with its rights. Of Wick's own files, only those in the system's debug folder are looked at. */
#include "debug_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <zlib.h>

#include "wick/cleanup.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* A file must have the build id, or lacking one the checksum. */
typedef struct {
    nt_build_id id;
    uint32_t checksum;
} fingerprint;

static uint32_t checksum_of(int file) {
    uLong checksum = 0;
    Bytef block[1 << 16];
    ssize_t length;
    for (off_t at = 0; (length = pread(file, block, sizeof block, at)) > 0; at += length)
        checksum = crc32(checksum, block, (uInt)length);
    return (uint32_t)checksum;
}

/* By its sections: a file that dwz has made has no segments. */
bool nt_has_build_id(int file, const nt_build_id *id) {
    g_autoptr(Elf) elf = elf_begin(file, ELF_C_READ, NULL);
    const void *actual;
    return elf && dwelf_elf_gnu_build_id(elf, &actual) == (ssize_t)id->size &&
           memcmp(actual, id->bytes, id->size) == 0;
}

static bool matches(int file, const fingerprint *wanted) {
    return wanted->id.size ? nt_has_build_id(file, &wanted->id)
                           : checksum_of(file) == wanted->checksum;
}

static bool is_the_module(const wk_module *module, int file) {
    struct stat status;
    return fstat(file, &status) == 0 && status.st_dev == module->status.st_dev &&
           status.st_ino == module->status.st_ino;
}

static int open_matching(const wk_module *module, const char *path, const fingerprint *wanted) {
    g_autoptr(wk_file_access) own = g_str_has_prefix(path, DEBUG_FOLDER "/")
                                        ? wk_file_access_for_directory(DEBUG_FOLDER, NULL)
                                        : NULL;
    wk_file_access *roots[] = {module->access, own};
    for (size_t i = 0; i < G_N_ELEMENTS(roots) && roots[i]; i++) {
        wk_autoclose int file = wk_file_access_open(roots[i], path, NULL);
        if (file >= 0 && !is_the_module(module, file) && matches(file, wanted))
            return g_steal_fd(&file);
    }
    return -1;
}

static char *build_id_path(const nt_build_id *id) {
    g_autofree char *text = nt_build_id_text(id);
    return g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", text, text + 2);
}

static void add_linked_paths(const wk_module *module, const char *link, GPtrArray *paths) {
    g_autofree char *folder = g_path_get_dirname(module->path_in_root);
    g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
    g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
    g_ptr_array_add(paths, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
}

nt_debug_file nt_find_debug_file(const wk_module *module) {
    g_autoptr(Elf) elf = nt_module_open_elf(module);
    GElf_Shdr header;
    if (module->file >= 0 && (nt_section_named(elf, ".debug_info", &header) ||
                              nt_section_named(elf, ".zdebug_info", &header)))
        return (nt_debug_file){fcntl(module->file, F_DUPFD_CLOEXEC, 0),
                               g_strdup(module->path_in_root)};
    fingerprint wanted = {.id = module->build_id};
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (wanted.id.size)
        g_ptr_array_add(paths, build_id_path(&wanted.id));
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &wanted.checksum) : NULL;
    if (link)
        add_linked_paths(module, link, paths);
    for (guint i = 0; i < paths->len; i++) {
        int file = open_matching(module, paths->pdata[i], &wanted);
        if (file >= 0)
            return (nt_debug_file){file, g_strdup(paths->pdata[i])};
    }
    return (nt_debug_file){.file = -1};
}

int nt_find_shared_debug_file(const wk_module *module, const nt_debug_file *debug,
                              nt_build_id *id) {
    id->size = 0;
    g_autoptr(Elf) elf = debug->file < 0 ? NULL : elf_begin(debug->file, ELF_C_READ, NULL);
    GElf_Shdr header;
    Elf_Scn *section = nt_section_named(elf, ".gnu_debugaltlink", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    /* It holds a path, a NUL, and a build id. */
    const char *link = data ? data->d_buf : NULL;
    size_t id_start = link ? strnlen(link, data->d_size) + 1 : 0;
    if (!link || id_start >= data->d_size || data->d_size - id_start > sizeof id->bytes)
        return -1;
    id->size = data->d_size - id_start;
    memcpy(id->bytes, link + id_start, id->size);

    fingerprint wanted = {.id = *id};
    g_autofree char *folder = g_path_get_dirname(debug->path ? debug->path : "/");
    g_autofree char *linked = g_canonicalize_filename(link, folder);
    g_autofree char *by_id = build_id_path(id);
    int file = open_matching(module, linked, &wanted);
    /* A file that was found by its build id is a symbolic link, so it counts from elsewhere. */
    const char *in_dwz = strstr(link, "/.dwz/");
    g_autofree char *in_folder = in_dwz ? g_strconcat(DEBUG_FOLDER, in_dwz, NULL) : NULL;
    if (file < 0 && in_folder)
        file = open_matching(module, in_folder, &wanted);
    return file >= 0 ? file : open_matching(module, by_id, &wanted);
}

/* Finds the bytes behind a mapping. A path alone proves nothing, since the file may have been
 * replaced, so each candidate must have the mapping's inode or the build id that is in memory. */
#include <fcntl.h>
#include <inttypes.h>

#include "module.h"
#include "wick/cleanup.h"
#include "wick/memory.h"

enum {
    LARGEST_IMAGE = 512 << 20
};

typedef struct {
    pid_t pid;
    wk_file_access *access;
    const wk_mapping *mapping;
    const char *path_in_root;

    bool looked_in_memory;
    bool is_mapped; /* still; the rest is set only then */
    uint64_t base;  /* where the start of the file is mapped */
    nt_headers headers;
    nt_build_id build_id;
} search;

static bool read_loaded(const void *source, uint64_t offset, void *buffer, size_t size) {
    const search *found = source;
    return wk_memory_read(found->pid, found->base + offset, buffer, size);
}

static void look_in_memory(search *found) {
    if (found->looked_in_memory)
        return;
    found->looked_in_memory = true;
    g_autoptr(GArray) mappings = wk_procfs_mappings(found->pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const wk_mapping *other = &g_array_index(mappings, wk_mapping, i);
        if (other->start > found->mapping->start)
            break;
        if (!g_str_equal(other->path, found->mapping->path))
            continue;
        found->is_mapped = found->mapping->start < other->end;
        /* In a small file the code's segment can start in the first page too. */
        if (other->offset == 0 && (!found->base || other->start - found->base > 4 * NT_PAGE_SIZE))
            found->base = other->start;
    }
    if (found->is_mapped && nt_read_headers(read_loaded, found, &found->headers))
        found->build_id = nt_read_build_id(read_loaded, found, &found->headers);
}

/* Opens what a link in /proc leads to, unless that is a device. */
static int open_process_link(const char *link) {
    wk_autoclose int located = open(link, O_PATH | O_CLOEXEC);
    struct stat status;
    if (located < 0 || fstat(located, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    g_autofree char *checked = g_strdup_printf("/proc/self/fd/%d", located);
    return open(checked, O_RDONLY | O_CLOEXEC);
}

static int open_by_path(const search *found) {
    return wk_file_access_open(found->access, found->path_in_root, NULL);
}

static int open_as_program(const search *found) {
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", wk_procfs_live_thread(found->pid));
    g_autofree char *program = g_file_read_link(link, NULL);
    return program && g_str_has_prefix(program, found->mapping->path) ? open_process_link(link)
                                                                      : -1;
}

/* This takes privilege. */
static int open_as_mapping(const search *found) {
    g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                            wk_procfs_live_thread(found->pid),
                                            found->mapping->start, found->mapping->end);
    return open_process_link(link);
}

static bool is_the_mapped_file(search *found, int file, const struct stat *status) {
    if (status->st_ino == found->mapping->inode)
        return true;
    /* An overlay file system can show other inode numbers than the mappings do. */
    look_in_memory(found);
    nt_build_id id = nt_file_build_id(file);
    return nt_build_id_equal(&id, &found->build_id);
}

static int open_file(search *found, struct stat *status) {
    static int (*const ways[])(const search *) = {open_by_path, open_as_program, open_as_mapping};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        wk_autoclose int file = ways[i](found);
        if (file >= 0 && fstat(file, status) == 0 && is_the_mapped_file(found, file, status))
            return g_steal_fd(&file);
    }
    return -1;
}

/* Puts the loaded segments back where the file has them. Sections are not loaded. */
static GBytes *rebuild_file(const search *found) {
    const nt_headers *headers = &found->headers;
    const Elf64_Phdr *first = nt_segment_of_type(headers, PT_LOAD);
    uint64_t size = sizeof(Elf64_Ehdr);
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset > LARGEST_IMAGE || segment->p_filesz > LARGEST_IMAGE)
            return NULL;
        size = MAX(size, segment->p_offset + segment->p_filesz);
    }
    if (!first)
        return NULL;
    uint64_t bias = found->base - (first->p_vaddr - first->p_offset);
    g_autofree char *bytes = g_malloc0(size);
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_LOAD &&
            !wk_memory_read(found->pid, bias + segment->p_vaddr, bytes + segment->p_offset,
                            segment->p_filesz) &&
            !(segment->p_flags & PF_W))
            return NULL;
    }
    Elf64_Ehdr header = headers->file;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    memcpy(bytes, &header, sizeof header);

    /* glibc has relocated the dynamic section in place. */
    const Elf64_Phdr *dynamic = nt_segment_of_type(headers, PT_DYNAMIC);
    Elf64_Dyn entry;
    for (uint64_t at = 0; dynamic && dynamic->p_offset < size && at < dynamic->p_filesz &&
                          dynamic->p_offset + at + sizeof entry <= size;
         at += sizeof entry) {
        memcpy(&entry, bytes + dynamic->p_offset + at, sizeof entry);
        if (entry.d_un.d_ptr >= bias)
            entry.d_un.d_ptr -= bias;
        memcpy(bytes + dynamic->p_offset + at, &entry, sizeof entry);
    }
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

static wk_module *new_module(const search *found, int file, GBytes *image) {
    return nt_module_new(found->mapping->path, found->path_in_root, found->access, file, image);
}

static wk_module *name_only(wk_module_cache *cache, const search *found) {
    g_autofree char *identity = g_strconcat("name ", found->mapping->path, NULL);
    return nt_cache_add(cache, identity, new_module(found, -1, NULL));
}

static wk_module *from_memory(wk_module_cache *cache, search *found) {
    look_in_memory(found);
    if (found->is_mapped && !found->headers.segment_count)
        return NULL;
    g_autofree char *id = nt_build_id_text(&found->build_id);
    g_autofree char *identity = g_strdup_printf("memory %d %" PRIu64 " %s %s", *id ? 0 : found->pid,
                                                found->mapping->inode, id, found->mapping->path);
    wk_module *module = nt_cache_find(cache, identity);
    if (module)
        return module;
    GBytes *image = rebuild_file(found);
    return image ? nt_cache_add(cache, identity, new_module(found, -1, image))
                 : name_only(cache, found);
}

static wk_module *from_file(wk_module_cache *cache, const search *found, int *file,
                            const struct stat *status) {
    char magic[SELFMAG];
    if (pread(*file, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return NULL;
    g_autofree char *identity = g_strdup_printf(
        "file %ju %ju %jd %jd.%ld", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino,
        (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    wk_module *module = nt_cache_find(cache, identity);
    return module ? module
                  : nt_cache_add(cache, identity, new_module(found, g_steal_fd(file), NULL));
}

/* The kernel gives every 64-bit process the same one, so Wick's own serves, and is there when the
 * process has gone. A 32-bit process has another, in its 4 GB. */
static wk_module *open_vdso(wk_module_cache *cache, const search *found) {
    static const char identity[] = "vdso";
    if (found->mapping->start <= UINT32_MAX)
        return name_only(cache, found);
    wk_module *module = nt_cache_find(cache, identity);
    g_autoptr(GArray) own = module ? NULL : wk_procfs_mappings(getpid(), NULL);
    for (guint i = 0; own && i < own->len; i++) {
        const wk_mapping *vdso = &g_array_index(own, wk_mapping, i);
        if (g_str_equal(vdso->path, found->mapping->path)) {
            GBytes *image = g_bytes_new((void *)(uintptr_t)vdso->start, vdso->end - vdso->start);
            return nt_cache_add(cache, identity, new_module(found, -1, image));
        }
    }
    return module ? module : name_only(cache, found);
}

static const char *path_in_root(pid_t pid, const char *path) {
    g_autofree char *link = g_strdup_printf("/proc/%d/root", wk_procfs_live_thread(pid));
    g_autofree char *root = g_file_read_link(link, NULL);
    bool below = root && g_str_has_prefix(path, root) && path[strlen(root)] == '/';
    return below ? path + strlen(root) : path;
}

wk_module *nt_open_mapped(wk_module_cache *cache, pid_t pid, wk_file_access *access,
                          const wk_mapping *mapping) {
    search found = {.pid = pid,
                    .access = access,
                    .mapping = mapping,
                    .path_in_root = path_in_root(pid, mapping->path)};
    if (g_str_equal(mapping->path, "[vdso]"))
        return open_vdso(cache, &found);
    struct stat status;
    wk_autoclose int file = open_file(&found, &status);
    return file >= 0 ? from_file(cache, &found, &file, &status) : from_memory(cache, &found);
}

/* A module's bytes come from a file or from a copy of a process's memory. A file is read and never
 * mapped, because a mapped file that somebody truncates would kill Wick with SIGBUS. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "wick/modules.h"

enum {
    NT_MOST_SEGMENTS = 64,
    NT_LONGEST_BUILD_ID = 64,
    NT_PAGE_SIZE = 4096,
};

typedef struct {
    uint8_t bytes[NT_LONGEST_BUILD_ID];
    size_t size; /* 0 if there is none */
} nt_build_id;

typedef struct {
    Elf64_Ehdr file;
    Elf64_Phdr segments[NT_MOST_SEGMENTS];
    size_t segment_count;
} nt_headers;

typedef struct nt_frame_tables nt_frame_tables;
typedef struct nt_go_table nt_go_table;
typedef struct nt_names nt_names;

struct wk_module {
    gint references;
    uint32_t id;
    char *path;
    char *path_in_root;     /* differs for a process in a chroot */
    wk_file_access *access; /* of the first process to load it, for debug files */

    int file;           /* or -1 */
    struct stat status; /* of the file when it was opened */
    GBytes *image;      /* or NULL; a module with neither only has a name */
    nt_headers headers;
    nt_build_id build_id;
    nt_go_table *go; /* NULL unless it has Go code */

    nt_frame_tables *frame_tables;
    nt_names *names;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Takes `file` or `image`. If that is no ELF file for this processor, it only has a name. */
wk_module *nt_module_new(const char *path, const char *path_in_root, wk_file_access *access,
                         int file, GBytes *image);

static inline bool nt_module_is_readable(const wk_module *module) {
    return module->headers.segment_count > 0;
}

/* libelf is not thread-safe, so each user has a handle of its own. NULL if the file has changed. */
Elf *nt_module_open_elf(const wk_module *module);

/* NULL unless all of it can be read. */
GBytes *nt_module_read_bytes(wk_module *module, uint64_t address, uint64_t size);

/* What the loader added to the module's addresses, given one of its executable mappings. */
uint64_t nt_module_bias(const wk_module *module, uint64_t start, uint64_t offset);

/* Reads from an offset in an ELF file. */
typedef bool nt_reader(const void *source, uint64_t offset, void *buffer, size_t size);

bool nt_read_headers(nt_reader *read, const void *source, nt_headers *headers);
nt_build_id nt_read_build_id(nt_reader *read, const void *source, const nt_headers *headers);
nt_build_id nt_file_build_id(int file);
bool nt_build_id_equal(const nt_build_id *a, const nt_build_id *b);
char *nt_build_id_text(const nt_build_id *id);

const Elf64_Phdr *nt_segment_of_type(const nt_headers *headers, uint32_t type);

/* Skips a section that has no content in this file. `elf` may be NULL. */
Elf_Scn *nt_section_named(Elf *elf, const char *name, GElf_Shdr *header);

/* The module for an executable mapping, or NULL if that is not of an ELF file. */
wk_module *nt_open_mapped(wk_module_cache *cache, pid_t pid, wk_file_access *access,
                          const wk_mapping *mapping);

/* Both return a new reference. Adding takes `module`, and yields to one that came first. */
wk_module *nt_cache_find(wk_module_cache *cache, const char *identity);
wk_module *nt_cache_add(wk_module_cache *cache, const char *identity, wk_module *module);

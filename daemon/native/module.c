#include "module.h"

#include "frame_tables.h"
#include "go_table.h"
#include "names.h"
#include "processor.h"
#include "wick/cleanup.h"

static bool read_file(const void *file, uint64_t offset, void *buffer, size_t size) {
    return TEMP_FAILURE_RETRY(pread(*(const int *)file, buffer, size, (off_t)offset)) ==
           (ssize_t)size;
}

static bool read_module(const void *source, uint64_t offset, void *buffer, size_t size) {
    const wk_module *module = source;
    if (!module->image)
        return read_file(&module->file, offset, buffer, size);
    size_t length;
    const char *bytes = g_bytes_get_data(module->image, &length);
    if (offset > length || size > length - offset)
        return false;
    memcpy(buffer, bytes + offset, size);
    return true;
}

bool nt_read_headers(nt_reader *read, const void *source, nt_headers *headers) {
    Elf64_Ehdr *file = &headers->file;
    bool valid = read(source, 0, file, sizeof *file) &&
                 memcmp(file->e_ident, ELFMAG, SELFMAG) == 0 &&
                 file->e_ident[EI_CLASS] == ELFCLASS64 && file->e_machine == nt_cpu.elf_machine &&
                 file->e_phnum <= NT_MOST_SEGMENTS &&
                 read(source, file->e_phoff, headers->segments, file->e_phnum * sizeof(Elf64_Phdr));
    headers->segment_count = valid ? file->e_phnum : 0;
    return valid;
}

static bool find_build_id(const uint8_t *notes, size_t size, size_t alignment, nt_build_id *id) {
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note;
        size_t content = (name + note.n_namesz + alignment - 1) & -alignment;
        if (content + note.n_descsz > size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note.n_descsz <= sizeof id->bytes) {
            id->size = note.n_descsz;
            memcpy(id->bytes, notes + content, id->size);
            return true;
        }
        at = (content + note.n_descsz + alignment - 1) & -alignment;
    }
    return false;
}

nt_build_id nt_read_build_id(nt_reader *read, const void *source, const nt_headers *headers) {
    nt_build_id id = {0};
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        uint8_t notes[1024];
        size_t size = MIN(segment->p_filesz, sizeof notes);
        if (segment->p_type == PT_NOTE && read(source, segment->p_offset, notes, size) &&
            find_build_id(notes, size, segment->p_align == 8 ? 8 : 4, &id))
            break;
    }
    return id;
}

nt_build_id nt_file_build_id(int file) {
    nt_headers headers;
    nt_read_headers(read_file, &file, &headers);
    return nt_read_build_id(read_file, &file, &headers);
}

bool nt_build_id_equal(const nt_build_id *a, const nt_build_id *b) {
    return a->size && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

char *nt_build_id_text(const nt_build_id *id) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < id->size; i++)
        g_string_append_printf(text, "%02x", id->bytes[i]);
    return g_string_free(text, false);
}

const Elf64_Phdr *nt_segment_of_type(const nt_headers *headers, uint32_t type) {
    for (size_t i = 0; i < headers->segment_count; i++)
        if (headers->segments[i].p_type == type)
            return &headers->segments[i];
    return NULL;
}

Elf_Scn *nt_section_named(Elf *elf, const char *name, GElf_Shdr *header) {
    size_t names = 0;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

wk_module *nt_module_new(const char *path, const char *path_in_root, wk_file_access *access,
                         int file, GBytes *image) {
    static gint last_id;
    wk_module *module = g_new0(wk_module, 1);
    module->references = 1;
    module->id = (uint32_t)g_atomic_int_add(&last_id, 1) + 1;
    module->path = g_strdup(path);
    module->path_in_root = g_strdup(path_in_root);
    module->access = wk_file_access_ref(access);
    module->file = file;
    module->image = image;
    if (file >= 0)
        fstat(file, &module->status);
    nt_read_headers(read_module, module, &module->headers);
    module->build_id = nt_read_build_id(read_module, module, &module->headers);
    module->go = nt_go_table_new(module);
    module->frame_tables = nt_frame_tables_new();
    module->names = nt_names_new();
    return module;
}

wk_module *wk_module_ref(wk_module *module) {
    g_atomic_int_inc(&module->references);
    return module;
}

void wk_module_unref(wk_module *module) {
    if (!g_atomic_int_dec_and_test(&module->references))
        return;
    nt_names_free(module->names);
    nt_frame_tables_free(module->frame_tables);
    g_clear_pointer(&module->go, nt_go_table_free);
    g_clear_pointer(&module->image, g_bytes_unref);
    wk_close(&module->file);
    wk_file_access_unref(module->access);
    g_free(module->path_in_root);
    g_free(module->path);
    g_free(module);
}

const char *wk_module_path(const wk_module *module) {
    return module->path;
}

uint32_t wk_module_id(const wk_module *module) {
    return module->id;
}

Elf *nt_module_open_elf(const wk_module *module) {
    if (!nt_module_is_readable(module))
        return NULL;
    if (module->image) {
        size_t size;
        const void *bytes = g_bytes_get_data(module->image, &size);
        return elf_memory((char *)bytes, size);
    }
    struct stat now;
    bool unchanged = fstat(module->file, &now) == 0 && now.st_size == module->status.st_size;
    if (unchanged && memcmp(&now.st_mtim, &module->status.st_mtim, sizeof now.st_mtim) != 0) {
        nt_build_id id = nt_file_build_id(module->file);
        unchanged = nt_build_id_equal(&id, &module->build_id); /* it was only touched */
    }
    return unchanged ? elf_begin(module->file, ELF_C_READ, NULL) : NULL;
}

bool wk_module_read(wk_module *module, uint64_t address, void *buffer, size_t size) {
    for (size_t i = 0; i < module->headers.segment_count; i++) {
        const Elf64_Phdr *segment = &module->headers.segments[i];
        uint64_t inside = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && inside < segment->p_filesz &&
            size <= segment->p_filesz - inside)
            return read_module(module, segment->p_offset + inside, buffer, size);
    }
    return false;
}

GBytes *nt_module_read_bytes(wk_module *module, uint64_t address, uint64_t size) {
    uint64_t available =
        module->image ? g_bytes_get_size(module->image) : (uint64_t)module->status.st_size;
    g_autofree void *bytes = size <= available ? g_try_malloc(size) : NULL;
    if (!bytes || !wk_module_read(module, address, bytes, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

uint64_t nt_module_bias(const wk_module *module, uint64_t start, uint64_t offset) {
    /* Segments can share a page of the file, so the offset alone does not tell which this is. */
    for (size_t i = 0; i < module->headers.segment_count; i++) {
        const Elf64_Phdr *segment = &module->headers.segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            offset < segment->p_offset + segment->p_filesz)
            return start - offset - (segment->p_vaddr - segment->p_offset);
    }
    return start - offset;
}

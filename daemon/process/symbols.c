#include "wick/symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "wick/cleanup.h"
#include "wick/memory.h"
#include "wick/procfs.h"

enum {
    MOST_SEGMENTS = 64,
    MOST_DYNAMIC_ENTRIES = 512,
    LONGEST_CHAIN = 1024,
    LONGEST_NAME = 128
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static void read_dynamic_section(wk_image *image, const Elf64_Phdr *segment) {
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t count = MIN(segment->p_memsz / sizeof *entries, MOST_DYNAMIC_ENTRIES);
    if (!wk_memory_read(image->pid, image->bias + segment->p_vaddr, entries,
                        count * sizeof *entries))
        return;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        /* glibc relocates these in place, and musl does not. */
        uint64_t address = entries[i].d_un.d_ptr;
        address += address < image->bias ? image->bias : 0;
        if (entries[i].d_tag == DT_SYMTAB)
            image->symbols = address;
        else if (entries[i].d_tag == DT_STRTAB)
            image->strings = address;
        else if (entries[i].d_tag == DT_GNU_HASH)
            image->gnu_hash = address;
        else if (entries[i].d_tag == DT_HASH)
            image->sysv_hash = address;
    }
}

bool wk_image_open(wk_image *image, pid_t pid, uint64_t start) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!wk_memory_read(pid, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !wk_memory_read(pid, start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;
    *image = (wk_image){.pid = pid};
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0)
            image->bias = start - segments[i].p_vaddr;
    for (size_t i = 0; i < header.e_phnum; i++) {
        const Elf64_Phdr *segment = &segments[i];
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic_section(image, segment);
        if (segment->p_type == PT_LOAD && segment->p_memsz > segment->p_filesz) {
            image->zeroed_start = image->bias + segment->p_vaddr + segment->p_filesz;
            image->zeroed_end = image->bias + segment->p_vaddr + segment->p_memsz;
        }
    }
    return true;
}

static uint32_t word_at(const wk_image *image, uint64_t table, uint64_t index) {
    uint32_t word = 0;
    return wk_memory_read(image->pid, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static uint64_t address_if_named(const wk_image *image, uint32_t index, const char *name) {
    Elf64_Sym symbol;
    char actual[LONGEST_NAME];
    size_t size = strlen(name) + 1;
    bool matches = size <= sizeof actual &&
                   wk_memory_read(image->pid, image->symbols + index * sizeof symbol, &symbol,
                                  sizeof symbol) &&
                   symbol.st_shndx != SHN_UNDEF &&
                   wk_memory_read(image->pid, image->strings + symbol.st_name, actual, size) &&
                   memcmp(actual, name, size) == 0;
    return matches ? image->bias + symbol.st_value : 0;
}

static uint64_t find_by_gnu_hash(const wk_image *image, const char *name) {
    struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
    } header;
    if (!wk_memory_read(image->pid, image->gnu_hash, &header, sizeof header) ||
        !header.bucket_count)
        return 0;
    uint64_t buckets = image->gnu_hash + sizeof header + header.bloom_words * sizeof(uint64_t);
    uint64_t chains = buckets + header.bucket_count * sizeof(uint32_t);
    uint32_t hash = (uint32_t)elf_gnu_hash(name);
    uint32_t index = word_at(image, buckets, hash % header.bucket_count);
    for (int step = 0; index && index >= header.first_symbol && step < LONGEST_CHAIN; step++) {
        uint32_t link = word_at(image, chains, index - header.first_symbol);
        uint64_t address = (link | 1) == (hash | 1) ? address_if_named(image, index, name) : 0;
        if (address || (link & 1))
            return address;
        index++;
    }
    return 0;
}

static uint64_t find_by_sysv_hash(const wk_image *image, const char *name) {
    uint64_t bucket_count = word_at(image, image->sysv_hash, 0);
    uint32_t index =
        bucket_count ? word_at(image, image->sysv_hash, 2 + elf_hash(name) % bucket_count) : 0;
    for (int step = 0; index && step < LONGEST_CHAIN; step++) {
        uint64_t address = address_if_named(image, index, name);
        if (address)
            return address;
        index = word_at(image, image->sysv_hash, 2 + bucket_count + index);
    }
    return 0;
}

uint64_t wk_image_export(const wk_image *image, const char *name) {
    if (image->gnu_hash)
        return find_by_gnu_hash(image, name);
    return image->sysv_hash ? find_by_sysv_hash(image, name) : 0;
}

static Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header) {
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

void wk_image_find_private(const wk_image *program, const char *section, const char *const *names,
                           uint64_t *addresses, size_t count) {
    memset(addresses, 0, count * sizeof *addresses);
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", wk_procfs_live_thread(program->pid));
    wk_autoclose int file = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ, NULL);
    GElf_Shdr header;
    if (!elf || !section_named(elf, section, &header))
        return;
    Elf_Data *symbols = elf_getdata(section_named(elf, ".symtab", &header), NULL);
    GElf_Sym symbol;
    for (int index = 0; symbols && gelf_getsym(symbols, index, &symbol); index++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        for (size_t i = 0; i < count; i++)
            if (symbol.st_shndx != SHN_UNDEF && g_strcmp0(name, names[i]) == 0)
                addresses[i] = program->bias + symbol.st_value;
    }
}

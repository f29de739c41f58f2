#include "symbol_table.h"

#include <lzma.h>

enum {
    LARGEST_MINI_DEBUG_INFO = 256 << 20
};

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got"};

struct nt_symbol_table {
    GArray *symbols; /* nt_elf_symbol */
    GStringChunk *names;
    nt_range stubs[G_N_ELEMENTS(stub_sections)];
};

static nt_symbol_table *new_table(void) {
    nt_symbol_table *table = g_new0(nt_symbol_table, 1);
    table->symbols = g_array_new(false, false, sizeof(nt_elf_symbol));
    table->names = g_string_chunk_new(16 << 10);
    return table;
}

void nt_symbol_table_free(nt_symbol_table *table) {
    g_array_unref(table->symbols);
    g_string_chunk_free(table->names);
    g_free(table);
}

static void add_symbols(nt_symbol_table *table, const void *symbols, size_t size,
                        const char *strings, size_t strings_size) {
    Elf64_Sym symbol;
    for (size_t at = 0; symbols && strings && at + sizeof symbol <= size; at += sizeof symbol) {
        memcpy(&symbol, (const char *)symbols + at, sizeof symbol);
        /* An indirect function's symbol covers the code that picks its implementation. */
        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC &&
             (type != STT_NOTYPE || !symbol.st_size)) ||
            symbol.st_shndx == SHN_UNDEF || symbol.st_name >= strings_size ||
            !strings[symbol.st_name])
            continue;
        const char *name = strings + symbol.st_name;
        size_t length = strnlen(name, strings_size - symbol.st_name);
        const char *version = memchr(name, '@', length);
        nt_elf_symbol added = {
            {symbol.st_value, symbol.st_value + MAX(symbol.st_size, 1)},
            g_string_chunk_insert_len(table->names, name,
                                      version ? version - name : (gssize)length),
            ELF64_ST_BIND(symbol.st_info) != STB_LOCAL,
        };
        g_array_append_val(table->symbols, added);
    }
}

static void add_section(nt_symbol_table *table, Elf *elf, const char *name) {
    GElf_Shdr header;
    Elf_Scn *section = nt_section_named(elf, name, &header);
    Elf_Data *symbols = section ? elf_rawdata(section, NULL) : NULL;
    Elf_Data *strings = symbols ? elf_rawdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (strings)
        add_symbols(table, symbols->d_buf, symbols->d_size, strings->d_buf, strings->d_size);
}

/* Only the hash table tells how many dynamic symbols there are: its last chain ends at the last. */
static uint64_t count_by_gnu_hash(wk_module *module, uint64_t hash) {
    struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
    } header;
    if (!wk_module_read(module, hash, &header, sizeof header))
        return 0;
    uint64_t buckets = hash + sizeof header + header.bloom_words * sizeof(uint64_t), last = 0;
    uint32_t word;
    for (uint64_t i = 0;
         i < header.bucket_count && wk_module_read(module, buckets + 4 * i, &word, 4); i++)
        last = MAX(last, word);
    uint64_t chains = buckets + 4 * ((uint64_t)header.bucket_count - header.first_symbol);
    while (last && wk_module_read(module, chains + 4 * last, &word, 4) && !(word & 1))
        last++;
    return last + 1;
}

/* By way of the segments, since a copy of memory has no sections. */
static void add_dynamic_symbols(nt_symbol_table *table, wk_module *module) {
    const Elf64_Phdr *dynamic = nt_segment_of_type(&module->headers, PT_DYNAMIC);
    uint64_t values[DT_NUM] = {0}, count = 0;
    Elf64_Dyn entry;
    for (uint64_t at = 0;
         dynamic && at < dynamic->p_filesz &&
         wk_module_read(module, dynamic->p_vaddr + at, &entry, sizeof entry) && entry.d_tag;
         at += sizeof entry) {
        if (entry.d_tag == DT_GNU_HASH)
            count = count_by_gnu_hash(module, entry.d_un.d_ptr);
        else if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
            values[entry.d_tag] = entry.d_un.d_val;
    }
    uint32_t chain_count;
    if (values[DT_HASH] && wk_module_read(module, values[DT_HASH] + 4, &chain_count, 4))
        count = chain_count;
    g_autoptr(GBytes) symbols =
        nt_module_read_bytes(module, values[DT_SYMTAB], count * sizeof(Elf64_Sym));
    g_autoptr(GBytes) strings = nt_module_read_bytes(module, values[DT_STRTAB], values[DT_STRSZ]);
    if (symbols && strings)
        add_symbols(table, g_bytes_get_data(symbols, NULL), g_bytes_get_size(symbols),
                    g_bytes_get_data(strings, NULL), g_bytes_get_size(strings));
}

/* Fedora and its kin keep the local symbols in an xz-compressed ELF file inside a section. */
static void add_mini_debug_info(nt_symbol_table *table, Elf *elf) {
    GElf_Shdr header;
    Elf_Scn *section = nt_section_named(elf, ".gnu_debugdata", &header);
    Elf_Data *packed = section ? elf_rawdata(section, NULL) : NULL;
    for (size_t room = packed ? 16 * packed->d_size : 0; room && room <= LARGEST_MINI_DEBUG_INFO;
         room *= 4) {
        g_autofree char *bytes = g_malloc(room);
        uint64_t memory_limit = LARGEST_MINI_DEBUG_INFO;
        size_t used = 0, size = 0;
        lzma_ret outcome = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &used,
                                                     packed->d_size, (uint8_t *)bytes, &size, room);
        if (outcome == LZMA_BUF_ERROR)
            continue;
        g_autoptr(Elf) inner = outcome == LZMA_OK ? elf_memory(bytes, size) : NULL;
        add_section(table, inner, ".symtab");
        return;
    }
}

/* Prefers `malloc` to `__libc_malloc`, and `free` to `cfree`. */
static int compare_symbols(const void *a, const void *b) {
    const nt_elf_symbol *left = a, *right = b;
    if (left->range.start != right->range.start)
        return left->range.start < right->range.start ? -1 : 1;
    int order = right->is_global - left->is_global;
    if (!order)
        order = (int)strspn(left->name, "_") - (int)strspn(right->name, "_");
    if (!order)
        order = (int)strlen(left->name) - (int)strlen(right->name);
    return order ? order : strcmp(left->name, right->name);
}

static nt_symbol_table *merge_aliases(nt_symbol_table *table) {
    g_array_sort(table->symbols, compare_symbols);
    nt_elf_symbol *symbols = (nt_elf_symbol *)table->symbols->data;
    guint count = 0;
    for (guint i = 0; i < table->symbols->len; i++) {
        nt_range *previous = count ? &symbols[count - 1].range : NULL;
        if (previous && previous->start == symbols[i].range.start)
            previous->end = MAX(previous->end, symbols[i].range.end);
        else
            symbols[count++] = symbols[i];
    }
    g_array_set_size(table->symbols, count);
    return table;
}

nt_symbol_table *nt_symbol_table_of_module(wk_module *module) {
    nt_symbol_table *table = new_table();
    g_autoptr(Elf) elf = nt_module_open_elf(module);
    if (!elf)
        return table;
    add_section(table, elf, ".symtab");
    if (!table->symbols->len) {
        add_dynamic_symbols(table, module);
        add_mini_debug_info(table, elf);
    }
    GElf_Shdr header;
    for (size_t i = 0; i < G_N_ELEMENTS(stub_sections); i++)
        if (nt_section_named(elf, stub_sections[i], &header))
            table->stubs[i] = (nt_range){header.sh_addr, header.sh_addr + header.sh_size};
    return merge_aliases(table);
}

nt_symbol_table *nt_symbol_table_of_file(Elf *elf) {
    nt_symbol_table *table = new_table();
    add_section(table, elf, ".symtab");
    return merge_aliases(table);
}

const nt_elf_symbol *nt_symbol_table_find(const nt_symbol_table *table, uint64_t address,
                                          uint64_t function_start) {
    if (!table)
        return NULL;
    const nt_elf_symbol *symbol = nt_find_range(table->symbols, address);
    if (symbol)
        return symbol;
    symbol = nt_find_range(table->symbols, function_start);
    return symbol && symbol->range.start == function_start ? symbol : NULL;
}

const nt_elf_symbol *nt_symbol_table_other_part(const nt_symbol_table *table,
                                                const nt_elf_symbol *symbol) {
    const char *cold = strstr(symbol->name, ".cold");
    size_t length = cold ? (size_t)(cold - symbol->name) : strlen(symbol->name);
    const nt_elf_symbol *found = NULL;
    for (guint i = 0; i < table->symbols->len; i++) {
        const nt_elf_symbol *other = &g_array_index(table->symbols, nt_elf_symbol, i);
        if (other == symbol || strncmp(other->name, symbol->name, length) != 0)
            continue;
        bool is_cold = g_str_has_prefix(other->name + length, ".cold");
        if (!is_cold && other->name[length])
            continue;
        if (found || is_cold == (cold != NULL))
            return NULL;
        found = other;
    }
    return found;
}

bool nt_symbol_table_is_stub(const nt_symbol_table *table, uint64_t address) {
    for (size_t i = 0; i < G_N_ELEMENTS(table->stubs); i++)
        if (table->stubs[i].start <= address && address < table->stubs[i].end)
            return true;
    return false;
}

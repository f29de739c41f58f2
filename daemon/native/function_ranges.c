/* Where functions start and end, according to the unwind tables. libdw only tells the range of one
 * row of a function's table. Compilers encode these fields in one way; others are left out. */
#include <dwarf.h>

#include "frame_tables.h"

static int compare_starts(const void *a, const void *b) {
    uint64_t left = ((const nt_range *)a)->start, right = ((const nt_range *)b)->start;
    return (left > right) - (left < right);
}

void nt_sort_ranges(GArray *rows) {
    g_array_sort(rows, compare_starts);
}

const void *nt_find_range(const GArray *rows, uint64_t address) {
    size_t size = g_array_get_element_size((GArray *)rows), low = 0, high = rows->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (((const nt_range *)(rows->data + middle * size))->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const nt_range *found = low ? (const nt_range *)(rows->data + (low - 1) * size) : NULL;
    return found && address < found->end ? found : NULL;
}

typedef struct {
    uint32_t length, common_entry;
    int32_t start; /* from this field */
    uint32_t size;
} eh_entry;

typedef struct {
    uint32_t length, common_entry;
    uint64_t start, size;
} debug_entry;

static nt_range range_of(const eh_entry *entry, uint64_t entry_address) {
    uint64_t start = entry_address + offsetof(eh_entry, start) + (uint64_t)(int64_t)entry->start;
    return (nt_range){start, start + entry->size};
}

bool nt_search_frame_index(wk_module *module, uint64_t address, nt_range *function) {
    struct {
        uint8_t version, pointer_encoding, count_encoding, row_encoding;
        int32_t table;
        uint32_t count;
    } header;
    struct {
        int32_t start, entry;
    } row;
    const Elf64_Phdr *segment = nt_segment_of_type(&module->headers, PT_GNU_EH_FRAME);
    if (!segment || !wk_module_read(module, segment->p_vaddr, &header, sizeof header) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    uint64_t base = segment->p_vaddr, entry_address = 0, start = 0;
    for (uint64_t low = 0, high = header.count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (!wk_module_read(module, base + sizeof header + middle * sizeof row, &row, sizeof row))
            return false;
        if (base + (uint64_t)(int64_t)row.start <= address) {
            start = base + (uint64_t)(int64_t)row.start;
            entry_address = base + (uint64_t)(int64_t)row.entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    eh_entry entry;
    if (!entry_address || !wk_module_read(module, entry_address, &entry, sizeof entry))
        return false;
    *function = range_of(&entry, entry_address);
    return function->start == start && address < function->end;
}

Elf_Data *nt_debug_frame(Elf *elf) {
    GElf_Shdr header;
    Elf_Scn *section = nt_section_named(elf, ".debug_frame", &header);
    if (!section || ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

static void list_eh_frame(Elf *elf, GArray *functions) {
    GElf_Shdr header;
    Elf_Scn *section = nt_section_named(elf, ".eh_frame", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    eh_entry entry;
    for (size_t at = 0; data && data->d_buf && at + sizeof entry <= data->d_size;
         at += sizeof entry.length + entry.length) {
        memcpy(&entry, (char *)data->d_buf + at, sizeof entry);
        nt_range function = range_of(&entry, header.sh_addr + at);
        if (entry.length && entry.common_entry != 0)
            g_array_append_val(functions, function);
    }
}

static void list_debug_frame(Elf *elf, GArray *functions) {
    Elf_Data *data = nt_debug_frame(elf);
    debug_entry entry;
    for (size_t at = 0; data && at + sizeof entry <= data->d_size;
         at += sizeof entry.length + entry.length) {
        memcpy(&entry, (char *)data->d_buf + at, sizeof entry);
        nt_range function = {entry.start, entry.start + entry.size};
        if (entry.common_entry != UINT32_MAX && entry.start)
            g_array_append_val(functions, function);
    }
}

GArray *nt_list_functions(wk_module *module) {
    GArray *functions = g_array_new(false, false, sizeof(nt_range));
    g_autoptr(Elf) elf = nt_module_open_elf(module);
    if (!nt_segment_of_type(&module->headers, PT_GNU_EH_FRAME))
        list_eh_frame(elf, functions);
    if (!module->go)
        list_debug_frame(elf, functions);
    nt_sort_ranges(functions);
    return functions;
}

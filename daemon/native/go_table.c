/* The layouts are those of pcHeader, _func, inlinedCall and moduledata in Go's runtime package. */
#include "go_table.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

typedef struct {
    uint32_t magic;
    uint8_t zeros[2], instruction_unit, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, values, functions; /* offsets from the header */
} go_header;

/* Offsets in a function's record. */
enum {
    NAME = 4,
    FRAME_SIZES = 16,
    FILES = 20,
    LINES = 24,
    VALUE_TABLE_COUNT = 28,
    UNIT = 32,
    START_LINE = 36, /* from 1.20 on */
};

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    INLINE_INDEX_TABLE = 2,
    INLINE_TREE_DATA = 3,
};

struct nt_go_table {
    wk_module *module; /* its owner */
    GBytes *storage;
    const uint8_t *bytes;
    uint64_t size;
    go_header header;
    uint64_t function_data; /* the address that inline trees are relative to, or 0 */
    char *standard_root;    /* what the standard library's files start with */
};

/* Whatever is out of bounds reads as 0, or as "". */
static uint32_t word_at(const nt_go_table *table, uint64_t offset) {
    uint32_t word = 0;
    if (offset < table->size && table->size - offset >= sizeof word)
        memcpy(&word, table->bytes + offset, sizeof word);
    return word;
}

static const char *string_at(const nt_go_table *table, uint64_t offset) {
    bool ends = offset < table->size && memchr(table->bytes + offset, 0, table->size - offset);
    return ends ? (const char *)table->bytes + offset : "";
}

static bool is_recent(const nt_go_table *table) {
    return table->header.magic == MAGIC_1_20;
}

static bool find_header(nt_go_table *table, uint64_t *address) {
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(table->storage, &size);
    go_header *header = &table->header;
    for (size_t at = 0; at + sizeof *header <= size; at += sizeof(uint64_t)) {
        memcpy(header, bytes + at, sizeof *header);
        if ((header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->zeros[0] &&
            !header->zeros[1] && header->pointer_size == sizeof(uint64_t) &&
            header->names < header->units && header->units < header->functions &&
            header->functions < size - at && header->function_count < size / 8) {
            table->bytes = bytes + at;
            table->size = size - at;
            *address += at;
            return true;
        }
    }
    return false;
}

/* The runtime's description of the module starts with the addresses of the header and the names. */
static void read_module_data(nt_go_table *table, Elf *elf, uint64_t header_address) {
    enum {
        TEXT = 22,
        FUNCTION_DATA_1_18 = 38,
        FUNCTION_DATA_1_20 = 40
    };
    GElf_Shdr section;
    if (!nt_section_named(elf, ".go.module", &section) &&
        !nt_section_named(elf, ".noptrdata", &section))
        return;
    g_autoptr(GBytes) data = nt_module_read_bytes(table->module, section.sh_addr, section.sh_size);
    size_t size = 0;
    const uint64_t *words = data ? g_bytes_get_data(data, &size) : NULL;
    for (size_t i = 0; i + FUNCTION_DATA_1_20 < size / sizeof *words; i++)
        if (words[i] == header_address && words[i + 1] == header_address + table->header.names) {
            table->header.text = words[i + TEXT];
            table->function_data =
                words[i + (is_recent(table) ? FUNCTION_DATA_1_20 : FUNCTION_DATA_1_18)];
            return;
        }
}

static char *find_standard_root(const nt_go_table *table) {
    static const char known_file[] = "runtime/proc.go";
    uint64_t at = table->header.files;
    for (const char *file; *(file = string_at(table, at)); at += strlen(file) + 1)
        if (g_str_has_suffix(file, known_file))
            return g_strndup(file, strlen(file) - strlen(known_file));
    return g_strdup("");
}

nt_go_table *nt_go_table_new(wk_module *module) {
    g_autoptr(Elf) elf = nt_module_open_elf(module);
    GElf_Shdr section;
    /* A C linker merges the table into other relocated constants. */
    if (!nt_section_named(elf, ".gopclntab", &section) &&
        !nt_section_named(elf, ".data.rel.ro.gopclntab", &section) &&
        !(nt_section_named(elf, ".go.buildinfo", &section) &&
          nt_section_named(elf, ".data.rel.ro", &section)))
        return NULL;
    nt_go_table *table = g_new0(nt_go_table, 1);
    table->module = module;
    table->storage = nt_module_read_bytes(module, section.sh_addr, section.sh_size);
    uint64_t address = section.sh_addr;
    if (table->storage && find_header(table, &address)) {
        read_module_data(table, elf, address);
        table->standard_root = find_standard_root(table);
        if (table->header.text)
            return table;
    }
    nt_go_table_free(table);
    return NULL;
}

void nt_go_table_free(nt_go_table *table) {
    g_clear_pointer(&table->storage, g_bytes_unref);
    g_free(table->standard_root);
    g_free(table);
}

static uint64_t start_of(const nt_go_table *table, uint64_t index) {
    return table->header.text + word_at(table, table->header.functions + 8 * index);
}

static uint64_t record_of(const nt_go_table *table, uint64_t index) {
    return table->header.functions + word_at(table, table->header.functions + 8 * index + 4);
}

/* Of the record's last fixed word, which has its flags and the number of its data. */
static uint64_t flags_offset(const nt_go_table *table, uint64_t record) {
    return record + START_LINE + (is_recent(table) ? 4 : 0);
}

static nt_go_function function_at(const nt_go_table *table, uint64_t index) {
    uint64_t record = record_of(table, index);
    uint32_t flags = word_at(table, flags_offset(table, record)) >> 8;
    return (nt_go_function){
        .start = start_of(table, index),
        .end = start_of(table, index + 1),
        .name = string_at(table, table->header.names + word_at(table, record + NAME)),
        .is_outermost = flags & FLAG_TOP_FRAME,
        .writes_sp = flags & FLAG_WRITES_SP,
        .record = record,
    };
}

bool nt_go_find(const nt_go_table *table, uint64_t address, nt_go_function *function) {
    uint64_t low = 0, high = table->header.function_count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    *function = function_at(table, low - 1);
    return address < function->end && *function->name;
}

static uint32_t read_varint(const nt_go_table *table, uint64_t *at) {
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32 && *at < table->size; shift += 7) {
        uint8_t byte = table->bytes[(*at)++];
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* A value table is pairs of a change of value, in zigzag form, and the length of code with it. */
static int32_t value_at(const nt_go_table *table, const nt_go_function *function, uint64_t field,
                        uint64_t address) {
    uint32_t offset = word_at(table, field), value = UINT32_MAX;
    uint64_t at = table->header.values + offset, end = function->start;
    for (bool first = true; offset; first = false) {
        uint32_t change = read_varint(table, &at);
        if (!change && !first)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)read_varint(table, &at) * table->header.instruction_unit;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t nt_go_frame_size(const nt_go_table *table, const nt_go_function *function,
                         uint64_t address) {
    return value_at(table, function, function->record + FRAME_SIZES, address);
}

static uint32_t line_at(const nt_go_table *table, const nt_go_function *function,
                        uint64_t address) {
    int32_t line = value_at(table, function, function->record + LINES, address);
    return (uint32_t)MAX(line, 0);
}

static uint32_t definition_line(const nt_go_table *table, const nt_go_function *function) {
    return is_recent(table) ? word_at(table, function->record + START_LINE)
                            : line_at(table, function, function->start);
}

/* Before 1.20 an inlined call does not say where its function starts, but a whole copy may. */
static uint32_t definition_line_by_name(const nt_go_table *table, uint32_t name) {
    for (uint64_t i = 0; i < table->header.function_count; i++)
        if (word_at(table, record_of(table, i) + NAME) == name) {
            nt_go_function function = function_at(table, i);
            return definition_line(table, &function);
        }
    return 0;
}

static bool is_standard(const nt_go_table *table, const nt_go_frame *frame) {
    if (*table->standard_root)
        return g_str_has_prefix(frame->file, table->standard_root);
    /* With -trimpath, others' paths start with a domain name. */
    return frame->file[strcspn(frame->file, "./")] == '/' &&
           !g_str_has_prefix(frame->name, "main.");
}

static void set_position(const nt_go_table *table, const nt_go_function *function, uint64_t address,
                         nt_go_frame *frame) {
    int32_t index = value_at(table, function, function->record + FILES, address);
    uint64_t slot = (uint64_t)word_at(table, function->record + UNIT) + (uint32_t)index;
    uint32_t file = word_at(table, table->header.units + 4 * slot);
    frame->file = index < 0 ? "" : string_at(table, table->header.files + file);
    frame->line = line_at(table, function, address);
    frame->is_standard = is_standard(table, frame);
}

/* Names the call that is inlined at `address`, and moves `address` to where its caller makes it. */
static bool leave_inlined(const nt_go_table *table, const nt_go_function *function,
                          uint64_t *address, nt_go_frame *frame) {
    uint64_t flags = flags_offset(table, function->record), tables = flags + 4;
    uint64_t table_count = word_at(table, function->record + VALUE_TABLE_COUNT);
    if (!table->function_data || table_count <= INLINE_INDEX_TABLE ||
        word_at(table, flags) >> 24 <= INLINE_TREE_DATA)
        return false;
    int32_t index = value_at(table, function, tables + 4 * INLINE_INDEX_TABLE, *address);
    uint32_t tree = word_at(table, tables + 4 * (table_count + INLINE_TREE_DATA));
    uint32_t call[5];
    size_t size = is_recent(table) ? 16 : 20;
    if (index < 0 || tree == UINT32_MAX ||
        !wk_module_read(table->module, table->function_data + tree + (uint64_t)index * size, call,
                        size))
        return false;
    uint32_t name = call[is_recent(table) ? 1 : 3], parent = call[is_recent(table) ? 2 : 4];
    uint64_t name_at = table->header.names + name;
    /* A later layout of the module's description must give no frames, not wrong ones. */
    if (name_at >= table->header.units || (name && table->bytes[name_at - 1]) ||
        parent >= function->end - function->start)
        return false;
    frame->name = string_at(table, name_at);
    frame->definition_line = is_recent(table) ? call[3] : definition_line_by_name(table, name);
    set_position(table, function, *address, frame);
    *address = function->start + parent;
    return true;
}

size_t nt_go_frames(const nt_go_table *table, const nt_go_function *function, uint64_t address,
                    nt_go_frame *frames, size_t capacity) {
    size_t count = 0;
    while (count + 1 < capacity && leave_inlined(table, function, &address, &frames[count]))
        count++;
    nt_go_frame *frame = &frames[count];
    *frame = (nt_go_frame){function->name, .definition_line = definition_line(table, function)};
    set_position(table, function, address, frame);
    /* The function's file is that of its first instruction, whatever is inlined here. */
    nt_go_frame first = *frame;
    set_position(table, function, function->start, &first);
    if (!g_str_equal(first.file, frame->file)) {
        *frame = first;
        frame->line = 0;
    }
    return count + 1;
}

/* Capstone 4 lacks part of AVX-512 and all that is newer, and misreads the length of some that it
 * has. The newer encodings are regular, so their length is measured here without knowing them. */
#if defined(__x86_64__)

#include <capstone.h>
#include <dlfcn.h>

#include "instructions.h"

enum {
    LONGEST_INSTRUCTION = 15,
    VEX3 = 0xc4,
    VEX2 = 0xc5,
    EVEX = 0x62,
};

const char nt_instruction_set[] = "x86-64";

/* It is loaded only when needed: its 77,000 relocations would cost every start time and memory.
 * The lock is held while it is used, because it sorts some of its tables on first use. */
static struct {
    GMutex lock;
    csh handle;
    cs_insn *decoded;
    typeof(cs_disasm_iter) *decode;
} capstone;

static bool load_capstone(GError **error) {
    if (capstone.decoded)
        return true;
    const char *name = "libcapstone.so." G_STRINGIFY(CS_API_MAJOR);
    void *library = dlopen(name, RTLD_NOW);
    typeof(cs_open) *open_handle = library ? dlsym(library, "cs_open") : NULL;
    if (!open_handle || open_handle(CS_ARCH_X86, CS_MODE_64, &capstone.handle) != CS_ERR_OK)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "%s cannot be loaded; install it, on Debian as libcapstone%d", name,
                       CS_API_MAJOR);
    typeof(cs_option) *set_option = dlsym(library, "cs_option");
    typeof(cs_malloc) *allocate = dlsym(library, "cs_malloc");
    set_option(capstone.handle, CS_OPT_DETAIL, CS_OPT_ON);
    capstone.decode = dlsym(library, "cs_disasm_iter");
    capstone.decoded = allocate(capstone.handle);
    return true;
}

static bool is_one_of(uint8_t byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

/* Of a ModRM byte, with the index and the displacement that it calls for. */
static size_t operand_length(const uint8_t *modrm) {
    unsigned mode = modrm[0] >> 6, base = modrm[0] & 7;
    if (mode == 3)
        return 1;
    bool has_index = base == 4;
    base = has_index ? modrm[1] & 7 : base;
    return 1 + has_index + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* Of an opcode of this map and all that follows it, or 0 if the map is unknown. */
static size_t length_from_opcode(unsigned map, const uint8_t *opcode) {
    if (map == 1 && *opcode == 0x77) /* vzeroupper */
        return 1;
    bool has_constant =
        map == 3 || (map == 1 && is_one_of(*opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"));
    return is_one_of(map, "\1\2\3\5\6") ? 1 + operand_length(opcode + 1) + has_constant : 0;
}

/* 0 unless the encoding alone tells. It reads up to twice the longest instruction. */
static size_t measure(const uint8_t *code) {
    const uint8_t *at = code;
    while (at - code < LONGEST_INSTRUCTION &&
           is_one_of(*at, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"))
        at++;
    size_t escape = 0;
    unsigned map = 0;
    if (*at == VEX2 || *at == VEX3 || *at == EVEX) {
        escape = *at == VEX2 ? 2 : *at == VEX3 ? 3 : 4;
        map = *at == VEX2 ? 1 : at[1] & (*at == VEX3 ? 31 : 7);
    } else {
        at += *at >> 4 == 4; /* REX */
        bool is_group = is_one_of(at[1], "\x01\x0d\x18\x1c\x1e\xae\xc7");
        map = *at != 0x0f ? 0 : at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : is_group;
        escape = map == 1 ? 1 : 2;
    }
    size_t rest = length_from_opcode(map, at + escape), length = at - code + escape + rest;
    return rest && length <= LONGEST_INSTRUCTION ? length : 0;
}

static nt_flow flow_of(const cs_insn *decoded) {
    switch (decoded->id) {
    case X86_INS_JMP:
    case X86_INS_LJMP:
        return NT_FLOW_JUMP;
    case X86_INS_CALL:
        return NT_FLOW_CALL;
    case X86_INS_RET:
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
        return NT_FLOW_STOP;
    case X86_INS_LOOP:
    case X86_INS_LOOPE:
    case X86_INS_LOOPNE:
    case X86_INS_XBEGIN:
        return NT_FLOW_BRANCH;
    default:
        return memchr(decoded->detail->groups, CS_GRP_JUMP, decoded->detail->groups_count)
                   ? NT_FLOW_BRANCH
                   : NT_FLOW_ON;
    }
}

static void take_operands(const cs_x86 *detail, nt_instruction *result) {
    for (size_t i = 0; i < MIN(detail->op_count, G_N_ELEMENTS(result->operands)); i++) {
        const cs_x86_op *given = &detail->operands[i];
        nt_operand *operand = &result->operands[i];
        if (given->type == X86_OP_REG)
            operand->reg = given->reg;
        else if (given->type == X86_OP_IMM)
            *operand = (nt_operand){.is_constant = true, .value = given->imm};
        else if (given->mem.base == X86_REG_RIP)
            result->reference = result->range.end + (uint64_t)given->mem.disp;
        else
            *operand = (nt_operand){.base = given->mem.base,
                                    .scale = given->mem.index ? given->mem.scale : 0,
                                    .value = given->mem.disp};
    }
    if (result->flow != NT_FLOW_ON && result->flow != NT_FLOW_STOP &&
        result->operands[0].is_constant)
        result->target = (uint64_t)result->operands[0].value;
}

static const char *list_bytes(const uint8_t *code, size_t size, GStringChunk *strings) {
    g_autoptr(GString) text = g_string_new("(undecoded)");
    for (size_t i = 0; i < MIN(size, LONGEST_INSTRUCTION); i++)
        g_string_append_printf(text, " %02x", code[i]);
    if (size > LONGEST_INSTRUCTION)
        g_string_append_printf(text, " and %zu more bytes", size - LONGEST_INSTRUCTION);
    return g_string_chunk_insert(strings, text->str);
}

/* With registers from 16 on, capstone 4 can take an ordinary index for a vector. */
static bool has_false_index(const cs_insn *decoded) {
    const char *memory = strchr(decoded->op_str, '['),
               *vector = memory ? strstr(memory, "mm") : NULL;
    return vector && vector < strchr(memory, ']') && !strstr(decoded->mnemonic, "gather") &&
           !strstr(decoded->mnemonic, "scatter");
}

/* False if not even its length is known. */
static bool decode(const uint8_t *code, uint64_t address, uint64_t end, GStringChunk *strings,
                   nt_instruction *result) {
    size_t measured = measure(code), left = end - address;
    const uint8_t *next = code;
    uint64_t next_address = address;
    const cs_insn *decoded = capstone.decoded;
    if (!capstone.decode(capstone.handle, &next, &left, &next_address, capstone.decoded) ||
        (measured && measured != decoded->size) || has_false_index(decoded)) {
        *result = (nt_instruction){{address, address + measured},
                                   .text = list_bytes(code, measured, strings)};
        return measured && measured <= end - address;
    }
    g_autofree char *text =
        g_strjoin(" ", decoded->mnemonic, *decoded->op_str ? decoded->op_str : NULL, NULL);
    *result = (nt_instruction){{address, next_address},
                               g_string_chunk_insert_const(strings, text),
                               flow_of(decoded),
                               .is_decoded = true,
                               .operation = decoded->id};
    take_operands(&decoded->detail->x86, result);
    return true;
}

static uint64_t next_start(const GArray *known_starts, uint64_t after, uint64_t end) {
    for (guint i = 0; i < known_starts->len; i++) {
        uint64_t start = g_array_index(known_starts, uint64_t, i);
        end = start > after ? MIN(start, end) : end;
    }
    return end;
}

bool nt_disassemble(wk_module *module, nt_range range, GArray *known_starts, GArray *instructions,
                    GStringChunk *strings, GError **error) {
    size_t size = range.end - range.start;
    g_autofree uint8_t *bytes = g_malloc0(size + 2 * LONGEST_INSTRUCTION);
    if (!wk_module_read(module, range.start, bytes, size))
        return wk_fail(error, WK_ERROR_NOT_FOUND, "it cannot be read from %s", module->path);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&capstone.lock);
    if (!load_capstone(error))
        return false;
    nt_instruction each;
    for (uint64_t at = range.start; at < range.end; at = each.range.end) {
        const uint8_t *code = bytes + (at - range.start);
        if (!decode(code, at, range.end, strings, &each)) {
            uint64_t end = next_start(known_starts, at, range.end);
            each = (nt_instruction){
                {at, end}, list_bytes(code, end - at, strings), .flow = NT_FLOW_UNKNOWN};
        }
        if (each.target)
            g_array_append_val(known_starts, each.target);
        g_array_append_val(instructions, each);
    }
    return true;
}

uint64_t nt_slot_of_stub(wk_module *module, uint64_t address) {
    uint8_t code[11];
    if (!wk_module_read(module, address, code, sizeof code))
        return 0;
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    at += code[at] == 0xf2;                                       /* bnd */
    int32_t distance;
    memcpy(&distance, code + at + 2, sizeof distance);
    return code[at] == 0xff && code[at + 1] == 0x25 ? address + at + 6 + (uint64_t)(int64_t)distance
                                                    : 0;
}

#endif

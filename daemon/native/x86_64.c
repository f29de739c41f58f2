#if defined(__x86_64__)

#include <sys/ucontext.h>
#include <sys/user.h>

#include "module.h"
#include "processor.h"

/* DWARF's numbers. */
enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

enum {
    WORD = 8,
    LONGEST_CALL = 7, /* without prefixes */
    LONGEST_PROLOGUE = 192,
    LARGEST_FUNCTION = 1 << 20,
};

const nt_processor nt_cpu = {
    .elf_machine = EM_X86_64,
    .sp = RSP,
    .fp = RBP,
    .pc = RIP,
    .return_address = RIP,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .red_zone = 128,
};

static void set_registers(wk_registers *registers, const uint8_t *order, const uint64_t *words) {
    *registers = (wk_registers){0};
    for (size_t i = 0; i <= RIP; i++)
        nt_set_register(registers, order ? order[i] : i, words[i]);
    registers->pc = registers->values[RIP];
}

void wk_registers_from_perf(wk_registers *registers, const uint64_t *words) {
    static const uint8_t order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                    R8,  R9,  R10, R11, R12, R13, R14, R15};
    set_registers(registers, order, words);
}

void wk_registers_from_ptrace(wk_registers *registers, const void *user_registers) {
    const struct user_regs_struct *r = user_registers;
    const uint64_t words[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
                              r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip};
    set_registers(registers, NULL, words);
}

void wk_registers_from_blocked(wk_registers *registers, uint64_t sp, uint64_t pc) {
    *registers = (wk_registers){.pc = pc};
    nt_set_register(registers, RSP, sp);
}

uint64_t wk_registers_sp(const wk_registers *registers) {
    return registers->values[RSP];
}

static int32_t int32_at(const uint8_t *bytes) {
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* The length of `call r/m64` at `code`, or 0 if it is something else. */
static size_t indirect_call_length(const uint8_t *code, size_t available) {
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    unsigned mode = code[1] >> 6, base = code[1] & 7;
    if (mode == 3)
        return 2;
    bool has_index = base == 4;
    if (has_index && available > 2)
        base = code[2] & 7;
    size_t displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
    return 2 + has_index + displacement;
}

nt_call nt_call_before(wk_module *module, uint64_t return_address) {
    uint8_t code[LONGEST_CALL];
    if (!wk_module_read(module, return_address - sizeof code, code, sizeof code))
        return (nt_call){0};
    const uint8_t *end = code + sizeof code;
    if (end[-5] == 0xe8) {
        uint64_t target = return_address + (uint64_t)(int64_t)int32_at(end - 4);
        if (wk_module_read(module, target, &(uint8_t){0}, 1))
            return (nt_call){true, target};
    }
    for (size_t length = 2; length <= sizeof code; length++)
        if (indirect_call_length(end - length, length) == length)
            return (nt_call){true, 0};
    return (nt_call){0};
}

bool nt_is_at_boundary(wk_module *module, uint64_t address) {
    static const char *const openings[] = {
        "\xc3",             /* ret */
        "\xff\x25",         /* jmp *slot(%rip), as in a PLT */
        "\xf2\xff\x25",     /* the same with a bnd prefix */
        "\xf3\x0f\x1e\xfa", /* endbr64 */
        "\x55\x48\x89\xe5", /* push %rbp; mov %rsp, %rbp */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        char code[4];
        size_t length = strlen(openings[i]);
        if (wk_module_read(module, address, code, length) && !memcmp(code, openings[i], length))
            return true;
    }
    return false;
}

bool nt_is_at_system_call(wk_module *module, uint64_t address) {
    uint8_t code[4];
    return wk_module_read(module, address - 2, code, sizeof code) &&
           (!memcmp(code, "\x0f\x05", 2) || !memcmp(code + 2, "\x0f\x05", 2));
}

static void start_rule(nt_rule *rule, uint8_t base, int32_t offset, uint32_t kept) {
    rule->kind = NT_RULE_STEP;
    rule->cfa = (nt_location){.base = base, .offset = offset};
    rule->kept = kept;
    rule->saved_count = 0;
}

static void add_saved(nt_rule *rule, uint8_t target, int32_t offset) {
    rule->saved[rule->saved_count++] = (nt_location){.target = target, .offset = offset};
}

void nt_set_entry_rule(nt_rule *rule) {
    start_rule(rule, RSP, WORD, nt_cpu.callee_saved);
    add_saved(rule, RIP, -WORD);
}

void nt_set_frame_pointer_rule(nt_rule *rule) {
    start_rule(rule, RBP, 2 * WORD, 0);
    add_saved(rule, RIP, -WORD);
    add_saved(rule, RBP, -2 * WORD);
}

void nt_set_go_rule(nt_rule *rule, int32_t frame_size) {
    start_rule(rule, RSP, frame_size + WORD, frame_size ? 0 : 1 << RBP);
    add_saved(rule, RIP, -WORD);
    if (frame_size)
        add_saved(rule, RBP, -2 * WORD);
}

bool nt_set_signal_rule(nt_rule *rule, wk_module *module, uint64_t address) {
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const uint8_t trampoline[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    static const int starts[] = {1, 0, -7};
    /* The order of the registers in the ucontext_t that is at sp. */
    static const uint8_t order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                    RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        uint8_t code[sizeof trampoline];
        if (!wk_module_read(module, address + (uint64_t)starts[i], code, sizeof code) ||
            memcmp(code, trampoline, sizeof code) != 0)
            continue;
        start_rule(rule, RSP, offsetof(ucontext_t, uc_mcontext), 0);
        for (size_t slot = 0; slot < sizeof order; slot++)
            add_saved(rule, order[slot], (int32_t)slot * WORD);
        rule->is_signal = rule->interrupts = true;
        return true;
    }
    return false;
}

/* Whether these bytes, if they start an instruction, give sp a value known only at run time.
 * Bytes that merely look so cost a truncated stack, never a wrong one. */
static bool varies_sp(const uint8_t *code) {
    bool wide = (code[0] & 0xfb) == 0x48;
    bool to_sp = (code[2] & 0xc7) == 0xc4;
    unsigned source = (code[2] >> 3 & 7) | (code[0] & 4) << 1;
    bool subtracts = code[1] == 0x29;
    bool moves = code[1] == 0x89 && source != 5; /* but for the epilogue's, from rbp */
    bool aligns = code[0] == 0x48 && (code[1] == 0x83 || code[1] == 0x81) && code[2] == 0xe4;
    return (wide && to_sp && (subtracts || moves)) || aligns;
}

/* N, if `sub $N, %rsp` is at `code`; else 0. */
static int64_t reserved_at(const uint8_t *code, size_t available) {
    if (available >= 4 && !memcmp(code, "\x48\x83\xec", 3))
        return code[3];
    if (available >= 4 && !memcmp(code, "\x48\x83\xc4\x80", 4)) /* add $-128 */
        return 128;
    return available >= 7 && !memcmp(code, "\x48\x81\xec", 3) ? int32_at(code + 3) : 0;
}

/* The room that the prologue makes, given the code up to the address; negative if that is unclear.
 * An answer too small would point among the variables, where old return addresses lie about. */
static int64_t reserved_by_prologue(const uint8_t *code, size_t size) {
    int64_t total = 0, last = 0;
    for (size_t at = 0; at < size; at++) {
        if (size - at >= 3 && !memcmp(code + at, "\x4c\x39\xdc", 3))
            return -1; /* cmp %r11, %rsp: the loop that probes a very large frame */
        int64_t amount = reserved_at(code + at, size - at);
        if (!amount)
            continue;
        /* Against stack clashes, a large frame is made one page at a time. */
        if (at < LONGEST_PROLOGUE && (!last || last == NT_PAGE_SIZE))
            total += last = amount;
        else if (amount != WORD) /* which only aligns some call's arguments */
            return -1;
    }
    return total;
}

/* The size of the arguments that a call has on the stack, if the code after it removes them. */
static int64_t pushed_arguments(const uint8_t *after, size_t available, int64_t reserved) {
    const uint8_t *add = memmem(after, MIN(available, 12), "\x48\x83\xc4", 3);
    if (!add || add + 3 >= after + available || add[3] >= 128 || memchr(after, 0xe8, add - after))
        return 0;
    /* An epilogue removes the variables, and may remove the arguments along with them. */
    const uint8_t *next = add + 4;
    bool pops = next + 1 < after + available &&
                ((next[0] & 0xf8) == 0x58 || (next[0] == 0x41 && (next[1] & 0xf8) == 0x58));
    return pops ? MAX(add[3] - reserved, 0) & -(2 * WORD) : add[3];
}

int32_t nt_measure_fp_height(wk_module *module, uint64_t address, const nt_rule *rule) {
    uint64_t start, end;
    if (rule->cfa.offset != 2 * WORD || !wk_module_function_range(module, address, &start, &end) ||
        end - start > LARGEST_FUNCTION)
        return NT_HEIGHT_VARIES;
    g_autoptr(GBytes) bytes = nt_module_read_bytes(module, start, end - start);
    size_t size = 0;
    const uint8_t *code = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    /* The cold part of a function has a table entry of its own, but no prologue. */
    if (!code || !memmem(code, MIN(size, LONGEST_PROLOGUE), "\x48\x89\xe5", 3))
        return NT_HEIGHT_VARIES;
    for (size_t at = 0; at + 3 <= size; at++)
        if (varies_sp(code + at))
            return NT_HEIGHT_VARIES;
    int64_t pushed = 0;
    for (size_t i = 0; i < rule->saved_count; i++)
        pushed = MAX(pushed, -(int64_t)rule->saved[i].offset - 2 * WORD);
    size_t position = address - start;
    int64_t reserved = reserved_by_prologue(code, position), height = pushed + reserved;
    if (reserved < 0)
        return NT_HEIGHT_VARIES;
    if (rule->call.is_call) {
        /* sp is aligned at a call, for which clang pushes a register that it does not save. */
        height += height & WORD;
        height += pushed_arguments(code + position + 1, size - position - 1, reserved);
    }
    return height < INT32_MAX ? (int32_t)height : NT_HEIGHT_VARIES;
}

/* It keeps the goroutine, and below that the depth in its stack, which may move. If it was on the
 * system stack already, it keeps sp itself. Where differs between releases, so the code that loads
 * them after the call is asked. */
bool nt_go_sp_before_cgo_call(wk_module *module, uint64_t return_address, nt_stack *stack,
                              uint64_t sp, uint64_t *before) {
    uint8_t code[32];
    if (!wk_module_read(module, return_address, code, sizeof code))
        return false;
    if (!memcmp(code, "\x48\x8b\x34\x24", 4)) /* mov (%rsp), %rsi */
        return nt_stack_read(stack, sp, before);
    if (!memcmp(code, "\x48\x8b\x74\x24", 4)) /* mov N(%rsp), %rsi */
        return nt_stack_read(stack, sp + code[4], before);
    const uint8_t *load = memmem(code, sizeof code - 1, "\x48\x8b\x7c\x24", 4); /* to %rdi */
    uint64_t depth, goroutine, top;
    if (!load || !nt_stack_read(stack, sp + load[4], &goroutine) ||
        !nt_stack_read(stack, sp + load[4] - WORD, &depth) ||
        !nt_stack_read(stack, goroutine + WORD, &top))
        return false;
    *before = top - depth;
    return true;
}

#endif

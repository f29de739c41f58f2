#include "listing.h"

#include "callees.h"
#include "instructions.h"

enum {
    MOST_BYTES = 1 << 18,
    MOST_TABLES = 1024,
    MOST_TABLE_JUMPS = 1 << 15,
};

typedef struct {
    wk_module *module;
    wk_code *code;
    GArray *instructions;
    unsigned tables, table_jumps;
    unsigned undecoded, unknown_runs, unknown_jumps;
    bool has_lines;
} listing;

static bool is_text(const char *raw, const char *valid) {
    if (g_str_equal(raw, valid))
        return true;
    g_autofree char *mended = g_utf8_validate(raw, -1, NULL) ? NULL : g_utf8_make_valid(raw, -1);
    return g_strcmp0(mended, valid) == 0;
}

bool nt_is_frame(const wk_frame *of_symbol, const wk_frame *of_table) {
    return of_symbol->line == of_table->line && is_text(of_symbol->name, of_table->name) &&
           is_text(of_symbol->file, of_table->file);
}

/* Without a line of its own, code is at the call that it was inlined by. */
static uint32_t place_of(listing *self, uint64_t address) {
    g_autofree wk_symbol *symbol = nt_make_passing_symbol(self->module, address);
    uint32_t place = 0;
    for (uint32_t i = 0; i < symbol->count; i++) {
        const wk_symbol_frame *each = &symbol->frames[i];
        if (!each->line)
            continue;
        const wk_frame *function = &each->function;
        uint32_t source =
            wk_code_add_source(self->code, function->name, function->file, function->line);
        place = wk_code_add_place(
            self->code, &(wk_code_place){source, each->line, each->column, .caller = place});
    }
    self->has_lines |= place != 0;
    return place;
}

/* NULL for a jump within the function. */
static char *callee_of(const listing *self, const nt_instruction *each) {
    if (each->target)
        return each->flow == NT_FLOW_CALL || !nt_find_range(self->instructions, each->target)
                   ? nt_name_of_callee(self->module, each->target)
                   : NULL;
    return each->reference ? nt_name_in_slot(self->module, each->reference) : NULL;
}

static GArray *read_table(listing *self, guint index) {
    GArray *targets = self->tables++ < MOST_TABLES && self->table_jumps < MOST_TABLE_JUMPS
                          ? nt_read_jump_table(self->module, self->instructions, index)
                          : NULL;
    self->table_jumps += targets ? targets->len : 0;
    self->unknown_jumps += !targets;
    return targets;
}

static void add_instruction(listing *self, guint index) {
    const nt_instruction *each = &g_array_index(self->instructions, nt_instruction, index);
    wk_code_instruction row = {each->range.start, (uint32_t)(each->range.end - each->range.start),
                               .text = each->text};
    g_mutex_lock(&self->module->names->reading);
    row.place = place_of(self, row.address);
    g_autofree char *note = callee_of(self, each);
    g_mutex_unlock(&self->module->names->reading);

    row.stops = each->flow == NT_FLOW_JUMP || each->flow == NT_FLOW_STOP ||
                (each->flow == NT_FLOW_CALL && note && nt_never_returns(note));
    bool is_computed = each->flow == NT_FLOW_JUMP && !each->target && !each->reference;
    g_autoptr(GArray) cases = is_computed ? read_table(self, index) : NULL;
    if (is_computed)
        note = cases ? g_strdup_printf("a table of %u targets", cases->len)
                     : g_strdup("its targets are not known");
    row.note = note;
    wk_code_add_instruction(self->code, &row);
    for (guint i = 0; cases && i < cases->len; i++)
        wk_code_add_jump(self->code, g_array_index(cases, uint64_t, i));
    if (each->target && each->flow != NT_FLOW_CALL)
        wk_code_add_jump(self->code, each->target);
    self->undecoded += !each->is_decoded && each->flow != NT_FLOW_UNKNOWN;
    self->unknown_runs += each->flow == NT_FLOW_UNKNOWN;
}

static void add_notices(const listing *self) {
    if (self->undecoded)
        wk_code_add_notice(self->code, "instructions that capstone cannot decode show as bytes: %u",
                           self->undecoded);
    if (self->unknown_runs)
        wk_code_add_notice(self->code,
                           "some bytes are no instruction that Wick knows, so the listing goes on "
                           "only where a jump leads, and the graph may lack edges");
    if (self->unknown_jumps)
        wk_code_add_notice(self->code,
                           "jumps to a computed address, such as tail calls, have no edges: %u",
                           self->unknown_jumps);
    if (!self->has_lines)
        wk_code_add_notice(
            self->code, "%s has no source lines for it%s", self->module->path,
            self->module->path[0] == '/' ? "; build it with -g, or install its debug files" : "");
}

bool nt_list_function(wk_module *module, const GArray *parts, wk_code *code, GError **error) {
    g_autoptr(GArray) instructions = g_array_new(false, false, sizeof(nt_instruction));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    g_autoptr(GArray) known_starts = g_array_new(false, false, sizeof(uint64_t));
    uint64_t room = MOST_BYTES;
    for (guint i = 0; i < parts->len; i++) {
        nt_range part = g_array_index(parts, nt_range, i);
        if (part.end - part.start > room) {
            part.end = part.start + room;
            wk_code_add_notice(code, "only its first %d KiB are shown", MOST_BYTES >> 10);
        }
        room -= part.end - part.start;
        if (!nt_disassemble(module, part, known_starts, instructions, strings, error))
            return false;
    }
    listing self = {module, code, .instructions = instructions};
    for (guint i = 0; i < instructions->len; i++)
        add_instruction(&self, i);
    wk_code_add_control_flow(code);
    add_notices(&self);
    return true;
}

/* A view's life, and its instructions and heat. */
#include "internal.h"
#include "wick/sites.h"

const char *code_keep(wk_code *code, const char *text) {
    if (!text || g_utf8_validate(text, -1, NULL))
        return g_string_chunk_insert_const(code->strings, text ? text : "");
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(code->strings, valid);
}

static void clear_phase(void *data) {
    code_phase *phase = data;
    for (guint id = 1; id <= phase->blocks->len; id++)
        g_array_unref(CODE_ROW(phase->blocks, code_block, id)->successors);
    g_array_unref(phase->nodes);
    g_array_unref(phase->edges);
    g_array_unref(phase->blocks);
}

wk_code *wk_code_new(const wk_frame *frame, const char *instruction_set, wk_address_style style) {
    wk_code *code = g_new(wk_code, 1);
    *code = (wk_code){
        .strings = g_string_chunk_new(4096),
        .title = "",
        .address_style = style,
        .notices = g_ptr_array_new(),
        .sources = g_array_new(false, false, sizeof(code_source)),
        .places = g_array_new(false, false, sizeof(wk_code_place)),
        .instructions = g_array_new(false, false, sizeof(code_instruction)),
        .handlers = g_array_new(false, false, sizeof(code_handler)),
        .lines = g_array_new(false, false, sizeof(code_line)),
        .phases = g_array_new(false, false, sizeof(code_phase)),
        .jumps = g_array_new(false, false, sizeof(uint64_t)),
        .origins = g_array_new(false, true, sizeof(uint32_t)),
        .source_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .place_ids =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
    };
    g_array_set_clear_func(code->phases, clear_phase);
    code->instruction_set = code_keep(code, instruction_set);
    wk_code_set_frame(code, frame);
    wk_code_add_source(code, frame->name, frame->file, frame->line);
    return code;
}

void wk_code_free(wk_code *code) {
    GArray *arrays[] = {code->sources, code->places, code->instructions, code->handlers,
                        code->lines,   code->phases, code->jumps,        code->origins};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(code->notices);
    g_hash_table_unref(code->source_ids);
    g_hash_table_unref(code->place_ids);
    g_string_chunk_free(code->strings);
    g_free(code);
}

const wk_frame *wk_code_frame(const wk_code *code) {
    return &code->frame;
}

void wk_code_set_frame(wk_code *code, const wk_frame *frame) {
    code->frame = (wk_frame){.name = code_keep(code, frame->name),
                             .file = code_keep(code, frame->file),
                             .language = code_keep(code, frame->language),
                             .line = frame->line,
                             .category = frame->category};
}

void wk_code_set_title(wk_code *code, const char *title) {
    code->title = code_keep(code, title);
}

void wk_code_add_notice(wk_code *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *kept = code_keep(code, text);
    if (!g_ptr_array_find(code->notices, kept, NULL))
        g_ptr_array_add(code->notices, (void *)kept);
}

static code_instruction *last_instruction(const wk_code *code) {
    GArray *all = code->instructions;
    return all->len ? CODE_ROW(all, code_instruction, all->len) : NULL;
}

void wk_code_add_instruction(wk_code *code, const wk_code_instruction *instruction) {
    const code_instruction *last = last_instruction(code);
    bool is_full = code->instructions->len == WK_CODE_MAX_INSTRUCTIONS;
    if (is_full && !code->skipped_instruction)
        wk_code_add_notice(code, "only the first %d instructions are shown",
                           WK_CODE_MAX_INSTRUCTIONS);
    code->skipped_instruction = is_full || (last && instruction->address <= last->given.address);
    if (code->skipped_instruction)
        return;
    code_instruction row = {.given = *instruction, .first_jump = code->jumps->len};
    row.given.text = code_keep(code, instruction->text);
    row.given.note = code_keep(code, instruction->note);
    g_array_append_val(code->instructions, row);
}

void wk_code_add_jump(wk_code *code, uint64_t target) {
    code_instruction *last = last_instruction(code);
    if (!last || code->skipped_instruction)
        return;
    g_array_append_val(code->jumps, target);
    last->jump_count++;
}

void wk_code_add_handler(wk_code *code, uint64_t start, uint64_t end, uint64_t target) {
    code_handler handler = {start, end, target};
    g_array_append_val(code->handlers, handler);
}

uint32_t code_instructions_before(const wk_code *code, uint64_t address) {
    uint32_t low = 0, high = code->instructions->len;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (g_array_index(code->instructions, code_instruction, middle).given.address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t code_instruction_at(const wk_code *code, uint64_t address) {
    uint32_t index = code_instructions_before(code, address);
    return index < code->instructions->len &&
                   g_array_index(code->instructions, code_instruction, index).given.address ==
                       address
               ? index
               : CODE_NO_INDEX;
}

void code_add_heat(wk_code_heat *sum, const wk_code_heat *more) {
    wk_add_weight(&sum->self, more->self);
    wk_add_weight(&sum->callees, more->callees);
}

void wk_code_heat_address(wk_code *code, uint64_t address, const wk_code_heat *heat) {
    code_add_heat(&code->heat, heat);
    uint32_t id = code_instructions_before(code, address + 1);
    code_instruction *row = id ? CODE_ROW(code->instructions, code_instruction, id) : NULL;
    if (row && address - row->given.address < MAX(row->given.size, 1))
        code_add_heat(&row->heat, heat);
}

void wk_code_heat_line(wk_code *code, uint32_t source, uint32_t line, const wk_code_heat *heat) {
    if (source == WK_OWN_SOURCE)
        code_add_heat(&code->heat, heat);
    code_line row = {source, line, *heat};
    if (line)
        g_array_append_val(code->lines, row);
}

static void edit_text(wk_code *code, const char **text, wk_code_text_editor *edit, void *data) {
    g_autofree char *edited = **text ? edit(*text, data) : NULL;
    if (edited)
        *text = code_keep(code, edited);
}

void wk_code_edit_texts(wk_code *code, wk_code_text_editor *edit, void *data) {
    for (guint p = 1; p <= code->phases->len; p++) {
        code_phase *phase = CODE_ROW(code->phases, code_phase, p);
        edit_text(code, &phase->text, edit, data);
        for (guint id = 1; id <= phase->nodes->len; id++) {
            edit_text(code, &CODE_ROW(phase->nodes, code_node, id)->given.label, edit, data);
            edit_text(code, &CODE_ROW(phase->nodes, code_node, id)->given.detail, edit, data);
        }
    }
    for (guint id = 1; id <= code->instructions->len; id++) {
        wk_code_instruction *each = &CODE_ROW(code->instructions, code_instruction, id)->given;
        edit_text(code, &each->text, edit, data);
        edit_text(code, &each->note, edit, data);
    }
}

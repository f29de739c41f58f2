/* The JSON form, whose rows count from 0. */
#include "internal.h"

static const char *const PHASE_KINDS[] = {"graph", "schedule", "cfg", "text"};
static const char *const EDGE_KINDS[] = {"value",       "effect", "control", "context",
                                         "frame-state", "next",   "jump",    "handler"};

static void write_index(wk_json *json, const char *key, uint32_t id) {
    if (id)
        wk_json_int(json, key, id - 1);
}

static void write_text(wk_json *json, const char *key, const char *text) {
    if (*text)
        wk_json_string(json, key, text);
}

static void write_flag(wk_json *json, const char *key, bool is_set) {
    if (is_set)
        wk_json_bool(json, key, true);
}

static bool has_weight(const wk_code_weight *weight) {
    return weight->samples || weight->cpu_ns || weight->wall_ns;
}

static void write_weight(wk_json *json, const char *key, const wk_code_weight *weight) {
    if (!has_weight(weight))
        return;
    wk_json_begin_object(json, key);
    wk_json_int(json, "samples", weight->samples);
    wk_json_int(json, "cpuNs", weight->cpu_ns);
    wk_json_int(json, "wallNs", weight->wall_ns);
    wk_json_end_object(json);
}

static void write_heat(wk_json *json, const wk_code_heat *heat) {
    write_weight(json, "heat", &heat->self);
    write_weight(json, "calleeHeat", &heat->callees);
}

static void write_sources(const wk_code *code, wk_json *json) {
    wk_json_begin_array(json, "sources");
    for (guint id = 1; id <= code->sources->len; id++) {
        const code_source *source = CODE_ROW(code->sources, code_source, id);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "function", source->function);
        wk_json_string(json, "file", source->file);
        wk_json_int(json, "firstLine", code_file_line(source, source->first_line));
        g_autofree char *text = g_strconcat(source->lead, source->text, NULL);
        if (source->text)
            wk_json_string(json, "text", text);
        write_flag(json, "relativeLines", source->is_excerpt && !source->line);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static uint32_t line_of(const wk_code *code, const wk_code_place *place) {
    return code_file_line(CODE_ROW(code->sources, code_source, place->source), place->line);
}

static void write_places(const wk_code *code, wk_json *json) {
    g_autofree code_span *spans = code_find_spans(code);
    wk_json_begin_array(json, "places");
    for (guint i = 0; i < code->places->len; i++) {
        const wk_code_place *place = &g_array_index(code->places, wk_code_place, i);
        wk_json_begin_object(json, NULL);
        write_index(json, "source", place->source);
        wk_json_int(json, "line", line_of(code, place));
        if (spans[i].start >= 0) {
            wk_json_int(json, "start", spans[i].start);
            wk_json_int(json, "end", spans[i].end);
        }
        write_index(json, "caller", place->caller);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static int compare_lines(const void *left, const void *right) {
    const code_line *a = left, *b = right;
    return a->source != b->source ? (a->source > b->source) - (a->source < b->source)
                                  : (a->line > b->line) - (a->line < b->line);
}

/* An inlined instruction heats its own line, and the line of each call above it as a callee. A line
 * that is in the chain twice, by recursion, counts it once. */
static void add_lines_of(const wk_code *code, const code_instruction *instruction, GArray *lines) {
    guint first = lines->len;
    wk_code_heat as_callee = {.callees = instruction->heat.self};
    code_add_heat(&as_callee, &(wk_code_heat){.callees = instruction->heat.callees});
    for (uint32_t id = instruction->given.place; id;) {
        const wk_code_place *place = CODE_ROW(code->places, wk_code_place, id);
        code_line line = {place->source, line_of(code, place),
                          lines->len == first ? instruction->heat : as_callee};
        guint seen = first;
        while (seen < lines->len && compare_lines(&g_array_index(lines, code_line, seen), &line))
            seen++;
        if (seen == lines->len)
            g_array_append_val(lines, line);
        id = place->caller;
    }
}

static void write_lines(const wk_code *code, wk_json *json) {
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(code_line));
    g_array_append_vals(lines, code->lines->data, code->lines->len);
    for (guint id = 1; id <= code->instructions->len; id++) {
        const code_instruction *each = CODE_ROW(code->instructions, code_instruction, id);
        if (has_weight(&each->heat.self) || has_weight(&each->heat.callees))
            add_lines_of(code, each, lines);
    }
    g_array_sort(lines, compare_lines);
    wk_json_begin_array(json, "lines");
    for (guint id = 1; id <= lines->len; id++) {
        code_line *line = CODE_ROW(lines, code_line, id);
        if (id < lines->len && !compare_lines(line, line + 1)) {
            code_add_heat(&line[1].heat, &line->heat);
            continue;
        }
        wk_json_begin_object(json, NULL);
        write_index(json, "source", line->source);
        wk_json_int(json, "line", line->line);
        write_heat(json, &line->heat);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void write_basic_block(const wk_code *code, const code_node *node, wk_json *json) {
    wk_json_begin_array(json, "instructions");
    wk_json_int(json, NULL, node->first_instruction);
    wk_json_int(json, NULL, node->end_instruction);
    wk_json_end_array(json);
    wk_code_heat sum = {0};
    for (uint32_t i = node->first_instruction; i < node->end_instruction; i++)
        code_add_heat(&sum, &g_array_index(code->instructions, code_instruction, i).heat);
    write_heat(json, &sum);
}

static void write_node(const wk_code *code, const code_node *node, wk_json *json) {
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "id", node->given.id);
    wk_json_string(json, "label", node->given.label);
    write_text(json, "detail", node->given.detail);
    write_index(json, "key", node->given.key);
    write_index(json, "place", node->given.place);
    write_index(json, "block", node->given.block);
    write_flag(json, "control", node->given.is_control);
    write_flag(json, "dead", node->given.is_dead);
    if (node->end_instruction)
        write_basic_block(code, node, json);
    wk_json_end_object(json);
}

static void write_block(const code_block *block, wk_json *json) {
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "label", block->label);
    write_flag(json, "deferred", block->is_deferred);
    wk_json_begin_array(json, "successors");
    for (guint i = 0; i < block->successors->len; i++)
        write_index(json, NULL, g_array_index(block->successors, uint32_t, i));
    wk_json_end_array(json);
    wk_json_end_object(json);
}

static void write_graph(const wk_code *code, const code_phase *phase, wk_json *json) {
    wk_json_begin_object(json, "graph");
    wk_json_begin_array(json, "nodes");
    for (guint id = 1; id <= phase->nodes->len; id++)
        write_node(code, CODE_ROW(phase->nodes, code_node, id), json);
    wk_json_end_array(json);
    wk_json_begin_array(json, "edges");
    for (guint id = 1; id <= phase->edges->len; id++) {
        const code_edge *edge = CODE_ROW(phase->edges, code_edge, id);
        wk_json_begin_object(json, NULL);
        write_index(json, "from", edge->from);
        write_index(json, "to", edge->to);
        wk_json_string(json, "kind", EDGE_KINDS[edge->kind]);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
    wk_json_begin_array(json, "blocks");
    for (guint id = 1; id <= phase->blocks->len; id++)
        write_block(CODE_ROW(phase->blocks, code_block, id), json);
    wk_json_end_array(json);
    wk_json_end_object(json);
}

static void write_phases(const wk_code *code, wk_json *json) {
    wk_json_begin_array(json, "phases");
    for (guint id = 1; id <= code->phases->len; id++) {
        const code_phase *phase = CODE_ROW(code->phases, code_phase, id);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", phase->name);
        wk_json_string(json, "kind", PHASE_KINDS[phase->kind]);
        wk_json_int(json, "nodes", phase->nodes->len);
        if (phase->kind == WK_PHASE_TEXT)
            wk_json_string(json, "text", phase->text);
        else
            write_graph(code, phase, json);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void write_instruction(const wk_code *code, const code_instruction *row, wk_json *json) {
    wk_json_begin_object(json, NULL);
    wk_json_int(json, "address", (int64_t)row->given.address);
    wk_json_string(json, "text", row->given.text);
    write_text(json, "note", row->given.note);
    write_index(json, "place", row->given.place);
    write_index(json, "key", row->given.key);
    if (row->jump_count) {
        wk_json_begin_array(json, "targets");
        for (uint32_t i = row->first_jump; i < row->first_jump + row->jump_count; i++) {
            uint32_t target = code_instruction_at(code, g_array_index(code->jumps, uint64_t, i));
            if (target != CODE_NO_INDEX)
                wk_json_int(json, NULL, target);
        }
        wk_json_end_array(json);
    }
    write_heat(json, &row->heat);
    wk_json_end_object(json);
}

void code_write_identity(const wk_code *code, wk_json *json) {
    wk_json_string(json, "function", code->frame.name);
    wk_json_string(json, "file", code->frame.file);
    wk_json_int(json, "line", code->frame.line);
    wk_json_string(json, "language", code->frame.language);
    wk_json_string(json, "title", code->title);
}

void wk_code_write(const wk_code *code, wk_json *json, const char *key) {
    wk_json_begin_object(json, key);
    code_write_identity(code, json);
    wk_json_string(json, "instructionSet", code->instruction_set);
    wk_json_int(json, "addressRadix", code->address_style == WK_ADDRESSES_HEX ? 16 : 10);
    wk_json_begin_array(json, "notices");
    for (guint i = 0; i < code->notices->len; i++)
        wk_json_string(json, NULL, code->notices->pdata[i]);
    wk_json_end_array(json);
    write_heat(json, &code->heat);
    write_sources(code, json);
    write_places(code, json);
    write_lines(code, json);
    wk_json_begin_array(json, "origins");
    for (guint i = 0; i < code->origins->len; i++)
        wk_json_int(json, NULL, (int64_t)g_array_index(code->origins, uint32_t, i) - 1);
    wk_json_end_array(json);
    write_phases(code, json);
    wk_json_begin_array(json, "instructions");
    for (guint id = 1; id <= code->instructions->len; id++)
        write_instruction(code, CODE_ROW(code->instructions, code_instruction, id), json);
    wk_json_end_array(json);
    wk_json_end_object(json);
}

#include "internal.h"

enum {
    MAX_ANCESTORS = 1000 /* a real node has about one for each phase */
};

static code_phase *last_phase(const wk_code *code) {
    return CODE_ROW(code->phases, code_phase, code->phases->len);
}

void wk_code_add_phase(wk_code *code, const char *name, wk_phase_kind kind, const char *text) {
    code_phase phase = {.name = code_keep(code, name),
                        .text = code_keep(code, text),
                        .kind = kind,
                        .nodes = g_array_new(false, false, sizeof(code_node)),
                        .edges = g_array_new(false, false, sizeof(code_edge)),
                        .blocks = g_array_new(false, false, sizeof(code_block))};
    g_array_append_val(code->phases, phase);
}

uint32_t wk_code_add_key(wk_code *code) {
    return g_array_set_size(code->origins, code->origins->len + 1)->len;
}

void wk_code_set_origin(wk_code *code, uint32_t key, uint32_t origin) {
    if (!key || *CODE_ROW(code->origins, uint32_t, key))
        return;
    int count = 0;
    for (uint32_t each = origin; each; each = *CODE_ROW(code->origins, uint32_t, each))
        if (each == key || ++count > MAX_ANCESTORS)
            return;
    *CODE_ROW(code->origins, uint32_t, key) = origin;
}

uint32_t wk_code_add_block(wk_code *code, const char *label, bool is_deferred) {
    code_block block = {code_keep(code, label), is_deferred,
                        g_array_new(false, false, sizeof(uint32_t))};
    return g_array_append_val(last_phase(code)->blocks, block)->len;
}

uint32_t wk_code_add_node(wk_code *code, const wk_code_node *node) {
    code_node row = {.given = *node};
    row.given.label = code_keep(code, node->label);
    row.given.detail = code_keep(code, node->detail);
    return g_array_append_val(last_phase(code)->nodes, row)->len;
}

void wk_code_add_edge(wk_code *code, uint32_t from_node, uint32_t to_node, wk_edge_kind kind) {
    code_edge edge = {from_node, to_node, kind};
    g_array_append_val(last_phase(code)->edges, edge);
}

void wk_code_add_successor(wk_code *code, uint32_t from_block, uint32_t to_block) {
    g_array_append_val(CODE_ROW(last_phase(code)->blocks, code_block, from_block)->successors,
                       to_block);
}

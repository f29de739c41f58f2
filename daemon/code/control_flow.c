/* Basic blocks. One starts at each target, after each jump, and where a handler's range starts or
 * ends, so that a block is either wholly inside such a range or outside it. */
#include "internal.h"

enum {
    MAX_HANDLER_EDGES = 1 << 20 /* blocks times handlers, of which a target may have many */
};

static const code_instruction *instruction(const wk_code *code, uint32_t index) {
    return &g_array_index(code->instructions, code_instruction, index);
}

static uint32_t jump_target(const wk_code *code, const code_instruction *from, uint32_t jump) {
    return code_instruction_at(code, g_array_index(code->jumps, uint64_t, from->first_jump + jump));
}

static bool runs_on(const wk_code *code, uint32_t index) {
    const wk_code_instruction *given = &instruction(code, index)->given;
    return !given->stops && index + 1 < code->instructions->len &&
           instruction(code, index + 1)->given.address == given->address + given->size;
}

/* Has one more element than there are instructions. */
static bool *find_starts(const wk_code *code) {
    uint32_t count = code->instructions->len;
    bool *starts = g_new0(bool, count + 1);
    starts[0] = true;
    for (uint32_t i = 0; i < count; i++) {
        const code_instruction *each = instruction(code, i);
        starts[i + 1] |= each->jump_count || !runs_on(code, i);
        for (uint32_t jump = 0; jump < each->jump_count; jump++)
            starts[MIN(jump_target(code, each, jump), count)] = true;
    }
    for (guint id = 1; id <= code->handlers->len; id++) {
        const code_handler *handler = CODE_ROW(code->handlers, code_handler, id);
        starts[code_instructions_before(code, handler->start)] = true;
        starts[code_instructions_before(code, handler->end)] = true;
        starts[MIN(code_instruction_at(code, handler->target), count)] = true;
    }
    return starts;
}

/* Returns the id of each instruction's node. */
static uint32_t *add_nodes(wk_code *code, GArray *nodes) {
    g_autofree bool *starts = find_starts(code);
    uint32_t *node_of = g_new(uint32_t, code->instructions->len);
    for (uint32_t i = 0; i < code->instructions->len; i++) {
        if (starts[i]) {
            g_autofree char *label = g_strdup_printf("B%u", nodes->len);
            uint32_t id = wk_code_add_node(code, &(wk_code_node){.id = nodes->len, .label = label});
            CODE_ROW(nodes, code_node, id)->first_instruction = i;
        }
        CODE_ROW(nodes, code_node, nodes->len)->end_instruction = i + 1;
        node_of[i] = nodes->len;
    }
    return node_of;
}

static void join_once(wk_code *code, GHashTable *joined, uint32_t from, uint32_t to,
                      wk_edge_kind kind) {
    if (g_hash_table_add(joined, GSIZE_TO_POINTER((size_t)from << 32 | to)))
        wk_code_add_edge(code, from, to, kind);
}

static void join_jumps(wk_code *code, const GArray *nodes, const uint32_t *node_of) {
    g_autoptr(GHashTable) joined = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= nodes->len; id++) {
        uint32_t last = CODE_ROW(nodes, code_node, id)->end_instruction - 1;
        if (runs_on(code, last))
            join_once(code, joined, id, id + 1, WK_EDGE_NEXT);
        for (uint32_t jump = 0; jump < instruction(code, last)->jump_count; jump++) {
            uint32_t target = jump_target(code, instruction(code, last), jump);
            if (target != CODE_NO_INDEX)
                join_once(code, joined, id, node_of[target], WK_EDGE_JUMP);
        }
    }
}

static void join_handlers(wk_code *code, const uint32_t *node_of) {
    g_autoptr(GHashTable) joined = g_hash_table_new(NULL, NULL);
    size_t tried = 0;
    for (guint id = 1; id <= code->handlers->len; id++) {
        const code_handler *handler = CODE_ROW(code->handlers, code_handler, id);
        uint32_t first = code_instructions_before(code, handler->start);
        uint32_t end = code_instructions_before(code, handler->end);
        uint32_t target = code_instruction_at(code, handler->target);
        if (first >= end || target == CODE_NO_INDEX)
            continue;
        for (uint32_t from = node_of[first]; from <= node_of[end - 1]; from++, tried++)
            join_once(code, joined, from, node_of[target], WK_EDGE_HANDLER);
        if (tried > MAX_HANDLER_EDGES) {
            wk_code_add_notice(code, "it has too many exception handlers to show them all");
            return;
        }
    }
}

void wk_code_add_control_flow(wk_code *code) {
    if (!code->instructions->len)
        return;
    wk_code_add_phase(code, "control flow", WK_PHASE_CONTROL_FLOW, NULL);
    GArray *nodes = CODE_ROW(code->phases, code_phase, code->phases->len)->nodes;
    g_autofree uint32_t *node_of = add_nodes(code, nodes);
    join_jumps(code, nodes, node_of);
    join_handlers(code, node_of);
}

/* Adds a file's phases to a view, and works out which nodes are the same from phase to phase. */
#include "build.h"

typedef struct {
    const turbo_file *file;
    wk_code *code;
    turbo_places *places;
    GHashTable *sea_keys, *sea_places; /* by id, for the sea of nodes */
    GHashTable *shaft_keys;            /* by id, for the latest Turboshaft graph; or NULL */
    const turbo_phase *shaft;          /* that graph */
    GArray *final_nodes;               /* turbo_final_node, of the latest graph or schedule */
    turbo_machine *machine;            /* NULL until the graphs are done */
} builder;

static uint32_t sea_key(const builder *self, int32_t id) {
    if (id != TURBO_NONE && !turbo_get(self->sea_keys, id))
        turbo_set(self->sea_keys, id, wk_code_add_key(self->code));
    return turbo_get(self->sea_keys, id);
}

static turbo_link link_sea_node(const builder *self, const turbo_node *node) {
    turbo_link link = {sea_key(self, node->id), turbo_place(self->places, node->position)};
    wk_code_set_origin(self->code, link.key, sea_key(self, node->origin));
    if (link.place)
        turbo_set(self->sea_places, node->id, link.place);
    link.place = turbo_get(self->sea_places, node->id);
    return link;
}

static bool was_made_in(const turbo_node *node, const turbo_phase *phase) {
    return node->origin != TURBO_NONE && g_str_equal(node->origin_phase, phase->name);
}

/* A phase that changes the graph in place keeps its ids, and repeats the origins from before. */
static bool copies_graph(const turbo_phase *phase) {
    for (guint i = 0; i < phase->nodes->len; i++)
        if (was_made_in(&g_array_index(phase->nodes, turbo_node, i), phase))
            return true;
    return false;
}

/* V8 leaves an earlier phase's name on an origin whose id did not change. But a node that has no
 * origin shows an earlier one too, and only its position tells the two apart. */
static bool has_origin(const builder *self, const turbo_phase *phase, const turbo_node *node) {
    if (!self->shaft || was_made_in(node, phase))
        return true;
    uint32_t number = turbo_get(self->shaft->numbers, node->origin);
    if (!number)
        return false;
    turbo_position from = g_array_index(self->shaft->nodes, turbo_node, number - 1).position;
    return from.offset == node->position.offset && from.inlining == node->position.inlining;
}

static turbo_link link_shaft_node(const builder *self, const turbo_phase *phase, bool is_copy,
                                  const turbo_node *node) {
    turbo_link link = {!is_copy && self->shaft_keys ? turbo_get(self->shaft_keys, node->id) : 0,
                       turbo_place(self->places, node->position)};
    if (link.key)
        return link;
    link.key = wk_code_add_key(self->code);
    if (has_origin(self, phase, node))
        wk_code_set_origin(
            self->code, link.key,
            turbo_get(self->shaft_keys ? self->shaft_keys : self->sea_keys, node->origin));
    return link;
}

static bool ends_block(const char *label) {
    static const char *const starts[] = {"Goto",           "Branch",     "Switch",
                                         "Return",         "TailCall",   "Unreachable",
                                         "CheckException", "Deoptimize["};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(label, starts[i]))
            return true;
    return false;
}

/* Returns the view's id for each of the file's. */
static GHashTable *add_blocks(const builder *self, const turbo_phase *phase) {
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < phase->blocks->len; i++) {
        const turbo_block *block = &g_array_index(phase->blocks, turbo_block, i);
        g_autofree char *label = g_strdup_printf("B%d%s", block->id, block->kind);
        turbo_set(ids, block->id, wk_code_add_block(self->code, label, block->is_deferred));
    }
    for (guint i = 0; i < phase->flows->len; i++) {
        const turbo_pair *flow = &g_array_index(phase->flows, turbo_pair, i);
        if (turbo_get(ids, flow->from) && turbo_get(ids, flow->to))
            wk_code_add_successor(self->code, turbo_get(ids, flow->from), turbo_get(ids, flow->to));
    }
    return ids;
}

/* Turboshaft's edges have no kind, but the input shows when it is a state. */
static void add_edges(const builder *self, const turbo_phase *phase) {
    for (guint i = 0; i < phase->edges->len; i++) {
        const turbo_edge *edge = &g_array_index(phase->edges, turbo_edge, i);
        uint32_t from = turbo_get(phase->numbers, edge->from);
        uint32_t to = turbo_get(phase->numbers, edge->to);
        if (!from || !to)
            continue;
        const char *input = g_array_index(phase->nodes, turbo_node, from - 1).label;
        bool is_state = phase->kind == TURBO_SHAFT && g_str_has_prefix(input, "FrameState");
        wk_code_add_edge(self->code, from, to, is_state ? WK_EDGE_FRAME_STATE : edge->kind);
    }
}

static void add_nodes(builder *self, const turbo_phase *phase) {
    g_autoptr(GHashTable) blocks = add_blocks(self, phase);
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);
    bool is_shaft = phase->kind == TURBO_SHAFT, is_copy = is_shaft && copies_graph(phase);
    g_array_set_size(self->final_nodes, 0);
    for (guint i = 0; i < phase->nodes->len; i++) {
        const turbo_node *node = &g_array_index(phase->nodes, turbo_node, i);
        turbo_link link = phase->kind == TURBO_SEQUENCE ? turbo_step(self->machine, node->id)
                          : is_shaft ? link_shaft_node(self, phase, is_copy, node)
                                     : link_sea_node(self, node);
        wk_code_node row = {.id = node->id,
                            .label = node->label,
                            .detail = node->detail,
                            .key = link.key,
                            .place = link.place,
                            .block = turbo_get(blocks, node->block),
                            .is_control = node->is_control || (is_shaft && ends_block(node->label)),
                            .is_dead = node->is_dead};
        wk_code_add_node(self->code, &row);
        turbo_set(keys, node->id, link.key);
        g_array_append_vals(self->final_nodes, &(turbo_final_node){node, link}, 1);
    }
    add_edges(self, phase);
    if (is_shaft) {
        g_clear_pointer(&self->shaft_keys, g_hash_table_unref);
        self->shaft_keys = g_steal_pointer(&keys);
        self->shaft = phase;
    }
}

static void need_machine(builder *self) {
    if (!self->machine)
        self->machine = turbo_machine_new(self->file, self->code, self->places, self->final_nodes);
}

static void add_phase(builder *self, const turbo_phase *phase) {
    static const wk_phase_kind kinds[] = {[TURBO_TEXT] = WK_PHASE_TEXT,
                                          [TURBO_GRAPH] = WK_PHASE_GRAPH,
                                          [TURBO_SCHEDULE] = WK_PHASE_SCHEDULE,
                                          [TURBO_SHAFT] = WK_PHASE_GRAPH,
                                          [TURBO_SEQUENCE] = WK_PHASE_SCHEDULE};
    if (phase->kind == TURBO_SEQUENCE)
        need_machine(self);
    bool is_text = phase->kind == TURBO_TEXT;
    wk_code_add_phase(self->code, phase->name, kinds[phase->kind], is_text ? phase->text : NULL);
    if (!is_text)
        add_nodes(self, phase);
}

/* Turboshaft reuses these tables for its own ids, which would give the sea of nodes wrong places.
 */
static void add_loose_nodes(const builder *self) {
    const turbo_file *file = self->file;
    for (guint i = 0; i < file->phases->len; i++)
        if (g_array_index(file->phases, turbo_phase, i).kind == TURBO_SHAFT)
            return;
    for (guint i = 0; i < file->loose_nodes->len; i++)
        link_sea_node(self, &g_array_index(file->loose_nodes, turbo_node, i));
}

wk_code *turbo_build(const turbo_file *file) {
    g_autofree char *path = turbo_file_name(&file->own);
    wk_frame frame = {turbo_function_name(&file->own), path,
                      .language = file->counts_bytes ? "webassembly" : "javascript"};
    wk_code *code = wk_code_new(
        &frame, strstr(file->disassembly, "REX.W") ? "x86-64" : "machine code", WK_ADDRESSES_HEX);
    g_autoptr(turbo_places) places = turbo_places_new(file, code);
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL), known = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) final_nodes = g_array_new(false, false, sizeof(turbo_final_node));
    builder self = {file, code, places, keys, known, .final_nodes = final_nodes};
    add_loose_nodes(&self);
    for (guint i = 0; i < file->phases->len; i++)
        add_phase(&self, &g_array_index(file->phases, turbo_phase, i));
    need_machine(&self);
    if (file->bytecode->len)
        wk_code_add_phase(code, "bytecode", WK_PHASE_TEXT, file->bytecode->str);
    turbo_machine_free(self.machine);
    g_clear_pointer(&self.shaft_keys, g_hash_table_unref);
    return code;
}

/* Phases that have blocks: Turboshaft's graphs and instruction sequences, which are JSON, and
 * schedules, which are text. */
#include <stdlib.h>

#include "turbo.h"

static turbo_node new_node(int32_t id, int32_t block) {
    return (turbo_node){id, block, "", "", TURBO_NOWHERE, TURBO_NONE, .origin_phase = ""};
}

/* A constant is named after its virtual register, and only its tooltip has the value. */
static void take_operand(wk_cursor *json, GString *text) {
    if (wk_peek(json) != WK_TOKEN_OBJECT) {
        g_string_append(text, wk_take_text(json));
        return;
    }
    bool is_constant = false;
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "type"))
            is_constant = g_str_equal(wk_take_text(json), "constant");
        else if (wk_at_key(json, "text"))
            g_string_append(text, wk_take_text(json));
        else if (wk_at_key(json, "tooltip") && is_constant)
            g_string_append_printf(text, "(%s)", wk_take_text(json));
    }
}

static void take_operands(wk_cursor *json, GString *text, const char *separator) {
    size_t count = 0;
    for (bool is = wk_enter_array(json); is && wk_next_element(json); count++)
        take_operand(json, g_string_append(text, count ? separator : ""));
}

/* Two lists of moves, each a destination and a source. */
static void take_gaps(wk_cursor *json, GString *text) {
    for (bool is = wk_enter_array(json); is && wk_next_element(json);)
        for (bool has = wk_enter_array(json); has && wk_next_element(json);)
            take_operands(json, g_string_append(text, text->len ? "; " : ""), " = ");
}

/* A phi has the same members under other names, and no id. */
static void read_step(turbo_file *file, wk_cursor *json, turbo_phase *phase) {
    turbo_node node = new_node(TURBO_NONE, TURBO_NONE);
    g_autoptr(GString) gaps = g_string_new(NULL), outputs = g_string_new(NULL),
                       operation = g_string_new(NULL), inputs = g_string_new(NULL);
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "id"))
            node.id = turbo_take_id(json);
        else if (wk_at_key(json, "opcode") || wk_at_key(json, "flags"))
            g_string_append(operation, wk_take_text(json));
        else if (wk_at_key(json, "gaps"))
            take_gaps(json, gaps);
        else if (wk_at_key(json, "output"))
            take_operand(json, outputs);
        else if (wk_at_key(json, "outputs"))
            take_operands(json, outputs, ", ");
        else if (wk_at_key(json, "inputs") || wk_at_key(json, "operands"))
            take_operands(json, inputs, ", ");
    }
    g_autofree char *label = g_strconcat(
        gaps->len ? "{" : "", gaps->str, gaps->len ? "} " : "", outputs->str,
        outputs->len ? " = " : "", operation->len ? operation->str : "phi", " ", inputs->str, NULL);
    node.operation = turbo_keep(file, operation->str);
    node.label = turbo_keep(file, g_strchomp(label));
    turbo_add(file, phase->nodes, &node);
}

static void read_block(turbo_file *file, wk_cursor *json, turbo_phase *phase) {
    turbo_block block = {TURBO_NONE, "", false};
    guint first_node = phase->nodes->len, first_flow = phase->flows->len;
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "id"))
            block.id = turbo_take_id(json);
        else if (wk_at_key(json, "type"))
            block.kind = g_str_equal(wk_take_text(json), "LOOP") ? " (loop)" : "";
        else if (wk_at_key(json, "loop_end"))
            block.kind = " (loop)";
        else if (wk_at_key(json, "deferred"))
            block.is_deferred = wk_peek(json) == WK_TOKEN_TRUE;
        else if (wk_at_key(json, "predecessors"))
            for (bool has = wk_enter_array(json); has && wk_next_element(json);)
                turbo_add(file, phase->flows, &(turbo_pair){.from = turbo_take_id(json)});
        else if (wk_at_key(json, "phis") || wk_at_key(json, "instructions"))
            for (bool has = wk_enter_array(json); has && wk_next_element(json);)
                read_step(file, json, phase);
    }
    for (guint i = first_node; i < phase->nodes->len; i++)
        g_array_index(phase->nodes, turbo_node, i).block = block.id;
    for (guint i = first_flow; i < phase->flows->len; i++)
        g_array_index(phase->flows, turbo_pair, i).to = block.id;
    turbo_add(file, phase->blocks, &block);
}

void turbo_read_blocks(turbo_file *file, wk_cursor *json, turbo_phase *phase) {
    for (bool is = wk_enter_array(json); is && wk_next_element(json);)
        read_block(file, json, phase);
}

static int32_t scan_id(const char **at) {
    char *end;
    long id = strtol(*at, &end, 10);
    *at = end;
    return id >= 0 && id < INT32_MAX ? (int32_t)id : TURBO_NONE;
}

/* Follows "--- BLOCK B" in "--- BLOCK B3 id13 (deferred) <- B2, B1 ---". Returns its id. */
static int32_t parse_block(turbo_file *file, turbo_phase *phase, const char *at) {
    turbo_block block = {.kind = "", .is_deferred = strstr(at, "(deferred)")};
    block.id = scan_id(&at);
    while ((at = strstr(at, " B"))) {
        at += 2;
        turbo_add(file, phase->flows, &(turbo_pair){scan_id(&at), block.id});
    }
    turbo_add(file, phase->blocks, &block);
    return block.id;
}

/* A label's brackets may hold anything, so it ends at the first "]" after which the rest fits. */
static const char *label_end(const char *label) {
    const char *at = label + strcspn(label, "[( ");
    if (*at != '[')
        return at;
    for (; (at = strchr(at, ']')); at++)
        if ((at[1] == '(' && g_ascii_isdigit(at[2])) || !strncmp(at + 1, " : ", 3) ||
            !strncmp(at + 1, " -> B", 5))
            return at + 1;
    return strchr(label, '\0');
}

/* "118: Branch[Unspecified, True](117, 0) : Type -> B2, B1" */
static void parse_node(turbo_file *file, turbo_phase *phase, int32_t block, const char *at) {
    turbo_node node = new_node(scan_id(&at), block);
    if (!g_str_has_prefix(at, ": "))
        return;
    const char *start = at + 2;
    at = label_end(start);
    g_autofree char *label = g_strndup(start, (size_t)(at - start));
    node.label = turbo_keep(file, label);
    for (bool has_input = *at == '('; has_input; has_input = *at == ',') {
        at++;
        turbo_add(file, phase->edges, &(turbo_edge){scan_id(&at), node.id, WK_EDGE_VALUE});
    }
    at += *at == ')';
    const char *successors = g_strrstr(at, " -> B");
    node.is_control = successors;
    if (g_str_has_prefix(at, " : ")) {
        g_autofree char *type = g_strconcat("type:", at + 2, NULL);
        if (successors)
            *g_strrstr(type, " -> B") = '\0';
        node.detail = turbo_keep(file, type);
    }
    turbo_add(file, phase->nodes, &node);
}

/* The text does not say what an input is for, but the graph before it has the same edges. */
static void take_edge_kinds(turbo_phase *phase, const turbo_phase *graph) {
    g_autoptr(GHashTable) first_inputs = g_hash_table_new(NULL, NULL);
    const turbo_edge *known = (const turbo_edge *)graph->edges->data;
    for (guint i = graph->edges->len; i-- > 0;)
        turbo_set(first_inputs, known[i].to, i + 1);
    for (guint i = 0; i < phase->edges->len; i++) {
        turbo_edge *edge = &g_array_index(phase->edges, turbo_edge, i);
        uint32_t next = turbo_get(first_inputs, edge->to);
        if (!next || next > graph->edges->len || known[next - 1].to != edge->to)
            continue;
        edge->kind = known[next - 1].kind;
        turbo_set(first_inputs, edge->to, next + 1);
    }
}

void turbo_parse_schedule(turbo_file *file, turbo_phase *phase, const turbo_phase *graph) {
    static const char header[] = "--- BLOCK B";
    g_autofree char *text = g_strdup(phase->text);
    int32_t block = TURBO_NONE;
    for (char *rest = text, *line; !file->import->error && (line = strsep(&rest, "\n"));) {
        g_strstrip(line);
        if (g_str_has_prefix(line, header))
            block = parse_block(file, phase, line + strlen(header));
        else if (g_ascii_isdigit(*line) && block != TURBO_NONE)
            parse_node(file, phase, block, line);
    }
    if (graph)
        take_edge_kinds(phase, graph);
}

/* The elements of "phases". Some are no phases, but say more about the one before them. */
#include "turbo.h"

static void add_line(GString *lines, const char *name, const char *text) {
    if (lines && *text)
        g_string_append_printf(lines, "%s%s%s%s", lines->len ? "\n" : "", name, *name ? ": " : "",
                               text);
}

void turbo_take_origin(turbo_file *file, wk_cursor *json, turbo_node *node, GString *detail) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "nodeId"))
            node->origin = turbo_take_id(json);
        else if (wk_at_key(json, "phase"))
            add_line(detail, "made in", node->origin_phase = turbo_keep(file, wk_take_text(json)));
        else if (wk_at_key(json, "reducer"))
            add_line(detail, "made by", wk_take_text(json));
    }
}

static void read_node(turbo_file *file, wk_cursor *json, turbo_phase *phase) {
    turbo_node node = {TURBO_NONE, TURBO_NONE,        "", "", TURBO_NOWHERE,
                       TURBO_NONE, .origin_phase = ""};
    g_autoptr(GString) detail = g_string_new(NULL);
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "id")) {
            node.id = turbo_take_id(json);
        } else if (wk_at_key(json, "label")) {
            node.label = turbo_keep(file, wk_take_text(json));
        } else if (wk_at_key(json, "title")) {
            const char *title = wk_take_text(json);
            node.label = *node.label ? node.label : turbo_keep(file, title);
            add_line(detail, "", g_str_equal(title, node.label) ? "" : title);
        } else if (wk_at_key(json, "type")) {
            add_line(detail, "type", wk_take_text(json));
        } else if (wk_at_key(json, "properties") || wk_at_key(json, "opinfo")) {
            add_line(detail, "", wk_take_text(json));
        } else if (wk_at_key(json, "sourcePosition") || wk_at_key(json, "pos")) {
            node.position = turbo_take_position(json);
        } else if (wk_at_key(json, "origin")) {
            turbo_take_origin(file, json, &node, detail);
        } else if (wk_at_key(json, "block_id")) {
            node.block = turbo_take_id(json);
        } else if (wk_at_key(json, "control")) {
            node.is_control = wk_peek(json) == WK_TOKEN_TRUE;
        } else if (wk_at_key(json, "live")) {
            node.is_dead = wk_peek(json) == WK_TOKEN_FALSE;
        }
    }
    node.detail = turbo_keep(file, detail->str);
    turbo_add(file, phase->nodes, &node);
}

static wk_edge_kind edge_kind(const char *name) {
    static const char *const names[] = {[WK_EDGE_VALUE] = "value",
                                        [WK_EDGE_EFFECT] = "effect",
                                        [WK_EDGE_CONTROL] = "control",
                                        [WK_EDGE_CONTEXT] = "context",
                                        [WK_EDGE_FRAME_STATE] = "frame-state"};
    for (wk_edge_kind kind = 0; kind < G_N_ELEMENTS(names); kind++)
        if (g_str_equal(name, names[kind]))
            return kind;
    return WK_EDGE_VALUE;
}

static void read_edge(turbo_file *file, wk_cursor *json, turbo_phase *phase) {
    turbo_edge edge = {TURBO_NONE, TURBO_NONE, WK_EDGE_VALUE};
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "source"))
            edge.from = turbo_take_id(json);
        else if (wk_at_key(json, "target"))
            edge.to = turbo_take_id(json);
        else if (wk_at_key(json, "type"))
            edge.kind = edge_kind(wk_take_text(json));
    }
    turbo_add(file, phase->edges, &edge);
}

static void read_graph(turbo_file *file, wk_cursor *json, turbo_phase *phase) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "nodes"))
            for (bool has = wk_enter_array(json); has && wk_next_element(json);)
                read_node(file, json, phase);
        else if (wk_at_key(json, "edges"))
            for (bool has = wk_enter_array(json); has && wk_next_element(json);)
                read_edge(file, json, phase);
        else if (wk_at_key(json, "blocks"))
            turbo_read_blocks(file, json, phase);
    }
}

static const turbo_phase *latest_phase(const turbo_file *file, turbo_kind kind) {
    const turbo_phase *phases = (const turbo_phase *)file->phases->data;
    guint count = file->phases->len;
    return count && phases[count - 1].kind == kind ? &phases[count - 1] : NULL;
}

/* An operation's "Properties" are its operands, so they belong in its label. */
static void annotate(turbo_file *file, turbo_node *node, const char *name, const char *value) {
    bool is_label = g_str_equal(name, "Properties");
    const char **kept = is_label ? &node->label : &node->detail;
    g_autoptr(GString) text = g_string_new(*kept);
    if (is_label)
        g_string_append(text, value);
    else
        add_line(text, name, value);
    *kept = turbo_keep(file, text->str);
}

static void read_annotations(turbo_file *file, wk_cursor *json, const char *name) {
    const turbo_phase *phase = latest_phase(file, TURBO_SHAFT);
    for (bool is = phase && wk_enter_array(json); is && wk_next_element(json);) {
        uint32_t number = 0;
        for (bool has = wk_enter_object(json); has && wk_next_member(json);) {
            if (wk_at_key(json, "key"))
                number = turbo_get(phase->numbers, turbo_take_id(json));
            else if (wk_at_key(json, "value") && number)
                annotate(file, &g_array_index(phase->nodes, turbo_node, number - 1), name,
                         wk_take_text(json));
        }
    }
}

static void read_selections(turbo_file *file, wk_cursor *json) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        int32_t node = turbo_key_id(json), ends[2] = {0};
        size_t count = 0;
        for (bool has = wk_enter_array(json); has && wk_next_element(json); count++)
            ends[MIN(count, 1)] = turbo_take_id(json);
        turbo_add(file, file->selections, &(turbo_selection){node, ends[0], ends[1]});
    }
}

static void read_emissions(turbo_file *file, wk_cursor *json) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        turbo_emission emission = {turbo_key_id(json), TURBO_NONE, TURBO_NONE};
        bool has_parts = wk_peek(json) == WK_TOKEN_OBJECT;
        if (!has_parts)
            emission.start = emission.end = turbo_take_id(json);
        for (bool has = has_parts && wk_enter_object(json); has && wk_next_member(json);) {
            if (wk_at_key(json, "gap"))
                emission.start = turbo_take_id(json);
            else if (wk_at_key(json, "condition"))
                emission.end = turbo_take_id(json);
        }
        if (emission.start != TURBO_NONE)
            turbo_add(file, file->emissions, &emission);
    }
}

static void read_link(turbo_file *file, wk_cursor *json) {
    if (wk_at_key(json, "nodeIdToInstructionRange")) {
        read_selections(file, json);
    } else if (wk_at_key(json, "instructionOffsetToPCOffset")) {
        read_emissions(file, json);
    } else if (wk_at_key(json, "blockIdToOffset")) {
        for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
            turbo_pair start = {.from = turbo_key_id(json)};
            start.to = turbo_take_id(json);
            if (start.to != TURBO_NONE)
                turbo_add(file, file->block_starts, &start);
        }
    } else if (wk_at_key(json, "codeOffsetsInfo")) {
        for (bool is = wk_enter_object(json); is && wk_next_member(json);)
            if (wk_at_key(json, "outOfLineCode"))
                file->blocks_end = turbo_take_id(json);
    }
}

static turbo_kind kind_of(const char *type) {
    static const char *const types[] = {[TURBO_TEXT] = "",
                                        [TURBO_GRAPH] = "graph",
                                        [TURBO_SCHEDULE] = "schedule",
                                        [TURBO_SHAFT] = "turboshaft_graph",
                                        [TURBO_SEQUENCE] = "sequence"};
    for (turbo_kind kind = 0; kind < G_N_ELEMENTS(types); kind++)
        if (g_str_equal(type, types[kind]))
            return kind;
    return TURBO_TEXT;
}

/* Any value as indented lines. */
static const char *take_as_text(turbo_file *file, wk_cursor *json) {
    enum {
        MAX_INDENT = 32,
        MAX_BYTES = 16 << 20
    };
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GByteArray) open = g_byte_array_new(); /* the kind of each container */
    for (bool is_member = false;;) {
        guint8 kind = wk_peek(json);
        const char *value = kind == WK_TOKEN_TRUE ? "true" : kind == WK_TOKEN_FALSE ? "false" : "";
        if (kind == WK_TOKEN_STRING || kind == WK_TOKEN_NUMBER)
            value = wk_take_text(json);
        if (open->len && text->len < MAX_BYTES)
            g_string_append_printf(text, "%*s%s%s %s\n", 2 * (int)MIN(open->len - 1, MAX_INDENT),
                                   "", is_member ? json->key : "", is_member ? ":" : "-", value);
        if ((kind == WK_TOKEN_OBJECT && wk_enter_object(json)) ||
            (kind == WK_TOKEN_ARRAY && wk_enter_array(json)))
            g_byte_array_append(open, &kind, 1);
        for (; open->len; g_byte_array_set_size(open, open->len - 1)) {
            is_member = open->data[open->len - 1] == WK_TOKEN_OBJECT;
            if (is_member ? wk_next_member(json) : wk_next_element(json))
                break;
        }
        if (!open->len)
            return turbo_keep(file, g_string_append(text, text->len < MAX_BYTES ? "" : "...")->str);
    }
}

/* `type` is "" if it comes after the data, as in a file whose members were sorted. */
static void read_data(turbo_file *file, wk_cursor *json, turbo_phase *phase, const char *type) {
    if (wk_peek(json) == WK_TOKEN_STRING)
        phase->text = turbo_keep(file, wk_take_text(json));
    else if (wk_peek(json) == WK_TOKEN_OBJECT && (!*type || kind_of(type) != TURBO_TEXT))
        read_graph(file, json, phase);
    else
        phase->text = take_as_text(file, json);
}

/* Returns its type. */
static const char *read_phase(turbo_file *file, wk_cursor *json, turbo_phase *phase) {
    const char *type = "";
    bool is_about_nodes = false;
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "name") && wk_peek(json) == WK_TOKEN_STRING)
            phase->name = turbo_keep(file, wk_take_text(json));
        else if (wk_at_key(json, "type") && wk_peek(json) == WK_TOKEN_STRING)
            type = turbo_keep(file, wk_take_text(json));
        else if (wk_at_key(json, "data_target"))
            is_about_nodes = g_str_equal(wk_take_text(json), "operations");
        else if (wk_at_key(json, "data") && is_about_nodes)
            read_annotations(file, json, phase->name);
        else if (wk_at_key(json, "data"))
            read_data(file, json, phase, type);
        else if (wk_at_key(json, "blocks") && wk_peek(json) == WK_TOKEN_ARRAY)
            turbo_read_blocks(file, json, phase);
        else
            read_link(file, json);
    }
    return type;
}

void turbo_clear_phase(void *data) {
    const turbo_phase *phase = data;
    g_array_unref(phase->nodes);
    g_array_unref(phase->edges);
    g_array_unref(phase->blocks);
    g_array_unref(phase->flows);
    g_hash_table_unref(phase->numbers);
}

/* Returns whether it is one to show. */
static bool complete_phase(turbo_file *file, turbo_phase *phase, const char *type) {
    phase->kind = kind_of(type);
    bool is_disassembly = g_str_equal(type, "disassembly");
    file->is_compiler_output |= phase->kind != TURBO_TEXT || is_disassembly;
    if (is_disassembly)
        file->disassembly = phase->text;
    if (phase->kind == TURBO_SCHEDULE)
        turbo_parse_schedule(file, phase, latest_phase(file, TURBO_GRAPH));
    for (guint i = 0; i < phase->nodes->len; i++)
        turbo_set(phase->numbers, g_array_index(phase->nodes, turbo_node, i).id, i + 1);
    g_hash_table_remove(phase->numbers, GINT_TO_POINTER(TURBO_NONE));
    if (!phase->nodes->len && !phase->blocks->len && *phase->text)
        phase->kind = TURBO_TEXT;
    return *type && !is_disassembly && !g_str_equal(type, "instructions") &&
           !g_str_equal(type, "turboshaft_custom_data");
}

void turbo_read_phases(turbo_file *file, wk_cursor *json) {
    enum {
        MAX_PHASES = 10000
    };
    for (bool is = wk_enter_array(json); is && wk_next_element(json);) {
        if (wk_peek(json) != WK_TOKEN_OBJECT)
            continue;
        turbo_phase phase = {.name = "",
                             .text = "",
                             .nodes = g_array_new(false, false, sizeof(turbo_node)),
                             .edges = g_array_new(false, false, sizeof(turbo_edge)),
                             .blocks = g_array_new(false, false, sizeof(turbo_block)),
                             .flows = g_array_new(false, false, sizeof(turbo_pair)),
                             .numbers = g_hash_table_new(NULL, NULL)};
        const char *type = read_phase(file, json, &phase);
        /* Half a graph would pass for a whole one, so a phase that is cut off is left out. */
        if (wk_cursor_ok(json) && complete_phase(file, &phase, type))
            g_array_append_val(file->phases, phase);
        else
            turbo_clear_phase(&phase);
        if (file->phases->len > MAX_PHASES)
            wk_import_fail(file->import, "it has more than %d phases, which is Wick's limit",
                           MAX_PHASES);
    }
}

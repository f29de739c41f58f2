/* The outermost members of a --trace-turbo file, in today's layout and the older one. */
#include "turbo.h"
#include "wick/code_store.h"
#include "wick/turbo.h"

enum {
    MAX_ROWS = 4000000,
    MAX_SOURCE_MIB = 16,
};

static const turbo_source NO_SOURCE = {TURBO_NONE, "", "", "", 0};

const char *turbo_keep(turbo_file *file, const char *text) {
    file->text_bytes += strlen(text);
    if (file->text_bytes <= (size_t)WK_MAX_CODE_MIB << 20)
        return g_string_chunk_insert_const(file->strings, text);
    wk_import_fail(file->import, "it has more than %d MiB of text, which is Wick's limit",
                   WK_MAX_CODE_MIB);
    return "";
}

void turbo_add(turbo_file *file, GArray *rows, const void *row) {
    if (++file->row_count > MAX_ROWS)
        wk_import_fail(file->import,
                       "it has more than %d nodes, edges and blocks, which is Wick's limit",
                       MAX_ROWS);
    else
        g_array_append_vals(rows, row, 1);
}

int32_t turbo_take_id(wk_cursor *json) {
    long double number = wk_take_number(json);
    return number >= 0 && number < INT32_MAX ? (int32_t)number : TURBO_NONE;
}

int32_t turbo_key_id(const wk_cursor *json) {
    gint64 id;
    return g_ascii_string_to_signed(json->key, 10, 0, INT32_MAX - 1, &id, NULL) ? (int32_t)id
                                                                                : TURBO_NONE;
}

turbo_position turbo_take_position(wk_cursor *json) {
    turbo_position position = TURBO_NOWHERE;
    if (wk_peek(json) != WK_TOKEN_OBJECT)
        return (turbo_position){turbo_take_id(json), TURBO_NONE};
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "scriptOffset"))
            position.offset = turbo_take_id(json);
        else if (wk_at_key(json, "inliningId"))
            position.inlining = turbo_take_id(json);
    }
    return position;
}

static const char *take_source_text(turbo_file *file, wk_cursor *json) {
    g_autofree char *text = wk_code_excerpt_text(wk_take_text(json));
    file->source_bytes += strlen(text);
    if (file->source_bytes > MAX_SOURCE_MIB << 20)
        wk_import_fail(file->import, "it has more than %d MiB of source, which is Wick's limit",
                       MAX_SOURCE_MIB);
    return turbo_keep(file, text);
}

static turbo_source take_source(turbo_file *file, wk_cursor *json, int32_t id) {
    turbo_source source = NO_SOURCE;
    source.id = id;
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "functionName"))
            source.function = turbo_keep(file, wk_take_text(json));
        else if (wk_at_key(json, "sourceName"))
            source.file = turbo_keep(file, wk_take_text(json));
        else if (wk_at_key(json, "sourceText"))
            source.text = take_source_text(file, json);
        else if (wk_at_key(json, "startPosition"))
            source.start = turbo_take_id(json);
    }
    return source;
}

static void read_sources(turbo_file *file, wk_cursor *json) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        turbo_source source = take_source(file, json, turbo_key_id(json));
        if (source.id != TURBO_NONE && wk_cursor_ok(json))
            turbo_add(file, file->sources, &source);
    }
}

static void read_inlinings(turbo_file *file, wk_cursor *json) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        turbo_inlining inlining = {turbo_key_id(json), TURBO_NONE, TURBO_NOWHERE};
        for (bool has = wk_enter_object(json); has && wk_next_member(json);) {
            if (wk_at_key(json, "sourceId"))
                inlining.source = turbo_take_id(json);
            else if (wk_at_key(json, "inliningPosition"))
                inlining.call = turbo_take_position(json);
        }
        if (inlining.id != TURBO_NONE && wk_cursor_ok(json))
            turbo_add(file, file->inlinings, &inlining);
    }
}

static void read_loose_nodes(turbo_file *file, wk_cursor *json) {
    bool are_origins = wk_at_key(json, "nodeOrigins");
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        turbo_node node = {
            .id = turbo_key_id(json), .position = TURBO_NOWHERE, .origin = TURBO_NONE};
        if (are_origins)
            turbo_take_origin(file, json, &node, NULL);
        else
            node.position = turbo_take_position(json);
        if (wk_cursor_ok(json))
            turbo_add(file, file->loose_nodes, &node);
    }
}

static void read_bytecodes(turbo_file *file, wk_cursor *json) {
    for (bool is = wk_enter_array(json); is && wk_next_element(json);) {
        int32_t offset = 0;
        const char *text = "";
        for (bool has = wk_enter_object(json); has && wk_next_member(json);) {
            if (wk_at_key(json, "offset"))
                offset = turbo_take_id(json);
            else if (wk_at_key(json, "disassembly"))
                text = turbo_keep(file, wk_take_text(json));
        }
        if (*text)
            g_string_append_printf(file->bytecode, "%5d  %s\n", offset, text);
    }
}

static void read_bytecode_source(turbo_file *file, wk_cursor *json) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "functionName"))
            g_string_append_printf(file->bytecode, "%s%s:\n", file->bytecode->len ? "\n" : "",
                                   turbo_keep(file, wk_take_text(json)));
        else if (wk_at_key(json, "bytecodeSource"))
            for (bool has = wk_enter_object(json); has && wk_next_member(json);)
                if (wk_at_key(json, "data"))
                    read_bytecodes(file, json);
    }
}

/* Other formats may have members of these names, so each is taken only if it looks right. */
static bool read_member(void *state, wk_cursor *json) {
    turbo_file *file = state;
    wk_token_kind kind = wk_peek(json);
    if (wk_at_key(json, "function") && kind == WK_TOKEN_OBJECT) {
        file->own = take_source(file, json, TURBO_NONE);
        file->is_compiler_output |= *file->own.text || *file->own.function;
    } else if (wk_at_key(json, "function") && kind == WK_TOKEN_STRING) {
        file->own.function = turbo_keep(file, wk_take_text(json));
    } else if (wk_at_key(json, "source") && kind == WK_TOKEN_STRING) {
        file->own.text = take_source_text(file, json);
    } else if (wk_at_key(json, "sourcePosition") && kind == WK_TOKEN_NUMBER) {
        file->own.start = turbo_take_id(json);
    } else if (wk_at_key(json, "sourceLineToBytecodePosition")) {
        file->counts_bytes = true;
    } else if (wk_at_key(json, "phases") && kind == WK_TOKEN_ARRAY) {
        turbo_read_phases(file, json);
    } else if (kind != WK_TOKEN_OBJECT) {
        return file->is_compiler_output;
    } else if (wk_at_key(json, "nodePositions") || wk_at_key(json, "nodeOrigins")) {
        read_loose_nodes(file, json);
    } else if (wk_at_key(json, "sources") && file->is_compiler_output) {
        read_sources(file, json);
    } else if (wk_at_key(json, "inlinings")) {
        read_inlinings(file, json);
    } else if (wk_at_key(json, "bytecodeSources")) {
        for (bool is = wk_enter_object(json); is && wk_next_member(json);)
            read_bytecode_source(file, json);
    }
    return file->is_compiler_output;
}

static void *begin(wk_import *import) {
    turbo_file *file = g_new(turbo_file, 1);
    *file = (turbo_file){.import = import,
                         .strings = g_string_chunk_new(4096),
                         .own = NO_SOURCE,
                         .sources = g_array_new(false, false, sizeof(turbo_source)),
                         .inlinings = g_array_new(false, false, sizeof(turbo_inlining)),
                         .phases = g_array_new(false, false, sizeof(turbo_phase)),
                         .loose_nodes = g_array_new(false, false, sizeof(turbo_node)),
                         .selections = g_array_new(false, false, sizeof(turbo_selection)),
                         .emissions = g_array_new(false, false, sizeof(turbo_emission)),
                         .block_starts = g_array_new(false, false, sizeof(turbo_pair)),
                         .blocks_end = INT32_MAX,
                         .disassembly = "",
                         .bytecode = g_string_new(NULL)};
    g_array_set_clear_func(file->phases, turbo_clear_phase);
    return file;
}

static void free_file(void *state) {
    turbo_file *file = state;
    GArray *arrays[] = {file->sources,    file->inlinings, file->phases,      file->loose_nodes,
                        file->selections, file->emissions, file->block_starts};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_string_free(file->bytecode, true);
    g_string_chunk_free(file->strings);
    g_free(file);
}

#define CUT_OFF "V8's output is cut off, as when the compiler crashes or the job ends meanwhile"

static wk_code *finish(const turbo_file *file) {
    if (!file->phases->len && !*file->disassembly) {
        wk_import_fail(file->import, "%s; run `node --trace-turbo` again",
                       file->import->cut_off ? "it is cut off before its first phase"
                                             : "it has no compiler phases");
        return NULL;
    }
    wk_code *code = turbo_build(file);
    if (file->import->cut_off)
        wk_code_add_notice(code, CUT_OFF "; these are the phases that it has");
    return code;
}

static void build(void *state) {
    wk_import *import = ((turbo_file *)state)->import;
    g_autoptr(wk_code) code = finish(state);
    if (!code || !wk_code_store(code, import->recording, &import->error))
        return;
    if (import->cut_off)
        wk_import_notice(import, CUT_OFF);
    import->cut_off = false;
}

const wk_json_format wk_turbo_json = {begin, read_member, build, free_file};

wk_code *wk_turbo_read(int descriptor, GError **error) {
    g_autoptr(wk_input) input = wk_input_new(wk_read_descriptor, &descriptor, NULL);
    g_autoptr(wk_import) import = wk_import_new();
    g_autoptr(wk_cursor) json = wk_cursor_new(input, import);
    turbo_file *file = begin(import);
    for (bool is = wk_enter_object(json); is && wk_next_member(json);)
        read_member(file, json);
    wk_cursor_finish(json);
    wk_code *code = import->error ? NULL : finish(file);
    free_file(file);
    if (!code)
        g_propagate_error(error, g_steal_pointer(&import->error));
    return code;
}

#include "types.h"
#include "wick/json_writer.h"

static const char *const FUNCTION_KINDS[WK_FUNCTION_KIND_COUNT] = {
    "function", "generator", "coroutine", "asyncGenerator", "declared"};
static const char *const PARAMETER_KINDS[WK_PARAMETER_KIND_COUNT] = {
    "positionalOnly", "ordinary", "variadic", "keywordOnly", "variadicKeyword"};

static void write_slot(wk_json *json, const char *key, wk_slot_types slot, bool declared) {
    wk_json_begin_array(json, key);
    for (uint32_t i = 0; i < slot.count; i++) {
        g_autofree char *name =
            declared ? g_strdup(slot.rows[i].type) : wk_type_name(slot.rows[i].type);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", name);
        wk_json_int(json, "count", declared ? 0 : slot.rows[i].count);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void write_signature(wk_json *json, const wk_signature *signature) {
    const wk_function *function = signature->function;
    bool declared = function->kind == WK_FUNCTION_DECLARED;
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "name", signature->frame->name);
    wk_json_string(json, "file", signature->frame->file);
    wk_json_int(json, "line", signature->frame->line);
    wk_json_string(json, "module", function->module);
    wk_json_string(json, "category", wk_category_name(signature->frame->category));
    wk_json_string(json, "kind", FUNCTION_KINDS[function->kind]);
    wk_json_bool(json, "sampled", signature->sampled);
    wk_json_int(json, "calls", signature->calls);
    wk_json_int(json, "raises", signature->raises);
    wk_json_begin_array(json, "arguments");
    for (uint32_t i = 0; i < function->parameter_count; i++) {
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", function->parameters[i].name);
        wk_json_string(json, "kind", PARAMETER_KINDS[function->parameters[i].kind]);
        write_slot(json, "types", signature->parameters[i], declared);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
    write_slot(json, "returns", signature->returns, declared);
    write_slot(json, "yields", signature->yields, declared);
    wk_json_end_object(json);
}

void cli_types_json(const GArray *signatures) {
    wk_json json = {.out = stdout};
    wk_json_begin_object(&json, NULL);
    wk_json_bool(&json, "sampled", cli_types_are_sampled(signatures));
    wk_json_begin_array(&json, "functions");
    for (guint i = 0; i < signatures->len; i++)
        write_signature(&json, &g_array_index(signatures, wk_signature, i));
    wk_json_end_array(&json);
    wk_json_end_object(&json);
    putchar('\n');
}

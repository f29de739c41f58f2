#include "dispatch.h"

#include "domain.h"

const wk_domain *const wk_domains[] = {
    &wk_debugger_domain, &wk_profiler_domain, &wk_runtime_domain,        &wk_schema_domain,
    &wk_tracing_domain,  &wk_wick_domain,     &wk_wick_debugging_domain, NULL,
};

static const wk_method *find_method(const char *name) {
    for (const wk_domain *const *domain = wk_domains; *domain; domain++) {
        size_t length = strlen((*domain)->name);
        if (!g_str_has_prefix(name, (*domain)->name) || name[length] != '.')
            continue;
        for (const wk_method *method = (*domain)->methods; method->name; method++)
            if (g_str_equal(method->name, name + length + 1))
                return method;
    }
    return NULL;
}

/* Returns the method's name, or NULL after failing the call. */
static const char *parse_request(wk_call *call) {
    size_t length;
    const char *text = g_bytes_get_data(call->text, &length);
    json_error_t problem;
    call->request = json_loadb(length ? text : "", length, JSON_DECODE_ANY, &problem);
    if (!call->request) {
        wk_call_fail(call, WK_RPC_PARSE_ERROR,
                     "the message is not JSON: %s at byte %d; send one JSON object in each message",
                     problem.text, problem.position);
        return NULL;
    }
    const json_t *id = json_object_get(call->request, "id");
    const char *name = json_string_value(json_object_get(call->request, "method"));
    call->id = json_is_integer(id) ? id : NULL;
    call->params = json_object_get(call->request, "params");
    if (call->id && name)
        return name;
    wk_call_fail(call, WK_RPC_INVALID_REQUEST,
                 "the message is no request; send an object with an integer \"id\" and a string "
                 "\"method\"");
    return NULL;
}

void wk_dispatch(wk_call *call) {
    const char *name = parse_request(call);
    if (!name)
        return;
    const wk_method *method = find_method(name);
    if (!method) {
        wk_call_fail(call, WK_RPC_METHOD_NOT_FOUND,
                     "Wick has no method '%.100s'; /json/protocol lists those that it has", name);
        return;
    }
    const wk_schema *schema = call->service->schema;
    if (wk_schema_needs_control(schema, name) && !wk_call_require_control(call, name))
        return;
    g_autoptr(GError) error = NULL;
    if (!wk_schema_check(schema, name, call->params, &error))
        wk_call_fail(call, WK_RPC_INVALID_PARAMS, "invalid parameters for %s: %s", name,
                     error->message);
    else if (method->run)
        method->run(call);
}

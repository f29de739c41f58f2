#include "type_claim.h"

#include "wick/signature.h"

enum {
    MAX_PACKAGES = 64
};

typedef struct {
    wk_type_claim *held;
    wk_type_claim wanted;
} request;

static void ignore_answer(const GError *error G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {}

void wk_type_claim_clear(wk_type_claim *claim) {
    if (claim->id)
        wk_engine_stop_types(claim->engine, claim->id, ignore_answer, NULL);
    g_strfreev((char **)claim->options.include);
    *claim = (wk_type_claim){0};
}

static void free_request(void *data) {
    wk_type_claim_clear(&((request *)data)->wanted);
    g_free(data);
}

static bool flag(const wk_call *call, const char *name, bool if_absent) {
    return wk_call_has(call, name) ? json_is_true(json_object_get(call->params, name)) : if_absent;
}

static char **read_packages(wk_call *call) {
    const json_t *names = json_object_get(call->params, "include");
    if (!names)
        return g_strdupv((char **)call->service->options.types.include);
    g_autoptr(GStrvBuilder) packages = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (i == MAX_PACKAGES || !wk_is_package_name(name)) {
            wk_call_fail(call, WK_RPC_INVALID_PARAMS,
                         "\"include\" takes up to %d names as they are imported, such as "
                         "\"shop.cart\"",
                         MAX_PACKAGES);
            return NULL;
        }
        g_strv_builder_add(packages, name);
    }
    return g_strv_builder_end(packages);
}

static void adopt(wk_call *call) {
    request *granted = call->data;
    wk_type_claim_clear(granted->held);
    *granted->held = granted->wanted;
    granted->wanted = (wk_type_claim){0};
}

void wk_type_claim_start(wk_type_claim *claim, wk_call *call) {
    const wk_server_options *daemon = &call->service->options;
    request *made = g_new(request, 1);
    *made = (request){.held = claim, .wanted.engine = daemon->engine};
    wk_call_set_data(call, made, free_request);
    made->wanted.options = (wk_types_options){
        .every_call = flag(call, "everyCall", daemon->types.every_call),
        .internal = flag(call, "inspectInternal", daemon->types.internal || !daemon->engine),
        .include = read_packages(call)};
    if (call->failed)
        return;
    if (daemon->engine)
        made->wanted.id = wk_engine_start_types(daemon->engine, &made->wanted.options,
                                                wk_call_resume, wk_call_await(call, adopt));
    else
        adopt(call);
}

void wk_type_claim_stop(wk_type_claim *claim, wk_call *call) {
    if (claim->id)
        wk_engine_stop_types(claim->engine, claim->id, wk_call_resume, wk_call_await(call, NULL));
    claim->id = 0;
    wk_type_claim_clear(claim);
}

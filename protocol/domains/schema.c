/* The Schema domain: what this daemon speaks. */
#include "../domain.h"

static void get_domains(wk_call *call) {
    wk_json *json = wk_call_reply(call);
    wk_json_begin_array(json, "domains");
    for (const wk_domain *const *domain = wk_domains; *domain; domain++) {
        if (domain[1] && g_str_equal(domain[0]->name, domain[1]->name))
            continue;
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", (*domain)->name);
        wk_json_string(json, "version", wk_schema_version(call->service->schema));
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static const wk_method methods[] = {
    {"getDomains", get_domains},
    {0},
};

const wk_domain wk_schema_domain = {.name = "Schema", .methods = methods};

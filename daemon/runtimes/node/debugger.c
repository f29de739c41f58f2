/* The agent serves the model's requests as they are, over the link that sampling has opened. */
#include "debugger.h"

#include "link.h"

static bool wants_file(const char *path) {
    return g_regex_match_simple("\\.([cm]?[jt]s|[jt]sx)$|/[^./]+$", path, G_REGEX_RAW, 0);
}

static void *connect_debugger(void *session, const wk_debug_terms *terms, GError **error) {
    node_link *link = node_link_await(((const node_process *)session)->pid, error);
    if (!link)
        return NULL;
    json_auto_t *order = json_pack("{ss si sb sI}", "kind", "startDebugger", "serial",
                                   node_link_set_debugger(link, terms), "atStart", terms->at_start,
                                   "limitMs", (json_int_t)terms->pause_limit_ms);
    node_link_send_json(link, order);
    return link;
}

static void send_request(void *link, const json_t *request) {
    json_auto_t *order = json_pack("{ss so}", "kind", "debug", "request", json_deep_copy(request));
    node_link_send_json(link, order);
}

static void disconnect_debugger(void *link) {
    node_link_send(link, "{\"kind\":\"stopDebugger\"}");
    node_link_set_debugger(link, NULL);
    node_link_unref(link);
}

const wk_debugger_operations node_debugger = {
    .wants_file = wants_file,
    .connect = connect_debugger,
    .send = send_request,
    .disconnect = disconnect_debugger,
    .silence = "it runs none of its own JavaScript, being idle or in a synchronous call",
    .has_coverage = true,
};

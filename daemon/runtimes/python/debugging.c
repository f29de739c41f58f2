#include "debugging.h"

#include "channel.h"
#include "wick/embed.h"

WK_EMBED(bundle, "agents/python-debugger");

enum {
    START_SECONDS = 25 /* the start gate holds a process for 30 */
};

bool py_debugging_wants_file(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return g_str_has_suffix(name, ".py") || g_str_has_suffix(name, ".pyw") ||
           g_str_has_suffix(name, ".wsgi") || !strchr(name, '.') || *name == '<';
}

static void pass_on(json_t *message, void *data) {
    const wk_debug_terms *terms = data;
    terms->deliver(message ?: json_pack("{ss}", "event", "closed"), terms->data);
}

void *py_debugging_connect(const py_interpreter *python, const wk_debug_terms *terms,
                           GError **error) {
    py_channel *channel = py_channel_open(python, error);
    if (!channel)
        return NULL;
    py_channel_listen(channel, pass_on, (void *)terms);
    py_request request = {.kind = PY_REQUEST_DEBUGGER,
                          .flags = terms->at_start ? PY_DEBUG_AT_START : 0,
                          .pause_limit_ms = (uint32_t)MIN(terms->pause_limit_ms, UINT32_MAX),
                          .payload_size = (uint32_t)(bundle_end - bundle)};
    uint32_t serial = py_channel_send(channel, request, bundle);
    /* Otherwise the first request waits for the GIL, under the model's time limit. */
    if (terms->at_start)
        py_channel_await(channel, serial, START_SECONDS, &(py_reply){0});
    return channel;
}

void py_debugging_send(void *link, const json_t *request) {
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    py_channel_send(
        link, (py_request){.kind = PY_REQUEST_DEBUGGING, .payload_size = (uint32_t)strlen(text)},
        text);
}

void py_debugging_disconnect(void *link) {
    py_channel_listen(link, NULL, NULL);
    py_channel_close(link, PY_REQUEST_END_DEBUGGING);
}

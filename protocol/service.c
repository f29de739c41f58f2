#include "service.h"

bool wk_service_init(wk_service *service, uv_loop_t *loop, const wk_server_options *options,
                     GError **error) {
    *service = (wk_service){.loop = loop, .options = *options};
    if (!wk_make_token(service->id, error) || !wk_make_token(service->view_token, error) ||
        !wk_make_token(service->control_token, error))
        return false;
    if (options->view_token)
        g_strlcpy(service->view_token, options->view_token, sizeof service->view_token);
    service->schema = wk_schema_new();
    service->scripts = wk_scripts_new(options->recording, options->engine);
    return true;
}

void wk_service_clear(wk_service *service) {
    g_clear_pointer(&service->scripts, wk_scripts_free);
    g_clear_pointer(&service->schema, wk_schema_free);
}

char *wk_service_title(const wk_service *service) {
    uint32_t count = wk_recording_process_count(service->options.recording);
    if (!count)
        return g_strdup("Wick");
    const wk_process *first = wk_recording_process(service->options.recording, 0);
    if (count == 1)
        return g_strdup_printf("Wick: %s (%d)", first->name, first->pid);
    return g_strdup_printf("Wick: %s (%d) and %u more", first->name, first->pid, count - 1);
}

char *wk_service_client_url(const wk_service *service, unsigned port) {
    return g_strdup_printf("http://127.0.0.1:%u/?token=%s", port, service->view_token);
}

/* Of the front ends, devtools_app records with Tracing, which gives a track for each thread. */
char *wk_service_devtools_url(const wk_service *service, unsigned port) {
    return g_strdup_printf(
        "devtools://devtools/bundled/devtools_app.html?panel=timeline&ws=127.0.0.1:%u/%s", port,
        service->view_token);
}

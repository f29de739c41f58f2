/* Wick listens and accepts by itself, and gives libwebsockets only connections. That way the bound
 * address, the reason for a failure and close-on-exec do not depend on how the library was built.
 */
#include "wick/server.h"

#include <fcntl.h>

#include "listeners.h"
#include "scrape.h"
#include "session.h"
#include "websocket.h"
#include "wick/cleanup.h"

enum {
    MAX_SOCKETS = 256,
    PING_AFTER_SECONDS = 15,
    HANG_UP_AFTER_SECONDS = 60, /* without a pong */
    FAREWELL_MS = 1000,         /* for clients to take their last messages */
    SHUTDOWN_POLL_MS = 2,
};

struct wk_server {
    wk_service service;
    struct lws_context *context; /* libwebsockets clears this when it frees the context */
    struct lws_vhost *host;
    uv_tcp_t listeners[WK_MAX_LISTENERS];
    size_t listener_count;
    wk_server_urls urls;

    uv_timer_t shutdown_timer;
    uint64_t farewell_end_ms;
    void (*done)(void *data);
    void *done_data;
};

static void free_handle(uv_handle_t *handle) {
    g_free(handle);
}

static void on_connection(uv_stream_t *listener, int status) {
    wk_server *server = listener->data;
    if (status < 0)
        return;
    uv_tcp_t *accepted = g_new(uv_tcp_t, 1);
    uv_tcp_init(listener->loop, accepted);
    int original, copy;
    if (uv_accept(listener, (uv_stream_t *)accepted) == 0 && uv_tcp_nodelay(accepted, true) == 0 &&
        uv_fileno((uv_handle_t *)accepted, &original) == 0 &&
        (copy = fcntl(original, F_DUPFD_CLOEXEC, 0)) >= 0)
        lws_adopt_socket_vhost(server->host, copy); /* which closes it on failure */
    uv_close((uv_handle_t *)accepted, free_handle);
}

static bool create_context(wk_server *server, GError **error) {
    static const lws_retry_bo_t pings = {.secs_since_valid_ping = PING_AFTER_SECONDS,
                                         .secs_since_valid_hangup = HANG_UP_AFTER_SECONDS};
    struct lws_context_creation_info settings = {
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
        .foreign_loops = (void **)&server->service.loop,
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = wk_lws_protocols,
        .retry_and_idle_policy = &pings,
        .fd_limit_per_thread = MAX_SOCKETS,
        /* A browser sends the cookies of every other server on this host. */
        .max_http_header_data = 32 << 10,
        .user = &server->service,
        .pcontext = &server->context,
        .uid = -1,
        .gid = -1,
    };
    lws_set_log_level(0, NULL);
    server->context = lws_create_context(&settings);
    server->host = server->context ? lws_create_vhost(server->context, &settings) : NULL;
    return server->host || wk_fail(error, WK_ERROR_FAILED,
                                   "cannot start libwebsockets on libuv; install its plugin, "
                                   "which Debian calls libwebsockets-evlib-uv");
}

static void free_server(wk_server *server) {
    wk_service_clear(&server->service);
    g_free(server->urls.client);
    g_free(server->urls.devtools);
    g_free(server->urls.control);
    g_free(server->urls.start_page);
    g_free(server->urls.debugger);
    g_free(server->urls.remote);
    g_free(server->urls.pprof);
    g_free(server);
}

static void make_urls(const wk_service *service, wk_server_urls *urls) {
    unsigned port = service->options.port;
    urls->client = wk_service_client_url(service, port);
    urls->devtools = wk_service_devtools_url(service, port);
    urls->control = g_strdup_printf("ws://127.0.0.1:%u/%s", port, service->control_token);
    urls->start_page = g_strdup_printf("%s#control=%s", urls->client, service->control_token);
    /* With this panel, devtools_app would pause the job as it opens. */
    urls->debugger =
        g_strdup_printf("devtools://devtools/bundled/js_app.html?panel=sources&ws=127.0.0.1:%u/%s",
                        port, service->control_token);
    if (!service->options.host)
        return;
    g_autofree char *host = wk_host_in_url(service->options.host);
    urls->remote = g_strdup_printf("http://%s:%u/?token=%s", host, port, service->view_token);
    urls->pprof =
        g_strdup_printf("http://%s:%u" WK_SCRAPE_PATH "?token=%s", host, port, service->view_token);
}

wk_server *wk_server_new(uv_loop_t *loop, const wk_server_options *options, GError **error) {
    wk_server_options bound = *options;
    int sockets[WK_MAX_LISTENERS];
    size_t count = wk_listen(bound.host, &bound.port, sockets, error);
    if (!count)
        return NULL;
    wk_server *server = g_new0(wk_server, 1);
    if (!wk_service_init(&server->service, loop, &bound, error) || !create_context(server, error)) {
        for (size_t i = 0; i < count; i++)
            wk_close(&sockets[i]);
        free_server(server);
        return NULL;
    }
    make_urls(&server->service, &server->urls);
    server->listener_count = count;
    for (size_t i = 0; i < count; i++) {
        uv_tcp_t *listener = &server->listeners[i];
        uv_tcp_init(loop, listener);
        listener->data = server;
        uv_tcp_open(listener, sockets[i]);
        uv_listen((uv_stream_t *)listener, SOMAXCONN, on_connection);
    }
    return server;
}

static void finish_closing(uv_handle_t *timer) {
    wk_server *server = timer->data;
    void (*done)(void *data) = server->done;
    void *data = server->done_data;
    free_server(server);
    if (done)
        done(data);
}

static void note_closing_handle(uv_handle_t *handle, void *found) {
    *(bool *)found |= uv_is_closing(handle);
}

/* libwebsockets takes a second destroy once its handles have closed, and does not say when. */
static void await_handles(uv_timer_t *timer) {
    wk_server *server = timer->data;
    bool some_are_closing = false;
    uv_walk(timer->loop, note_closing_handle, &some_are_closing);
    if (some_are_closing || server->service.sessions.length)
        return;
    lws_context_destroy(server->context);
    uv_close((uv_handle_t *)timer, finish_closing);
}

static void await_farewells(uv_timer_t *timer) {
    wk_server *server = timer->data;
    if (server->service.sessions.length && uv_now(timer->loop) < server->farewell_end_ms)
        return;
    lws_context_destroy(server->context);
    uv_timer_start(timer, await_handles, SHUTDOWN_POLL_MS, SHUTDOWN_POLL_MS);
}

void wk_server_close(wk_server *server, void (*done)(void *data), void *data) {
    wk_service *service = &server->service;
    server->done = done;
    server->done_data = data;
    service->closing = true;
    for (size_t i = 0; i < server->listener_count; i++)
        uv_close((uv_handle_t *)&server->listeners[i], NULL);
    for (const GList *link = service->sessions.head; link; link = link->next)
        wk_session_wake(link->data);
    server->farewell_end_ms = uv_now(service->loop) + FAREWELL_MS;
    uv_timer_init(service->loop, &server->shutdown_timer);
    server->shutdown_timer.data = server;
    uv_timer_start(&server->shutdown_timer, await_farewells, 0, SHUTDOWN_POLL_MS);
}

const wk_server_urls *wk_server_get_urls(const wk_server *server) {
    return &server->urls;
}

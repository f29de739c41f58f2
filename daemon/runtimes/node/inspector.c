#include "inspector.h"

#include <libwebsockets.h>
#include <netdb.h>

#include "wick/json_members.h"

enum {
    LONGEST_REPLY = 1 << 16,
    PATIENCE_SECONDS = 10, /* for connecting; the main thread may be in a call, and answers later */
};

/* A GET, or a WebSocket that carries one message each way. */
typedef struct {
    const char *message; /* NULL for a GET */
    GString *received;
    bool is_sent, is_over;
} exchange;

static int send_message(struct lws *socket, exchange *self) {
    size_t length = strlen(self->message);
    g_autofree unsigned char *padded = g_malloc(LWS_PRE + length + 1);
    memcpy(padded + LWS_PRE, self->message, length + 1);
    self->is_sent = lws_write(socket, padded + LWS_PRE, length, LWS_WRITE_TEXT) >= 0;
    return self->is_sent ? 0 : -1;
}

static int read_body(struct lws *socket) {
    char padded[LWS_PRE + 4096], *start = padded + LWS_PRE;
    return lws_http_client_read(socket, &start, &(int){sizeof padded - LWS_PRE});
}

static int on_event(struct lws *socket, enum lws_callback_reasons reason, void *user, void *input,
                    size_t length) {
    exchange *self = user;
    switch (reason) {
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
        lws_callback_on_writable(socket);
        return 0;
    case LWS_CALLBACK_CLIENT_WRITEABLE:
        return self->is_sent ? 0 : send_message(socket, self);
    case LWS_CALLBACK_RECEIVE_CLIENT_HTTP:
        return read_body(socket);
    case LWS_CALLBACK_RECEIVE_CLIENT_HTTP_READ:
    case LWS_CALLBACK_CLIENT_RECEIVE:
        g_string_append_len(self->received, input, (gssize)length);
        self->is_over =
            self->received->len > LONGEST_REPLY || (self->message && lws_is_final_fragment(socket));
        return 0;
    case LWS_CALLBACK_COMPLETED_CLIENT_HTTP:
    case LWS_CALLBACK_CLOSED_CLIENT_HTTP:
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
    case LWS_CALLBACK_CLIENT_CLOSED:
        self->is_over = true;
        return 0;
    default:
        return 0;
    }
}

/* Returns the reply, or NULL if there was none. */
static json_t *carry_out(const struct sockaddr_storage *address, const char *path, exchange *self) {
    static const struct lws_protocols PROTOCOLS[] = {{.name = "wick", .callback = on_event}, {0}};
    static const lws_retry_bo_t NO_PINGS = {0};
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getnameinfo((const struct sockaddr *)address, sizeof *address, host, sizeof host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return NULL;
    lws_set_log_level(0, NULL);
    struct lws_context *context = lws_create_context(&(struct lws_context_creation_info){
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = PROTOCOLS,
        .retry_and_idle_policy = &NO_PINGS,
        .timeout_secs = PATIENCE_SECONDS,
        .http_proxy_address = "", /* or $http_proxy would be sent the agent's key */
        .fd_limit_per_thread = 8,
        .uid = -1,
        .gid = -1,
    });
    g_autoptr(GString) received = self->received = g_string_new(NULL);
    struct lws_client_connect_info target = {.context = context,
                                             .address = host,
                                             .port = (int)g_ascii_strtoll(port, NULL, 10),
                                             .host = "localhost",
                                             .path = path,
                                             .method = self->message ? NULL : "GET",
                                             .ssl_connection = LCCSCF_HTTP_NO_FOLLOW_REDIRECT,
                                             .local_protocol_name = "wick",
                                             .userdata = self};
    if (context && lws_client_connect_via_info(&target))
        while (!self->is_over && lws_service(context, 0) >= 0)
            continue;
    lws_context_destroy(context);
    self->received = NULL;
    return json_loadb(received->str, received->len, 0, NULL);
}

char *node_inspector_evaluate(const struct sockaddr_storage *address, const char *expression,
                              bool lends_require, GError **error) {
    json_auto_t *call = json_pack("{si ss s{ss sb sb sb}}", "id", 1, "method", "Runtime.evaluate",
                                  "params", "expression", expression, "includeCommandLineAPI",
                                  lends_require, "silent", true, "disableBreaks", true);
    g_autofree char *text = json_dumps(call, JSON_COMPACT);
    json_auto_t *list = carry_out(address, "/json/list", &(exchange){0});
    g_autofree char *path = g_strconcat("/", wk_member_text(json_array_get(list, 0), "id"), NULL);
    exchange session = {.message = text};
    json_auto_t *reply = path[1] ? carry_out(address, path, &session) : NULL;
    if (!session.is_sent) {
        wk_fail(error, WK_ERROR_FAILED,
                "its inspector lets no client in; start it without --inspect-publish-uid");
        return NULL;
    }
    const char *value = "";
    if (reply && json_unpack(reply, "{s{s{ss}}}", "result", "result", "value", &value) != 0) {
        wk_fail(error, WK_ERROR_NOT_READY, "it could not run the agent; try again");
        return NULL;
    }
    return g_strdup(value);
}

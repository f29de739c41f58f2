#include "connection.h"

#include <libwebsockets.h>
#include <string.h>

#include "wick/json_members.h"

enum {
    MAX_REQUEST_BYTES = 1 << 20, /* the daemon would disconnect for more */
    MAX_REPLY_BYTES = 256 << 20,
    RECEIVE_BYTES = 64 << 10,
    SHUTDOWN_POLL_MS = 2,
};

typedef struct {
    json_int_t id;
    editor_reply_handler *on_reply;
    void *data;
    const char *refusal; /* why it was not sent, or NULL */
} request;

struct editor_connection {
    editor_connection_handlers handlers;
    struct lws_context *context; /* libwebsockets clears this when it frees the context */
    struct lws *socket;          /* NULL unless it is open */
    char *address;               /* host and port */
    GQueue outgoing;             /* texts */
    GQueue requests;
    json_int_t last_id;
    GString *incoming;
    char *close_reason; /* NULL until it closes */
    bool has_reported_close, is_freed;
    uv_timer_t timer; /* for what must not happen inside a call */
};

bool editor_is_url(const char *text) {
    return g_regex_match_simple("^[a-z]+://", text, G_REGEX_CASELESS, 0);
}

static void answer(request *waiting, json_t *result, const char *failure) {
    if (waiting->on_reply)
        waiting->on_reply(result, failure, waiting->data);
    g_free(waiting);
}

static void destroy_context(uv_timer_t *timer);

static void settle(uv_timer_t *timer) {
    editor_connection *self = timer->data;
    if (!self->is_freed)
        uv_stop(timer->loop); /* so that whoever steps the loop sees what the handlers did */
    for (request *first;
         (first = g_queue_peek_head(&self->requests)) && (first->refusal || self->close_reason);)
        answer(g_queue_pop_head(&self->requests), NULL,
               first->refusal ? first->refusal : self->close_reason);
    if (self->is_freed) {
        uv_timer_start(timer, destroy_context, 0, 0);
    } else if (self->close_reason && !self->has_reported_close) {
        self->has_reported_close = true;
        if (self->handlers.on_close)
            self->handlers.on_close(self->close_reason, self->handlers.data);
    }
}

static void settle_soon(editor_connection *self) {
    if (!self->is_freed)
        uv_timer_start(&self->timer, settle, 0, 0);
}

/* Takes `reason`. The first one stands. */
static void note_close(editor_connection *self, char *reason) {
    self->socket = NULL;
    if (!self->close_reason)
        self->close_reason = g_utf8_make_valid(reason, -1);
    g_free(reason);
    settle_soon(self);
}

static void take_reply(editor_connection *self, json_t *message) {
    json_int_t id = wk_member_integer(message, "id");
    GList *link = self->requests.head;
    while (link && ((request *)link->data)->id != id)
        link = link->next;
    if (!link)
        return;
    request *waiting = link->data;
    g_queue_delete_link(&self->requests, link);
    json_t *result = json_object_get(message, "result");
    const char *failure =
        json_string_value(json_object_get(json_object_get(message, "error"), "message"));
    if (json_is_object(result))
        answer(waiting, result, NULL);
    else
        answer(waiting, NULL, failure ? failure : "the daemon's reply has no result");
    const request *next = g_queue_peek_head(&self->requests);
    if (next && next->refusal)
        settle_soon(self);
}

static int receive(editor_connection *self, const char *piece, size_t length) {
    if (self->incoming->len + length > MAX_REPLY_BYTES) {
        note_close(self, g_strdup_printf("%s sent a message of over 256 MiB", self->address));
        return -1;
    }
    g_string_append_len(self->incoming, piece, (gssize)length);
    if (!lws_is_final_fragment(self->socket))
        return 0;
    json_auto_t *message =
        json_loadb(self->incoming->str, self->incoming->len, JSON_ALLOW_NUL, NULL);
    g_string_free(self->incoming, true);
    self->incoming = g_string_new(NULL);
    if (!json_is_object(message)) {
        note_close(self, g_strdup_printf("%s sent a message that is not JSON; give the URL that "
                                         "Wick printed",
                                         self->address));
        return -1;
    }
    const char *method = json_string_value(json_object_get(message, "method"));
    if (!method)
        take_reply(self, message);
    else if (self->handlers.on_event)
        self->handlers.on_event(method, json_object_get(message, "params"), self->handlers.data);
    return 0;
}

static int send_next(editor_connection *self) {
    g_autofree char *text = g_queue_pop_head(&self->outgoing);
    if (!text)
        return 0;
    size_t length = strlen(text);
    g_autofree unsigned char *padded = g_malloc(LWS_PRE + length + 1);
    memcpy(padded + LWS_PRE, text, length + 1);
    if (lws_write(self->socket, padded + LWS_PRE, length, LWS_WRITE_TEXT) < 0)
        return -1;
    lws_callback_on_writable(self->socket);
    return 0;
}

static char *explain_refusal(const editor_connection *self, struct lws *socket) {
    unsigned status = socket ? lws_http_client_http_response(socket) : 0;
    if (status)
        return g_strdup_printf("%s refused the connection with HTTP status %u; give the whole "
                               "ws:// URL that Wick printed, which is new at each start",
                               self->address, status);
    return g_strdup_printf("cannot connect to %s; check that Wick still runs there", self->address);
}

static int on_socket_event(struct lws *socket, enum lws_callback_reasons reason,
                           void *user G_GNUC_UNUSED, void *input, size_t length) {
    editor_connection *self = socket ? lws_context_user(lws_get_context(socket)) : NULL;
    if (!self || self->close_reason)
        return 0;
    switch (reason) {
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
        self->socket = socket;
        lws_callback_on_writable(socket);
        if (self->handlers.on_open)
            self->handlers.on_open(self->handlers.data);
        return 0;
    case LWS_CALLBACK_CLIENT_RECEIVE:
        return receive(self, input, length);
    case LWS_CALLBACK_CLIENT_WRITEABLE:
        return self->socket ? send_next(self) : 0;
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
        note_close(self, explain_refusal(self, socket));
        return 0;
    case LWS_CALLBACK_CLIENT_CLOSED:
        note_close(self, g_strdup_printf("Wick at %s has closed the connection", self->address));
        return 0;
    case LWS_CALLBACK_WSI_DESTROY: /* a reset in the handshake brings neither of those two */
        note_close(self, explain_refusal(self, NULL));
        return 0;
    default:
        return 0;
    }
}

static struct lws_vhost *create_context(editor_connection *self, uv_loop_t *loop) {
    static const struct lws_protocols PROTOCOLS[] = {
        {.name = "wick", .callback = on_socket_event, .rx_buffer_size = RECEIVE_BYTES}, {0}};
    /* The daemon pings. A busy one must not be hung up on for being late with a pong. */
    static const lws_retry_bo_t NO_PINGS = {0};
    struct lws_context_creation_info settings = {
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
        .foreign_loops = (void **)&loop,
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = PROTOCOLS,
        .retry_and_idle_policy = &NO_PINGS,
        .http_proxy_address = "", /* or $http_proxy would be sent the token */
        .fd_limit_per_thread = 8,
        .user = self,
        .pcontext = &self->context,
        .uid = -1,
        .gid = -1,
    };
    lws_set_log_level(0, NULL);
    self->context = lws_create_context(&settings);
    return self->context ? lws_create_vhost(self->context, &settings) : NULL;
}

editor_connection *editor_connection_new(uv_loop_t *loop, const char *url,
                                         const editor_connection_handlers *handlers,
                                         GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || !g_str_equal(g_uri_get_scheme(uri), "ws")) {
        wk_fail(error, WK_ERROR_INVALID,
                "the URL is not a ws:// one; give the one that Wick prints after \"Debugger "
                "listening on\"");
        return NULL;
    }
    int port = g_uri_get_port(uri) < 0 ? 80 : g_uri_get_port(uri);
    editor_connection *self = g_new(editor_connection, 1);
    *self = (editor_connection){
        .handlers = *handlers,
        .address = g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port),
        .incoming = g_string_new(NULL)};
    uv_timer_init(loop, &self->timer);
    self->timer.data = self;
    struct lws_vhost *vhost = create_context(self, loop);
    struct lws_client_connect_info target = {.context = self->context,
                                             .vhost = vhost,
                                             .address = host,
                                             .port = port,
                                             .host = self->address,
                                             .path =
                                                 *g_uri_get_path(uri) ? g_uri_get_path(uri) : "/",
                                             .local_protocol_name = "wick"};
    if (!vhost)
        note_close(self, g_strdup("cannot start libwebsockets on libuv; install its plugin, which "
                                  "Debian calls libwebsockets-evlib-uv"));
    else if (!lws_client_connect_via_info(&target))
        note_close(self, explain_refusal(self, NULL));
    return self;
}

void editor_connection_call(editor_connection *connection, const char *method, json_t *parameters,
                            editor_reply_handler *on_reply, void *data) {
    request *waiting = g_new(request, 1);
    *waiting = (request){++connection->last_id, on_reply, data, NULL};
    g_queue_push_tail(&connection->requests, waiting);
    json_auto_t *message =
        json_pack("{sI ss so*}", "id", waiting->id, "method", method, "params", parameters);
    g_autofree char *text = json_dumps(message, JSON_COMPACT);
    if (!text || strlen(text) > MAX_REQUEST_BYTES)
        waiting->refusal = "the request is over the limit of 1 MiB; send a smaller one";
    if (waiting->refusal || connection->close_reason) {
        settle_soon(connection);
        return;
    }
    g_queue_push_tail(&connection->outgoing, g_steal_pointer(&text));
    if (connection->socket)
        lws_callback_on_writable(connection->socket);
}

static void release(uv_handle_t *timer) {
    editor_connection *self = timer->data;
    g_queue_clear_full(&self->outgoing, g_free);
    g_string_free(self->incoming, true);
    g_free(self->address);
    g_free(self->close_reason);
    g_free(self);
}

static void note_closing_handle(uv_handle_t *handle, void *found) {
    *(bool *)found |= uv_is_closing(handle);
}

/* libwebsockets takes a second destroy once its handles have closed, and does not say when. */
static void await_handles(uv_timer_t *timer) {
    editor_connection *self = timer->data;
    bool some_are_closing = false;
    uv_walk(timer->loop, note_closing_handle, &some_are_closing);
    if (some_are_closing)
        return;
    lws_context_destroy(self->context);
    uv_close((uv_handle_t *)timer, release);
}

static void destroy_context(uv_timer_t *timer) {
    editor_connection *self = timer->data;
    lws_context_destroy(self->context);
    uv_timer_start(timer, await_handles, SHUTDOWN_POLL_MS, SHUTDOWN_POLL_MS);
}

void editor_connection_free(editor_connection *connection) {
    note_close(connection, g_strdup("the bridge has disconnected"));
    connection->is_freed = true;
}

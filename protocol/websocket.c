#include "websocket.h"

#include "http.h"
#include "scrape.h"
#include "session.h"

enum {
    MAX_MESSAGE_BYTES = 1 << 20,
    FRAGMENT_BYTES = 64 << 10,
    VOUCH_EVERY_SECONDS = 5, /* well within the time before a ping */
};

typedef struct {
    struct lws *socket;
    wk_session *session;
    GByteArray *incoming;
    bool closing;
    bool is_relay; /* chrome://inspect, which stops reading for good at a fragment or a ping */
    GBytes *outgoing;
    size_t sent;
} connection;

static void wake(void *data) {
    lws_callback_on_writable(((connection *)data)->socket);
}

/* libwebsockets then finds the socket dead, and closes it from its own callback. */
static void hang_up(void *data) {
    shutdown(lws_get_socket_fd(((connection *)data)->socket), SHUT_RDWR);
}

/* A timer does the closing. Debian's libwebsockets closes twice when any other callback asks it
 * to, and the second time cuts off the frame that gives the reason. */
static void close_with(connection *client, enum lws_close_status status, const char *reason) {
    client->closing = true;
    lws_close_reason(client->socket, status, (unsigned char *)reason, strlen(reason));
    lws_set_timer_usecs(client->socket, 0);
}

/* Keeps libwebsockets from sending a ping. */
static void vouch_for(connection *client) {
    lws_validity_confirmed(client->socket);
    lws_set_timer_usecs(client->socket, VOUCH_EVERY_SECONDS * LWS_USEC_PER_SEC);
}

static void open_connection(connection *client, struct lws *socket, wk_service *service) {
    client->socket = socket;
    client->incoming = g_byte_array_new();
    client->session = wk_session_new(service, wk_http_has_token(socket, service->control_token),
                                     (wk_transport){wake, hang_up, client});
    client->is_relay = wk_http_is_inspect_relay(socket);
    if (client->is_relay)
        vouch_for(client);
}

static void close_connection(connection *client) {
    g_clear_pointer(&client->session, wk_session_close);
    g_clear_pointer(&client->incoming, g_byte_array_unref);
    g_clear_pointer(&client->outgoing, g_bytes_unref);
}

static bool is_open(const connection *client) {
    return client->session && !client->closing;
}

static void receive(connection *client, const uint8_t *piece, size_t length) {
    if (client->incoming->len + length > MAX_MESSAGE_BYTES) {
        close_with(client, LWS_CLOSE_STATUS_MESSAGE_TOO_LARGE,
                   "the message is over the limit of 1 MiB; send a smaller one");
        return;
    }
    g_byte_array_append(client->incoming, piece, (guint)length);
    if (lws_is_final_fragment(client->socket)) {
        wk_session_receive(client->session, g_byte_array_free_to_bytes(client->incoming));
        client->incoming = g_byte_array_new();
    }
}

static int send_fragment(connection *client) {
    size_t size;
    const uint8_t *message = g_bytes_get_data(client->outgoing, &size);
    size_t length = client->is_relay ? size : MIN(size - client->sent, (size_t)FRAGMENT_BYTES);
    g_autofree uint8_t *padded = g_malloc(LWS_PRE + length);
    memcpy(padded + LWS_PRE, message + client->sent, length);
    int kind = lws_write_ws_flags(LWS_WRITE_TEXT, client->sent == 0, client->sent + length == size);
    if (lws_write(client->socket, padded + LWS_PRE, length, (enum lws_write_protocol)kind) < 0)
        return -1;
    client->sent += length;
    if (client->sent == size) {
        g_clear_pointer(&client->outgoing, g_bytes_unref);
        client->sent = 0;
    }
    wake(client);
    return 0;
}

static int on_writable(connection *client, const wk_service *service) {
    if (!client->outgoing)
        client->outgoing = wk_session_take_output(client->session);
    if (client->outgoing)
        return send_fragment(client);
    if (service->closing && wk_session_is_idle(client->session))
        close_with(client, LWS_CLOSE_STATUS_GOINGAWAY, "Wick has stopped");
    return 0;
}

static int on_event(struct lws *socket, enum lws_callback_reasons reason, void *user, void *input,
                    size_t length) {
    if (wk_scrape_owns(socket))
        return wk_scrape_on_event(socket, reason);
    wk_service *service = lws_context_user(lws_get_context(socket));
    connection *client = user;
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        return wk_http_serve(socket, service, input);
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return wk_http_confirm_upgrade(socket, service, input);
    case LWS_CALLBACK_RAW_ADOPT: /* what a CONNECT request turns into */
    case LWS_CALLBACK_RAW_RX:
        return -1;
    case LWS_CALLBACK_TIMER:
        if (client->closing)
            return -1;
        vouch_for(client);
        return 0;
    case LWS_CALLBACK_ESTABLISHED:
        open_connection(client, socket, service);
        return 0;
    case LWS_CALLBACK_RECEIVE:
        if (is_open(client) && !service->closing)
            receive(client, input, length);
        return 0;
    case LWS_CALLBACK_SERVER_WRITEABLE:
        return is_open(client) ? on_writable(client, service) : 0;
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY: /* comes before `user` is freed, on every path */
        if (client)
            close_connection(client);
        return 0;
    default:
        return 0;
    }
}

const struct lws_protocols wk_lws_protocols[] = {
    {.name = "wick",
     .callback = on_event,
     .per_session_data_size = sizeof(connection),
     .tx_packet_size = LWS_PRE + FRAGMENT_BYTES},
    {0},
};

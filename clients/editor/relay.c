#include "relay.h"

#include "channel.h"
#include "connection.h"
#include "daemon.h"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    SERVER_ERROR = -32000,
};

/* Counted, as a waiting request is answered even after the relay has been freed. */
struct editor_relay {
    uv_loop_t *loop;
    editor_daemon *daemon;
    editor_connection *connection;
    editor_channel *channel; /* from when the daemon is ready, so early requests wait in the pipe */
    bool has_ended;
    char *failure;
};

typedef struct {
    editor_relay *relay;
    json_t *id;
} request;

static void end(editor_relay *self, const char *failure) {
    if (!self->has_ended)
        self->failure = g_strdup(failure);
    self->has_ended = true;
}

static void send_error(editor_relay *self, json_t *id, int code, const char *text) {
    editor_channel_send(self->channel, json_pack("{sO* s{si ss}}", "id", id, "error", "code", code,
                                                 "message", text));
}

static void on_reply(json_t *result, const char *failure, void *data) {
    g_autofree request *asked = data;
    json_auto_t *id = asked->id;
    editor_channel *channel = asked->relay->channel;
    if (channel && failure)
        send_error(asked->relay, id, SERVER_ERROR, failure);
    else if (channel)
        editor_channel_send(channel, json_pack("{sO sO}", "id", id, "result", result));
    g_rc_box_release(asked->relay);
}

static void on_request(json_t *message, void *data) {
    editor_relay *self = data;
    json_t *id = json_object_get(message, "id");
    const char *method = json_string_value(json_object_get(message, "method"));
    if (!json_is_integer(id) || !method) {
        send_error(self, json_is_integer(id) ? id : NULL, INVALID_REQUEST,
                   "a request is an object with an integer id and a string method");
        return;
    }
    request *asked = g_new(request, 1);
    *asked = (request){g_rc_box_acquire(self), json_incref(id)};
    editor_connection_call(self->connection, method,
                           json_incref(json_object_get(message, "params")), on_reply, asked);
}

static void on_fault(editor_fault fault, const char *reason, const char *body G_GNUC_UNUSED,
                     void *data) {
    send_error(data, NULL, fault == EDITOR_FAULT_SIZE ? INVALID_REQUEST : PARSE_ERROR, reason);
}

static void on_editor_end(void *data) {
    end(data, NULL);
}

static void on_event(const char *method, json_t *parameters, void *data) {
    editor_relay *self = data;
    editor_channel_send(self->channel,
                        json_pack("{ss sO*}", "method", method, "params", parameters));
}

static void on_close(const char *reason, void *data) {
    end(data, reason);
}

static void on_ready(const char *url, const char *client_url G_GNUC_UNUSED, void *data) {
    editor_relay *self = data;
    g_autoptr(GError) error = NULL;
    editor_connection_handlers from_daemon = {
        .on_event = on_event, .on_close = on_close, .data = self};
    self->connection = editor_connection_new(self->loop, url, &from_daemon, &error);
    if (!self->connection) {
        end(self, error->message);
        return;
    }
    editor_channel_handlers from_editor = {on_request, on_fault, on_editor_end, self};
    self->channel = editor_channel_new(self->loop, &from_editor);
    json_auto_t *parameters = json_pack("{ss}", "url", url);
    on_event("Relay.ready", parameters, self);
}

static void on_daemon_exit(int status G_GNUC_UNUSED, const char *failure, void *data) {
    end(data, failure ? failure : "the daemon has ended");
}

editor_relay *editor_relay_new(uv_loop_t *loop, const char *const *arguments, GError **error) {
    g_autoptr(editor_relay) self = g_rc_box_new0(editor_relay);
    self->loop = loop;
    editor_daemon_options options = {
        .arguments = arguments, .on_ready = on_ready, .on_exit = on_daemon_exit, .data = self};
    self->daemon = editor_daemon_start(loop, &options, error);
    return self->daemon ? g_steal_pointer(&self) : NULL;
}

void editor_relay_free(editor_relay *relay) {
    g_clear_pointer(&relay->channel, editor_channel_free);
    g_clear_pointer(&relay->connection, editor_connection_free);
    g_clear_pointer(&relay->daemon, editor_daemon_free);
    g_free(relay->failure);
    g_rc_box_release(relay);
}

bool editor_relay_has_ended(const editor_relay *relay, GError **error) {
    if (relay->failure)
        wk_fail(error, WK_ERROR_INVALID, "%s", relay->failure);
    return relay->has_ended;
}

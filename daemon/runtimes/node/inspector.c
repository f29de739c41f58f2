#include "inspector.h"

#include <errno.h>
#include <jansson.h>
#include <stdint.h>

#include "wick/cleanup.h"

enum {
    LONGEST_REPLY = 1 << 16,
    PATIENCE_SECONDS = 10,
    FINAL_TEXT = 0x81,
    MASKED = 0x80,
    LENGTH_IN_2_BYTES = 126,
    LENGTH_IN_8_BYTES = 127,
};

static bool send_all(int socket, const void *bytes, size_t size) {
    return send(socket, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool receive_all(int socket, void *bytes, size_t size) {
    return recv(socket, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static bool receive_until(int socket, const char *end, GString *text) {
    for (char byte; !g_str_has_suffix(text->str, end); g_string_append_c(text, byte))
        if (text->len >= LONGEST_REPLY || !receive_all(socket, &byte, 1))
            return false;
    return true;
}

static int request(const struct sockaddr_storage *address, const char *path, const char *headers,
                   const char *end, GString *reply) {
    wk_autoclose int peer = socket(address->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    g_autofree char *text =
        g_strdup_printf("GET /%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n", path, headers);
    bool has_answered = connect(peer, (const struct sockaddr *)address, sizeof *address) == 0 &&
                        send_all(peer, text, strlen(text)) && receive_until(peer, end, reply);
    /* The main thread may be in a call, and answers when it can. */
    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0}, sizeof patience);
    return has_answered ? g_steal_fd(&peer) : -1;
}

static int open_session(const struct sockaddr_storage *address) {
    g_autoptr(GString) list = g_string_new(NULL), id = g_string_new(NULL);
    wk_autoclose int lister = request(address, "json/list", "", "\"id\": \"", list);
    if (lister < 0 || !receive_until(lister, "\"", id))
        return -1;
    g_string_truncate(id, id->len - 1);
    g_autoptr(GString) reply = g_string_new(NULL);
    wk_autoclose int session =
        request(address, id->str,
                "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n",
                "\r\n\r\n", reply);
    return g_str_has_prefix(reply->str, "HTTP/1.1 101") ? g_steal_fd(&session) : -1;
}

/* A mask of zeros leaves the text as it is. */
static bool send_message(int session, const char *text) {
    size_t size = strlen(text);
    uint8_t header[14] = {FINAL_TEXT, MASKED | LENGTH_IN_8_BYTES};
    uint64_t length = GUINT64_TO_BE(size);
    memcpy(header + 2, &length, sizeof length);
    return send_all(session, header, sizeof header) && send_all(session, text, size);
}

static json_t *receive_message(int session) {
    uint8_t header[2];
    uint16_t long_size = 0;
    if (!receive_all(session, header, sizeof header) || header[0] != FINAL_TEXT ||
        header[1] > LENGTH_IN_2_BYTES ||
        (header[1] == LENGTH_IN_2_BYTES && !receive_all(session, &long_size, sizeof long_size)))
        return NULL;
    size_t size = long_size ? GUINT16_FROM_BE(long_size) : header[1];
    g_autofree char *text = g_malloc(size);
    return receive_all(session, text, size) ? json_loadb(text, size, 0, NULL) : NULL;
}

char *node_inspector_evaluate(const struct sockaddr_storage *address, const char *expression,
                              GError **error) {
    json_auto_t *call =
        json_pack("{si ss s{ss sb sb}}", "id", 1, "method", "Runtime.evaluate", "params",
                  "expression", expression, "includeCommandLineAPI", true, "silent", true);
    g_autofree char *text = json_dumps(call, JSON_COMPACT);
    wk_autoclose int session = open_session(address);
    if (session < 0 || !send_message(session, text)) {
        wk_fail(error, WK_ERROR_FAILED,
                "its inspector lets no client in; start it without --inspect-publish-uid");
        return NULL;
    }
    json_auto_t *reply = receive_message(session);
    const char *value = "";
    if (reply && json_unpack(reply, "{s{s{ss}}}", "result", "result", "value", &value) != 0) {
        wk_fail(error, WK_ERROR_NOT_READY, "it could not run the agent; try again");
        return NULL;
    }
    return g_strdup(value);
}

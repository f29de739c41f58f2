#include "channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define LENGTH_FIELD "Content-Length:"

enum {
    MAX_HEADER_BYTES = 4096,
    READ_BYTES = 64 << 10,
};

struct editor_channel {
    editor_channel_handlers handlers;
    union {
        uv_handle_t handle;
        uv_poll_t poll;
        uv_idle_t idle; /* for a regular file, which is always ready and cannot be polled */
    } watch;
    uv_timer_t end_timer;
    int open_handles;
    GString *input;
    size_t start;    /* of what has not been handled */
    bool is_seeking; /* for a header, after a fault */
    bool has_ended;
};

static void report_end(uv_timer_t *timer) {
    const editor_channel *self = timer->data;
    uv_stop(timer->loop); /* or this turn could go on to wait for input */
    self->handlers.on_end(self->handlers.data);
}

static void end(editor_channel *self) {
    if (self->has_ended)
        return;
    self->has_ended = true;
    if (self->watch.handle.type == UV_POLL)
        uv_poll_stop(&self->watch.poll);
    else
        uv_idle_stop(&self->watch.idle);
    uv_timer_start(&self->end_timer, report_end, 0, 0);
}

/* The length is not trusted to lead to the next message. JSON cannot hold a header, whose line
 * break it would have to escape. */
static bool fail(editor_channel *self, editor_fault fault, const char *reason, const char *body) {
    self->is_seeking = true;
    self->handlers.on_fault(fault, reason, body, self->handlers.data);
    return true;
}

static bool is_length_field(const char *line) {
    return g_ascii_strncasecmp(line, LENGTH_FIELD, strlen(LENGTH_FIELD)) == 0;
}

static bool seek_header(editor_channel *self) {
    for (; self->start + strlen(LENGTH_FIELD) <= self->input->len; self->start++) {
        const char *at = self->input->str + self->start;
        if (g_ascii_tolower(*at) != 'c' || !is_length_field(at))
            continue;
        size_t width = strlen(LENGTH_FIELD) + strspn(at + strlen(LENGTH_FIELD), " 0123456789");
        if (width > MAX_HEADER_BYTES)
            continue;
        if (self->start + width == self->input->len)
            return false;
        if (at[width] == '\r' || at[width] == '\n') {
            self->is_seeking = false;
            return true;
        }
    }
    return false;
}

typedef enum {
    HEADER_WHOLE,
    HEADER_UNFINISHED,
    HEADER_BAD,
} header_state;

static header_state read_header(const char *text, size_t available, size_t *size, guint64 *length) {
    bool has_length = false;
    for (*size = 0;;) {
        const char *line = text + *size;
        const char *newline = memchr(line, '\n', MIN(available, MAX_HEADER_BYTES) - *size);
        if (!newline)
            return available < MAX_HEADER_BYTES ? HEADER_UNFINISHED : HEADER_BAD;
        *size = (size_t)(newline + 1 - text);
        g_autofree char *field = g_strchomp(g_strndup(line, (size_t)(newline - line)));
        if (!*field)
            return has_length ? HEADER_WHOLE : HEADER_BAD;
        if (!g_ascii_isalpha(*field) || !strchr(field, ':'))
            return HEADER_BAD;
        if (!is_length_field(field))
            continue;
        if (has_length || !g_ascii_string_to_unsigned(g_strchug(field + strlen(LENGTH_FIELD)), 10,
                                                      0, G_MAXUINT64, length, NULL))
            return HEADER_BAD;
        has_length = true;
    }
}

static bool take_body(editor_channel *self, size_t length) {
    /* An editor sends a buffer's bytes as they are. */
    g_autofree char *body = g_utf8_make_valid(self->input->str + self->start, (gssize)length);
    json_error_t problem;
    json_auto_t *message = json_loads(body, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (!message) {
        g_autofree char *reason =
            g_strdup_printf("the message is not valid JSON at byte %d", problem.position);
        return fail(self, EDITOR_FAULT_SYNTAX, reason, body);
    }
    self->start += length;
    self->handlers.on_message(message, self->handlers.data);
    return true;
}

/* Returns false when it needs more input. */
static bool take_message(editor_channel *self) {
    if (self->is_seeking && !seek_header(self))
        return false;
    self->start += strspn(self->input->str + self->start, "\r\n");
    size_t available = self->input->len - self->start, header_size = 0;
    guint64 length = 0;
    header_state state =
        read_header(self->input->str + self->start, available, &header_size, &length);
    if (state == HEADER_UNFINISHED)
        return false;
    if (state == HEADER_BAD) {
        self->start++;
        return fail(self, EDITOR_FAULT_SYNTAX,
                    "the message has no valid header; start it with Content-Length: BYTES and an "
                    "empty line",
                    "");
    }
    if (length <= EDITOR_MAX_MESSAGE_BYTES && length > available - header_size)
        return false;
    self->start += header_size;
    return length > EDITOR_MAX_MESSAGE_BYTES
               ? fail(self, EDITOR_FAULT_SIZE,
                      "the message is over the limit of 32 MiB; send a smaller one",
                      self->input->str + self->start)
               : take_body(self, length);
}

static void read_input(editor_channel *self) {
    char bytes[READ_BYTES];
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR))
            end(self);
        return;
    }
    g_string_append_len(self->input, bytes, count);
    while (!self->has_ended && take_message(self))
        continue;
    g_string_erase(self->input, 0, (gssize)self->start);
    self->start = 0;
}

static void on_readable(uv_poll_t *poll, int status, int events G_GNUC_UNUSED) {
    if (status < 0)
        end(poll->data);
    else
        read_input(poll->data);
}

static void on_idle(uv_idle_t *idle) {
    read_input(idle->data);
}

editor_channel *editor_channel_new(uv_loop_t *loop, const editor_channel_handlers *handlers) {
    editor_channel *self = g_new(editor_channel, 1);
    *self = (editor_channel){.handlers = *handlers, .open_handles = 2, .input = g_string_new(NULL)};
    int flags = fcntl(STDIN_FILENO, F_GETFL);
    if (uv_poll_init(loop, &self->watch.poll, STDIN_FILENO) == 0) {
        fcntl(STDIN_FILENO, F_SETFL, flags); /* which others may share, and libuv has changed */
        uv_poll_start(&self->watch.poll, UV_READABLE, on_readable);
    } else {
        uv_idle_init(loop, &self->watch.idle);
        uv_idle_start(&self->watch.idle, on_idle);
    }
    uv_timer_init(loop, &self->end_timer);
    self->watch.handle.data = self->end_timer.data = self;
    return self;
}

static void on_closed(uv_handle_t *handle) {
    editor_channel *self = handle->data;
    if (--self->open_handles)
        return;
    g_string_free(self->input, true);
    g_free(self);
}

void editor_channel_free(editor_channel *channel) {
    uv_close(&channel->watch.handle, on_closed);
    uv_close((uv_handle_t *)&channel->end_timer, on_closed);
}

static bool write_all(const char *bytes, size_t length) {
    while (length) {
        ssize_t count = write(STDOUT_FILENO, bytes, length);
        if (count >= 0) {
            bytes += count;
            length -= (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

void editor_channel_send(editor_channel *channel, json_t *message) {
    g_autofree char *body = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    g_return_if_fail(body);
    g_autofree char *framed = g_strdup_printf(LENGTH_FIELD " %zu\r\n\r\n%s", strlen(body), body);
    if (!write_all(framed, strlen(framed)))
        end(channel);
}

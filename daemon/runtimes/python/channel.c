#include "channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "epoll_caller.h"
#include "wick/agent_loader.h"
#include "wick/debug_backend.h"
#include "wick/embed.h"
#include "wick/signals.h"

WK_EMBED(agent_image, "agents/python.so");

enum {
    SENDING_SECONDS = 5,
    FAREWELL_SECONDS = 1,
    KEPT_REPLIES = 8 /* each use awaits one at a time */
};

struct py_channel {
    pid_t pid;
    uint32_t uses;  /* under the registry's lock */
    GMutex sending; /* also held while the agent is loaded */
    int socket;
    GThread *reader;
    uint32_t last_serial;

    GMutex lock; /* for the rest */
    GCond changed;
    _Atomic bool has_ended;
    py_reply replies[KEPT_REPLIES];
    uint32_t reply_count;
    void (*listener)(json_t *message, void *data);
    void *data;
};

static GMutex registry_lock;
static GSList *registry;

static bool receive(const py_channel *channel, void *bytes, size_t size) {
    return TEMP_FAILURE_RETRY(recv(channel->socket, bytes, size, MSG_WAITALL)) == (ssize_t)size;
}

static json_t *receive_json(const py_channel *channel, int32_t size) {
    if (size <= 0 || size > WK_DEBUG_LONGEST_MESSAGE)
        return NULL;
    g_autofree char *text = g_malloc((size_t)size);
    return receive(channel, text, (size_t)size) ? json_loadb(text, (size_t)size, 0, NULL) : NULL;
}

static void *read_all(void *data) {
    py_channel *channel = data;
    wk_leave_signals_to_loop();
    for (bool open = true; open;) {
        py_reply reply;
        json_t *message = NULL;
        open =
            receive(channel, &reply, sizeof reply) &&
            (reply.status != PY_REPLY_DEBUGGING || (message = receive_json(channel, reply.number)));
        g_mutex_lock(&channel->lock);
        channel->has_ended = !open;
        if (open && !message)
            channel->replies[channel->reply_count++ % KEPT_REPLIES] = reply;
        else if (channel->listener)
            channel->listener(message, channel->data);
        else
            json_decref(message);
        g_cond_broadcast(&channel->changed);
        g_mutex_unlock(&channel->lock);
    }
    shutdown(channel->socket, SHUT_RDWR);
    return NULL;
}

static py_channel *take(pid_t pid) {
    py_channel *channel = NULL;
    g_mutex_lock(&registry_lock);
    for (const GSList *each = registry; each && !channel; each = each->next)
        if (((py_channel *)each->data)->pid == pid && !((py_channel *)each->data)->has_ended)
            channel = each->data;
    if (!channel) {
        channel = g_new(py_channel, 1);
        *channel = (py_channel){.pid = pid, .socket = -1};
        registry = g_slist_prepend(registry, channel);
    }
    channel->uses++;
    g_mutex_unlock(&registry_lock);
    return channel;
}

/* The agent hangs up once its hooks are gone. */
static void release(py_channel *channel, int seconds) {
    g_mutex_lock(&registry_lock);
    bool is_last = !--channel->uses;
    if (is_last)
        registry = g_slist_remove(registry, channel);
    g_mutex_unlock(&registry_lock);
    if (!is_last)
        return;
    if (channel->reader) {
        shutdown(channel->socket, SHUT_WR);
        py_channel_await(channel, 0, seconds, &(py_reply){0});
        shutdown(channel->socket, SHUT_RDWR);
        g_thread_join(channel->reader);
        close(channel->socket);
    }
    g_free(channel);
}

static bool load_agent(py_channel *channel, const py_interpreter *python, GError **error) {
    wk_agent_request request = {.image = agent_image,
                                .image_size = (size_t)(agent_image_end - agent_image),
                                .configuration = &python->layout,
                                .configuration_size = offsetof(py_layout, opcode_kinds),
                                .preferred_library = python->runtime,
                                .retries_epoll = py_retries_epoll};
    channel->socket = wk_agent_load(python->pid, &request, error);
    if (channel->socket < 0)
        return false;
    setsockopt(channel->socket, SOL_SOCKET, SO_SNDTIMEO,
               &(struct timeval){.tv_sec = SENDING_SECONDS}, sizeof(struct timeval));
    setsockopt(channel->socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0},
               sizeof(struct timeval));
    channel->reader = g_thread_new("wick-python", read_all, channel);
    return true;
}

py_channel *py_channel_open(const py_interpreter *python, GError **error) {
    py_channel *channel = take(python->pid);
    g_mutex_lock(&channel->sending);
    bool is_loaded = channel->reader || load_agent(channel, python, error);
    g_mutex_unlock(&channel->sending);
    if (is_loaded)
        return channel;
    release(channel, 0);
    return NULL;
}

void py_channel_close(py_channel *channel, py_request_kind farewell) {
    uint32_t serial = py_channel_send(channel, (py_request){.kind = farewell}, NULL);
    py_answer answer = py_channel_await(channel, serial, FAREWELL_SECONDS, &(py_reply){0});
    release(channel, answer == PY_SILENT ? 0 : FAREWELL_SECONDS);
}

static bool send_all(const py_channel *channel, const void *bytes, size_t size) {
    return !size ||
           TEMP_FAILURE_RETRY(send(channel->socket, bytes, size, MSG_NOSIGNAL)) == (ssize_t)size;
}

uint32_t py_channel_send(py_channel *channel, py_request request, const void *payload) {
    g_mutex_lock(&channel->sending);
    request.serial = ++channel->last_serial;
    bool sent = send_all(channel, &request, sizeof request) &&
                send_all(channel, payload, request.payload_size);
    if (!sent) /* nothing can follow half a message */
        shutdown(channel->socket, SHUT_RDWR);
    g_mutex_unlock(&channel->sending);
    return sent ? request.serial : 0;
}

static bool find_reply(const py_channel *channel, uint32_t serial, py_reply *reply) {
    for (size_t i = 0; serial && i < KEPT_REPLIES; i++) {
        *reply = channel->replies[i];
        if (reply->serial == serial)
            return true;
    }
    return false;
}

py_answer py_channel_await(py_channel *channel, uint32_t serial, int seconds, py_reply *reply) {
    int64_t until_us = g_get_monotonic_time() + (int64_t)seconds * G_USEC_PER_SEC;
    g_mutex_lock(&channel->lock);
    while (!find_reply(channel, serial, reply) && !channel->has_ended &&
           g_cond_wait_until(&channel->changed, &channel->lock, until_us))
        continue;
    py_answer answer = find_reply(channel, serial, reply) ? PY_ANSWERED
                       : channel->has_ended               ? PY_GONE
                                                          : PY_SILENT;
    g_mutex_unlock(&channel->lock);
    return answer;
}

void py_channel_listen(py_channel *channel, void (*listener)(json_t *message, void *data),
                       void *data) {
    g_mutex_lock(&channel->lock);
    channel->listener = listener;
    channel->data = data;
    if (listener && channel->has_ended)
        listener(NULL, data);
    g_mutex_unlock(&channel->lock);
}

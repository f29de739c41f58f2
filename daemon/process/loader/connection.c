#include "connection.h"

#include <errno.h>
#include <sys/random.h>

#include "../agent/control.h"
#include "wick/cleanup.h"
#include "wick/memory.h"

enum {
    PATIENCE_SECONDS = 5,
    BACKLOG = 64
};

bool wk_connection_begin(wk_connection *connection, const wk_host *host, GError **error) {
    *connection = (wk_connection){.host = host, .listener = -1, .socket = -1};
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return wk_fail_errno(error, errno, "cannot make a key for the agent");
    connection->key = random[0];
    if (host->handle >= 0)
        return true;
    connection->rendezvous = random[1] | 1;
    struct sockaddr_un address = wk_agent_address(connection->rendezvous);
    connection->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return (connection->listener >= 0 &&
            bind(connection->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(connection->listener, BACKLOG) == 0) ||
           wk_fail_errno(error, errno, "cannot listen for the agent");
}

void wk_connection_clear(wk_connection *connection) {
    wk_close(&connection->listener);
    wk_close(&connection->socket);
}

void wk_connection_take_offer(void *context) {
    wk_connection *connection = context;
    wk_agent_control control;
    if (connection->socket < 0 && !connection->rendezvous &&
        wk_memory_read(connection->host->pid, connection->control, &control, sizeof control) &&
        control.offered > 0)
        connection->socket = wk_host_take_descriptor(connection->host, control.offered - 1);
}

static bool leads_to_host(const wk_connection *connection) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return connection->socket >= 0 &&
           getsockopt(connection->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.pid == connection->host->pid;
}

static void set_timeouts(int socket, int seconds) {
    struct timeval timeout = {.tv_sec = seconds};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

bool wk_connection_greet(wk_connection *connection, const wk_agent_request *request,
                         GError **error) {
    /* Anyone can connect to the listener, and the agent already has. */
    for (int i = 0; connection->listener >= 0 && i <= BACKLOG && !leads_to_host(connection); i++) {
        wk_close(&connection->socket);
        connection->socket = accept4(connection->listener, NULL, NULL, SOCK_CLOEXEC);
    }
    if (!leads_to_host(connection))
        return wk_host_refuse(connection->host, error, WK_ERROR_NOT_READY,
                              "the agent's socket could not be taken from it; try again");
    wk_agent_greeting greeting = {connection->key, request->configuration_size};
    struct iovec parts[] = {{&greeting, sizeof greeting},
                            {(void *)request->configuration, request->configuration_size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    uint64_t answer = 0;
    set_timeouts(connection->socket, PATIENCE_SECONDS);
    bool has_answered =
        sendmsg(connection->socket, &message, MSG_NOSIGNAL) ==
            (ssize_t)(sizeof greeting + request->configuration_size) &&
        recv(connection->socket, &answer, sizeof answer, MSG_WAITALL) == sizeof answer;
    set_timeouts(connection->socket, 0);
    return (has_answered && answer == ~connection->key) ||
           wk_host_refuse(connection->host, error, WK_ERROR_NOT_READY,
                          "the agent started but did not answer; try again");
}

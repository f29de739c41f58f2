#include "outbox.h"

#include <stdatomic.h>
#include <unistd.h>

#include "wick/agent.h"

static _Atomic bool is_busy;

static bool send_whole(const py_reply *head, const char *rest, size_t size) {
    while (atomic_exchange(&is_busy, true))
        usleep(100);
    bool sent = wk_agent_send(head, sizeof *head) && wk_agent_send(rest, size);
    is_busy = false;
    return sent;
}

bool outbox_send(const py_reply *reply) {
    return send_whole(reply, NULL, 0);
}

void outbox_send_debugging(const char *json, size_t size) {
    send_whole(&(py_reply){.status = PY_REPLY_DEBUGGING, .number = (int32_t)size}, json, size);
}

void outbox_reset(void) {
    is_busy = false;
}

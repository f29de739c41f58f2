#include "look.h"

#include "wick/clock.h"
#include "wick/json_members.h"

#define PATIENCE_NS (8 * WK_SECOND)
#define POLL_NS (5 * WK_MILLISECOND)

/* One at a time, since a link has one queue for the answers. */
static json_t *ask(node_link *link) {
    static GMutex turn;
    static json_int_t last_id;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turn);
    json_auto_t *order = json_pack("{ss sI}", "kind", "look", "id", ++last_id);
    bool is_sent = false;
    for (int64_t give_up_ns = wk_now_ns() + PATIENCE_NS; wk_now_ns() < give_up_ns;) {
        wk_link_state state = node_link_state(link, NULL);
        if (state != WK_LINK_STARTING && state != WK_LINK_LIVE)
            break;
        if (state == WK_LINK_LIVE && !is_sent)
            node_link_send_json(link, order);
        is_sent = state == WK_LINK_LIVE;
        json_auto_t *answer = node_link_take(link, NODE_QUEUE_LOOKS, POLL_NS);
        if (answer && wk_member_integer(answer, "id") == last_id)
            return json_incref(json_object_get(answer, "messages"));
    }
    return NULL;
}

json_t *node_look(node_link *link, GError **error) {
    json_t *messages = ask(link);
    if (messages)
        return messages;
    g_autoptr(GError) reason = NULL;
    node_link_state(link, &reason);
    if (reason)
        g_propagate_error(error, g_steal_pointer(&reason));
    else
        node_fail_to_reach(
            node_link_pid(link),
            "its main thread is stopped or in a synchronous call; try again once that returns",
            error);
    return NULL;
}

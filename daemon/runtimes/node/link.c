#include "link.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "entry.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/json_members.h"
#include "wick/procfs.h"

#define AGENT_PATIENCE_NS (10 * WK_SECOND)

enum {
    LONGEST_MESSAGE = 64 << 20,
    MOST_QUEUED = 1 << 16,
    CONNECT_PAUSE_MS = 2,
    LATE_CONNECT_PAUSE_MS = 100,
    NOTABLE_DELAY_MS = 3000,
};

struct node_link {
    gatomicrefcount references;
    node_process node;
    pid_t main_tid;
    node_order order;
    bool is_preloaded, awaits_debugger;
    int64_t period_ns;
    int closed; /* an eventfd */
    GAsyncQueue *queues[NODE_QUEUE_COUNT];
    GMutex lock; /* for what follows */
    int socket;
    wk_link_state state;
    char *reason;
    pid_t agent_tid;
    const wk_debug_terms *debugger;
    int debugger_serial;
};

/* Types, the debugger and dumps go through the link that sampling has opened. */
static GList *open_links;
G_LOCK_DEFINE_STATIC(open_links);

static void set_state(node_link *link, wk_link_state state, const char *reason) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&link->lock);
    link->state = state;
    g_free(link->reason);
    link->reason = g_strdup(reason);
}

bool node_fail_to_reach(pid_t pid, const char *reason, GError **error) {
    return wk_fail(error, WK_ERROR_UNSUPPORTED, "cannot reach the JavaScript of process %d: %s",
                   pid, reason);
}

wk_link_state node_link_state(node_link *link, GError **reason) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&link->lock);
    if (link->reason)
        node_fail_to_reach(link->node.pid, link->reason, reason);
    return link->state;
}

pid_t node_link_pid(const node_link *link) {
    return link->node.pid;
}

pid_t node_link_main_tid(const node_link *link) {
    return link->main_tid;
}

pid_t node_link_agent_tid(node_link *link) {
    return g_atomic_int_get(&link->agent_tid);
}

void node_link_send(node_link *link, const char *line) {
    g_autofree char *text = g_strconcat(line, "\n", NULL);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&link->lock);
    struct pollfd room = {.fd = link->socket, .events = POLLOUT};
    const char *rest = text;
    while (*rest && link->socket >= 0) {
        ssize_t sent = send(link->socket, rest, strlen(rest), MSG_NOSIGNAL | MSG_DONTWAIT);
        rest += MAX(sent, 0);
        if (sent < 0 && (errno != EAGAIN || rest == text || poll(&room, 1, NOTABLE_DELAY_MS) <= 0))
            break;
    }
    if (*rest && rest != text) /* half a line would spoil the next */
        shutdown(link->socket, SHUT_RDWR);
}

void node_link_send_json(node_link *link, const json_t *message) {
    g_autofree char *line = json_dumps(message, JSON_COMPACT);
    node_link_send(link, line);
}

int node_link_set_debugger(node_link *link, const wk_debug_terms *terms) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&link->lock);
    link->debugger = terms;
    return ++link->debugger_serial;
}

/* Takes the message over. With a serial of 0, it is for whichever debugger there is. */
static void tell_debugger(node_link *link, json_int_t serial, json_t *message) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&link->lock);
    if (link->debugger && message && (!serial || serial == link->debugger_serial))
        link->debugger->deliver(message, link->debugger->data);
    else
        json_decref(message);
}

json_t *node_link_take(node_link *link, node_queue queue, int64_t patience_ns) {
    return patience_ns ? g_async_queue_timeout_pop(link->queues[queue],
                                                   (guint64)(patience_ns / WK_MICROSECOND))
                       : g_async_queue_try_pop(link->queues[queue]);
}

/* Returns 1 if `descriptor` can be read, 0 after the time, and -1 once the link is closed. */
static int await(const node_link *link, int descriptor, int timeout_ms) {
    struct pollfd sources[] = {{.fd = link->closed, .events = POLLIN},
                               {.fd = descriptor, .events = POLLIN}};
    poll(sources, G_N_ELEMENTS(sources), timeout_ms);
    return sources[0].revents ? -1 : sources[1].revents != 0;
}

static bool enter(node_link *link, pid_t *helper, GError **error) {
    wk_autoclose int reports = node_entry_start(&link->node, &link->order, helper, error);
    if (reports < 0)
        return false;
    for (int ready; (ready = await(link, reports, NOTABLE_DELAY_MS)) >= 0;) {
        char packet[512] = "";
        if (ready && recv(reports, packet, sizeof packet - 1, 0) <= 0)
            break;
        if (packet[0] == NODE_ENTRY_DONE)
            return true;
        if (packet[0] == NODE_ENTRY_REFUSED)
            return wk_fail(error, WK_ERROR_FAILED, "%s", packet + 1);
        if (packet[0] == NODE_ENTRY_GONE)
            return wk_fail(error, WK_ERROR_NOT_FOUND, "%s", packet + 1);
        set_state(link, WK_LINK_HELD_UP,
                  "its main thread is stopped or in a synchronous call; JavaScript stacks follow "
                  "once that returns");
    }
    return wk_fail(error, WK_ERROR_FAILED, "attaching was cut short; try again");
}

/* On a crowded machine the agent may take any time to start, so this never gives up. */
static int connect_to_agent(node_link *link) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memset(address.sun_path + 1, '.', sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, link->order.address, strlen(link->order.address));
    int64_t late_ns = wk_now_ns() + AGENT_PATIENCE_NS;
    bool is_late = false;
    do {
        wk_autoclose int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        struct ucred peer;
        socklen_t size = sizeof peer;
        if (connect(agent, (struct sockaddr *)&address, sizeof address) == 0 &&
            getsockopt(agent, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
            peer.pid == link->node.pid)
            return g_steal_fd(&agent);
        if (!is_late && (is_late = wk_now_ns() > late_ns))
            set_state(link, WK_LINK_HELD_UP,
                      "its agent has not started; JavaScript stacks follow if it does");
    } while (await(link, -1, is_late ? LATE_CONNECT_PAUSE_MS : CONNECT_PAUSE_MS) == 0);
    return -1;
}

static void route(node_link *link, const char *line, size_t length) {
    json_auto_t *message = json_loadb(line, length, 0, NULL);
    const char *kind = json_string_value(json_object_get(message, "kind"));
    if (g_strcmp0(kind, "hello") == 0) {
        g_atomic_int_set(&link->agent_tid, (pid_t)wk_member_integer(message, "tid"));
    } else if (g_strcmp0(kind, "live") == 0) {
        set_state(link, WK_LINK_LIVE, NULL);
    } else if (g_strcmp0(kind, "debug") == 0) {
        tell_debugger(link, wk_member_integer(message, "serial"),
                      json_deep_copy(json_object_get(message, "body")));
    } else if (kind) {
        GAsyncQueue *queue = link->queues[g_str_equal(kind, "types")        ? NODE_QUEUE_TYPES
                                          : g_str_equal(kind, "configured") ? NODE_QUEUE_REPLIES
                                          : g_str_equal(kind, "looked")     ? NODE_QUEUE_LOOKS
                                                                            : NODE_QUEUE_SAMPLES];
        if (g_async_queue_length(queue) < MOST_QUEUED)
            g_async_queue_push(queue, g_steal_pointer(&message));
    }
}

static void listen_to_agent(node_link *link, int agent) {
    g_autoptr(GString) unread = g_string_new(NULL);
    char bytes[1 << 16];
    while (unread->len < LONGEST_MESSAGE && await(link, agent, -1) >= 0) {
        ssize_t size = recv(agent, bytes, sizeof bytes, 0);
        if (size == 0 || (size < 0 && errno != EAGAIN))
            return;
        const char *rest = bytes, *end = bytes + MAX(size, 0);
        for (const char *newline; (newline = memchr(rest, '\n', (size_t)(end - rest)));) {
            g_string_append_len(unread, rest, newline - rest);
            route(link, unread->str, unread->len);
            g_string_truncate(unread, 0);
            rest = newline + 1;
        }
        g_string_append_len(unread, rest, end - rest);
    }
}

static void serve(node_link *link, int agent) {
    g_autofree char *greeting = g_strdup_printf(
        "%s{\"kind\":\"sample\",\"awaitsDebugger\":%s,\"periodUs\":%" G_GINT64_FORMAT "}\n",
        link->order.key, link->awaits_debugger ? "true" : "false",
        link->period_ns / WK_MICROSECOND);
    g_mutex_lock(&link->lock);
    link->socket = agent;
    send(agent, greeting, strlen(greeting), MSG_NOSIGNAL);
    g_mutex_unlock(&link->lock);
    listen_to_agent(link, agent);
    g_mutex_lock(&link->lock);
    wk_close(&link->socket);
    g_mutex_unlock(&link->lock);
}

static void *run(void *data) {
    node_link *link = data;
    g_autoptr(GError) error = NULL;
    pid_t helper = -1;
    bool has_agent = node_join_network(link->node.pid, &error) &&
                     (link->is_preloaded || enter(link, &helper, &error));
    if (has_agent && helper > 0 && waitpid(helper, NULL, 0) == helper)
        helper = -1;
    int agent = has_agent ? connect_to_agent(link) : -1;
    if (agent >= 0)
        serve(link, agent);
    /* A process that is gone needs no excuse. */
    bool is_refused = error && error->code != WK_ERROR_NOT_FOUND;
    set_state(link, is_refused ? WK_LINK_REFUSED : WK_LINK_ENDED,
              is_refused ? error->message : NULL);
    tell_debugger(link, 0, json_pack("{ss}", "event", "closed"));
    node_link_unref(link);
    if (helper > 0)
        waitpid(helper, NULL, 0);
    return NULL;
}

/* V8 ends the whole process if a new worker cannot reserve its memory. A launched job does not wait
 * for Wick, so start.js looks too. */
static bool has_room_for_agent(pid_t pid) {
    const uint64_t needed = UINT64_C(2) << 30;
    struct rlimit limit;
    return prlimit(pid, RLIMIT_AS, NULL, &limit) != 0 ||
           limit.rlim_cur >=
               (uint64_t)MAX(wk_procfs_status_number(pid, "VmSize"), 0) * 1024 + needed;
}

static bool may_enter(const node_process *node, const wk_terms *terms, bool is_preloaded,
                      GError **error) {
    if (g_ascii_strtoull(node->version + strlen("Node "), NULL, 10) < NODE_OLDEST_VERSION)
        return wk_fail(error, WK_ERROR_UNSUPPORTED, "it runs %s; use %d or later", node->version,
                       NODE_OLDEST_VERSION);
    if (terms->no_inject)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "that takes an agent, which --no-inject forbids");
    if (!has_room_for_agent(node->pid))
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "its `ulimit -v` leaves no room for the agent; raise that by 2 GB");
    if (!is_preloaded && !terms->named)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "that takes a signal, which only a process that you name gets; give its pid "
                       "too");
    return is_preloaded || node_entry_is_likely(node, error);
}

static void free_message(void *message) {
    json_decref(message);
}

node_link *node_link_open(const node_process *node, const wk_terms *terms, GError **error) {
    node_order order;
    g_autoptr(GError) refusal = NULL;
    bool is_preloaded = !terms->named && node_inherited_order(node, &order, &refusal);
    if (refusal || !may_enter(node, terms, is_preloaded, &refusal)) {
        node_fail_to_reach(node->pid, refusal->message, error);
        return NULL;
    }
    int closed = eventfd(0, EFD_CLOEXEC);
    if (closed < 0) {
        wk_fail_errno(error, errno, "cannot reach the JavaScript of process %d", node->pid);
        return NULL;
    }
    node_link *link = g_new(node_link, 1);
    *link = (node_link){.node = *node,
                        .main_tid = (pid_t)wk_procfs_status_number(node->pid, "NSpid"),
                        .order = is_preloaded ? order : node_order_new(),
                        .is_preloaded = is_preloaded,
                        .awaits_debugger = is_preloaded && node_claim_start(),
                        .period_ns = terms->period_ns,
                        .closed = closed,
                        .socket = -1};
    if (link->main_tid != node->pid)
        link->order.wick_pid = 0;
    g_atomic_ref_count_init(&link->references);
    g_mutex_init(&link->lock);
    for (int i = 0; i < NODE_QUEUE_COUNT; i++)
        link->queues[i] = g_async_queue_new_full(free_message);
    G_LOCK(open_links);
    if (!terms->one_look)
        open_links = g_list_prepend(open_links, link);
    G_UNLOCK(open_links);

    g_atomic_ref_count_inc(&link->references);
    GThread *thread = g_thread_try_new("wick-node", run, link, error);
    if (thread) {
        g_thread_unref(thread);
        return link;
    }
    node_link_unref(link);
    node_link_close(link);
    return NULL;
}

node_link *node_link_find(pid_t pid) {
    G_LOCK(open_links);
    GList *each = open_links;
    while (each && ((node_link *)each->data)->node.pid != pid)
        each = each->next;
    node_link *link = each ? each->data : NULL;
    if (link)
        g_atomic_ref_count_inc(&link->references);
    G_UNLOCK(open_links);
    return link;
}

node_link *node_link_await(pid_t pid, GError **error) {
    node_link *link = node_link_find(pid);
    int64_t give_up_ns = wk_now_ns() + AGENT_PATIENCE_NS;
    while (link && node_link_state(link, NULL) < WK_LINK_LIVE && wk_now_ns() < give_up_ns)
        g_usleep(CONNECT_PAUSE_MS * 1000UL);
    g_autoptr(GError) reason = NULL;
    if (link && node_link_state(link, &reason) == WK_LINK_LIVE)
        return link;
    g_clear_pointer(&link, node_link_unref);
    if (reason)
        g_propagate_error(error, g_steal_pointer(&reason));
    else
        node_fail_to_reach(pid, "it has no agent; start it with `wick run`", error);
    return NULL;
}

void node_link_unref(node_link *link) {
    if (!g_atomic_ref_count_dec(&link->references))
        return;
    for (int i = 0; i < NODE_QUEUE_COUNT; i++)
        g_async_queue_unref(link->queues[i]);
    wk_close(&link->closed);
    g_mutex_clear(&link->lock);
    g_free(link->reason);
    g_free(link);
}

void node_link_close(node_link *link) {
    G_LOCK(open_links);
    open_links = g_list_remove(open_links, link);
    G_UNLOCK(open_links);
    eventfd_write(link->closed, 1);
    node_link_unref(link);
}

/* The runtime's row. A session only knows where things are; the link does the work. */
#include "node.h"

#include "debugger.h"
#include "entry.h"
#include "link.h"
#include "look.h"
#include "messages.h"
#include "script.h"
#include "wick/clock.h"

#define TYPES_PATIENCE_NS (10 * WK_SECOND)
#define FAREWELL_PATIENCE_NS WK_SECOND
#define POLL_NS (5 * WK_MILLISECOND)

static void *attach(pid_t pid, const GArray *mappings, wk_stack_table *table, GError **error) {
    (void)table;
    node_process node;
    return node_locate(pid, mappings, &node, error) ? g_memdup2(&node, sizeof node) : NULL;
}

static const char *version(const void *node) {
    return ((const node_process *)node)->version;
}

/* With a look, the link is another's. */
typedef struct {
    node_link *link;
    json_t *look;
} source;

static void *open_link(void *node, const wk_terms *terms, GError **error) {
    source made = {.link = terms->one_look ? node_link_find(((node_process *)node)->pid) : NULL};
    if (!made.link)
        made.link = node_link_open(node, terms, error);
    else if (!(made.look = node_look(made.link, error)))
        g_clear_pointer(&made.link, node_link_unref);
    return made.link ? g_memdup2(&made, sizeof made) : NULL;
}

static wk_link_state receive(void *data, const wk_delivery_sink *sink, GError **reason) {
    const source *self = data;
    if (self->look) {
        for (size_t i = 0; i < json_array_size(self->look); i++)
            node_read_samples(json_array_get(self->look, i), sink);
        json_array_clear(self->look);
        return WK_LINK_ENDED;
    }
    wk_link_state state = node_link_state(self->link, reason);
    if (state == WK_LINK_STARTING)
        sink->on_thread(node_link_main_tid(self->link), "MainThread", sink->data);
    for (json_t *message; (message = node_link_take(self->link, NODE_QUEUE_SAMPLES, 0));) {
        node_read_samples(message, sink);
        json_decref(message);
    }
    return state;
}

/* V8 starts a thread for each profiler. */
static bool is_helper(void *self, pid_t inner_tid, const char *name) {
    return inner_tid == node_link_agent_tid(((source *)self)->link) ||
           g_str_has_prefix(name, "v8:ProfEvntProc (");
}

static void order_agent(const source *self, const char *line) {
    if (!self->look)
        node_link_send(self->link, line);
}

static void flush(void *self) {
    order_agent(self, "{\"kind\":\"flush\"}");
}

static void end(void *self) {
    order_agent(self, "{\"kind\":\"leave\"}");
}

static void close_link(void *data) {
    g_autofree source *self = data;
    if (self->look)
        node_link_unref(self->link);
    else
        node_link_close(self->link);
    json_decref(self->look);
}

static const wk_delivery_operations DELIVERY = {.open = open_link,
                                                .receive = receive,
                                                .is_helper = is_helper,
                                                .flush = flush,
                                                .end = end,
                                                .free = close_link};

static bool refuse_types(const node_link *link, const char *reason, GError **error) {
    return wk_fail(error, WK_ERROR_UNSUPPORTED, "cannot collect types from process %d: %.300s",
                   node_link_pid(link), reason);
}

static void *connect_types(void *session, GError **error) {
    node_link *link = node_link_await(((const node_process *)session)->pid, error);
    if (!link)
        g_prefix_error(error, "cannot collect types: ");
    return link;
}

/* A thread that is blocked answers later, and follows the order then. So silence is no failure. */
static bool order_types(node_link *link, json_t *options, int64_t patience_ns, GError **error) {
    for (json_t *late; (late = node_link_take(link, NODE_QUEUE_REPLIES, 0));)
        json_decref(late);
    json_auto_t *order = json_pack("{ss so*}", "kind", "types", "options", options);
    node_link_send_json(link, order);
    json_auto_t *reply = NULL;
    for (int64_t give_up_ns = wk_now_ns() + patience_ns;
         !reply && wk_now_ns() < give_up_ns && node_link_state(link, NULL) == WK_LINK_LIVE;)
        reply = node_link_take(link, NODE_QUEUE_REPLIES, POLL_NS);
    const char *reason = json_string_value(json_object_get(reply, "error"));
    return !reason || !reason[0] || refuse_types(link, reason, error);
}

static bool configure_types(void *link, const wk_types_options *options, bool *script_has_begun,
                            GError **error) {
    *script_has_begun = true;
    json_t *include = json_array();
    for (char *const *name = options->include; name && *name; name++)
        json_array_append_new(include, json_string(*name));
    return order_types(link,
                       json_pack("{sb so}", "internal", options->internal, "include", include),
                       TYPES_PATIENCE_NS, error);
}

static void read_types(void *link, wk_recording *recording, bool sampled) {
    (void)sampled;
    for (json_t *message; (message = node_link_take(link, NODE_QUEUE_TYPES, 0));) {
        node_read_types(message, recording);
        json_decref(message);
    }
}

static void disconnect_types(void *link) {
    order_types(link, NULL, FAREWELL_PATIENCE_NS, NULL);
}

static void free_types(void *link) {
    node_link_unref(link);
}

static const wk_types_operations TYPES = {.connect = connect_types,
                                          .configure = configure_types,
                                          .read = read_types,
                                          .disconnect = disconnect_types,
                                          .free = free_types};

/* Its views come from compiler_log/. */
static const wk_code_operations CODE = {.language = "javascript",
                                        .absence =
                                            "V8 shows it only in a Node that was started for that; "
                                            "run `wick record --code NAME -- node SCRIPT`"};

const wk_runtime wk_node_runtime = {
    .name = "Node 20 and later",
    .attach = attach,
    .detach = g_free,
    .prepare_launch = node_prepare_launch,
    .helper = {NODE_ENTRY_NAME, node_entry_main},
    .version = version,
    .script_name = node_script_name,
    .delivery = &DELIVERY,
    .types = &TYPES,
    .debugger = &node_debugger,
    .code = &CODE,
};

#include "script.h"

#include <errno.h>
#include <jansson.h>
#include <sys/random.h>
#include <unistd.h>

#include "preload.h"
#include "wick/embed.h"
#include "wick/procfs.h"

WK_EMBED(node_start_script, "daemon/runtimes/node/agent/start.js");
WK_EMBED(node_tracing_script, "daemon/runtimes/node/agent/trace-compiler.js");
WK_EMBED(node_worker_script, "agents/node.js");

static const char VARIABLE[] = "WICK_NODE_AGENT";

node_order node_order_new(void) {
    uint64_t random[4];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        g_error("cannot make a key for the agent: %s", g_strerror(errno));
    node_order order = {.wick_pid = getpid()};
    g_snprintf(order.address, sizeof order.address, "wick-%016lx%016lx", random[0], random[1]);
    g_snprintf(order.key, sizeof order.key, "%016lx%016lx", random[2], random[3]);
    return order;
}

static char *compose(const char *loader, const char *order) {
    json_t *text = json_string(node_worker_script);
    g_autofree char *worker = json_dumps(text, JSON_ENCODE_ANY);
    json_decref(text);
    return g_strdup_printf("((module) => {\n%s\nreturn module.exports;\n})({})(%s, %s, %s);\n"
                           "//# sourceURL=node:wick\n",
                           node_start_script, loader, worker, order);
}

char *node_start_expression(const node_order *order, bool closes_inspector, uint16_t debug_port) {
    g_autofree char *given = g_strdup_printf(
        "{address: '%s', key: '%s', wickPid: %d, closesInspector: %s, debugPort: %u}",
        order->address, order->key, order->wick_pid, closes_inspector ? "true" : "false",
        debug_port);
    return compose("process.getBuiltinModule ?? require", given);
}

static const node_order *launch_order(void) {
    static node_order order;
    static gsize is_made;
    if (g_once_init_enter(&is_made)) {
        order = node_order_new();
        g_once_init_leave(&is_made, 1);
    }
    return &order;
}

static const char *preload_path(void) {
    static char *path;
    static gsize is_written;
    if (g_once_init_enter(&is_written)) {
        g_autofree char *start = compose("require", "undefined");
        g_autofree char *text =
            g_strdup_printf("%s((module) => {\n%s\nreturn module.exports;\n})({})(require);\n",
                            start, node_tracing_script);
        path = node_write_preload(text);
        g_once_init_leave(&is_written, 1);
    }
    return path;
}

static int holds_start;

bool node_claim_start(void) {
    return g_atomic_int_exchange(&holds_start, false);
}

char **node_prepare_launch(char **environment, const wk_launch_terms *terms) {
    g_atomic_int_set(&holds_start, terms->holds_start);
    const char *own = g_environ_getenv(environment, "NODE_OPTIONS");
    const char *path = node_restricts_itself(own, terms->arguments) ? NULL : preload_path();
    if (!path)
        return environment;
    g_autofree char *options =
        own && strstr(own, path) ? g_strdup(own) : g_strjoin(" ", "--require", path, own, NULL);
    g_autofree char *order =
        g_strdup_printf("%s:%s:%d:%s:%s", launch_order()->address, launch_order()->key, getpid(),
                        terms->no_children ? "job" : "tree", terms->wants_types ? "types" : "");
    environment = g_environ_setenv(environment, "NODE_OPTIONS", options, true);
    return g_environ_setenv(environment, VARIABLE, order, true);
}

bool node_inherited_order(const node_process *node, node_order *order, GError **error) {
    size_t length = 0;
    g_autofree char *environment = wk_procfs_read(node->pid, "environ", &length, NULL);
    g_autofree char *ours = g_strdup_printf("%s=%s:", VARIABLE, launch_order()->address);
    const char *options = "";
    bool has_order = false;
    for (size_t at = 0; environment && at < length; at += strlen(environment + at) + 1) {
        has_order |= g_str_has_prefix(environment + at, ours);
        options = g_str_has_prefix(environment + at, "NODE_OPTIONS=") ? environment + at : options;
    }
    *order = *launch_order();
    g_snprintf(order->address, sizeof order->address, "%s-%d", launch_order()->address, node->pid);
    return has_order && strstr(options, preload_path()) &&
           node_check_preload(node, preload_path(), options, error) &&
           wk_procfs_status_number(node->pid, "NSpid") == node->pid;
}

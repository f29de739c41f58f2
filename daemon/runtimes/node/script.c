#include "script.h"

#include <errno.h>
#include <jansson.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wick/embed.h"
#include "wick/procfs.h"

WK_EMBED(node_start_script, "daemon/runtimes/node/agent/start.js");
WK_EMBED(node_worker_script, "agents/node.js");

static const char VARIABLE[] = "WICK_NODE_AGENT";

node_order node_order_new(void) {
    uint64_t random[4];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        g_error("cannot make a key for the agent: %s", g_strerror(errno));
    node_order order;
    g_snprintf(order.address, sizeof order.address, "wick-%016lx%016lx", random[0], random[1]);
    g_snprintf(order.key, sizeof order.key, "%016lx%016lx", random[2], random[3]);
    return order;
}

static char *compose(const char *order) {
    json_t *text = json_string(node_worker_script);
    g_autofree char *worker = json_dumps(text, JSON_ENCODE_ANY);
    json_decref(text);
    return g_strdup_printf("((module) => {\n%s\nreturn module.exports;\n})({})(require, %s, %s);\n",
                           node_start_script, worker, order);
}

char *node_start_expression(const node_order *order, bool closes_inspector, uint16_t debug_port) {
    g_autofree char *given = g_strdup_printf(
        "{address: '%s', key: '%s', closesInspector: %s, debugPort: %u}", order->address,
        order->key, closes_inspector ? "true" : "false", debug_port);
    return compose(given);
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

/* A Node that cannot read the file does not start, and the job may start one as another user or
 * after Wick has gone. So the file is public, holds no secret, and is never removed. */
static char *write_preload(void) {
    g_autofree char *text = compose("undefined");
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *folder = g_strdup_printf("/tmp/wick-%u", geteuid());
    g_autofree char *path = g_strdup_printf("%s/wick-agent-%.16s.cjs", folder, hash);
    struct stat status;
    mkdir(folder, 0755);
    bool is_written =
        lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)) && chmod(folder, 0755) == 0 &&
        g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL) &&
        chmod(path, 0644) == 0;
    return is_written ? g_steal_pointer(&path) : NULL;
}

/* Under Node's permission model, reading the file would end the job. */
static bool restricts_itself(const char *options, char *const *arguments) {
    g_autofree char *words = g_strjoinv(" ", (char **)arguments);
    return strstr(words, "-permission") || (options && strstr(options, "-permission"));
}

char **node_prepare_launch(char **environment, const wk_launch_terms *terms) {
    const char *own = g_environ_getenv(environment, "NODE_OPTIONS");
    g_autofree char *path = restricts_itself(own, terms->arguments) ? NULL : write_preload();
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

bool node_inherited_order(pid_t pid, node_order *order) {
    size_t length = 0;
    g_autofree char *environment = wk_procfs_read(pid, "environ", &length, NULL);
    g_autofree char *ours = g_strdup_printf("%s=%s:", VARIABLE, launch_order()->address);
    bool has_order = false, has_preload = false;
    for (size_t at = 0; environment && at < length; at += strlen(environment + at) + 1) {
        has_order |= g_str_has_prefix(environment + at, ours);
        has_preload |= g_str_has_prefix(environment + at, "NODE_OPTIONS=") &&
                       strstr(environment + at, "/wick-agent-");
    }
    *order = *launch_order();
    g_snprintf(order->address, sizeof order->address, "%s-%d", launch_order()->address, pid);
    return has_order && has_preload && wk_procfs_status_number(pid, "NSpid") == pid;
}

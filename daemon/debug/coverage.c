#include "wick/coverage.h"

#include "model.h"

typedef struct {
    wk_coverage_callback *done;
    void *data;
    const wk_debug_client *starter; /* NULL unless it is a start */
} asker;

static json_t *request_to(const char *action) {
    return json_pack("{ssss}", "do", "coverage", "action", action);
}

static debuggee *covered_by(const wk_debug_client *client) {
    const GPtrArray *debuggees = client->debugger->debuggees;
    for (guint i = 0; i < debuggees->len; i++)
        if (((debuggee *)debuggees->pdata[i])->coverer == client)
            return debuggees->pdata[i];
    return NULL;
}

static void stop(wk_debugger *debugger, debuggee *process) {
    process->coverer = NULL;
    debug_ask(debugger, process, request_to("stop"), (debug_request){0});
}

void debug_end_coverage(const wk_debug_client *client) {
    debuggee *process = covered_by(client);
    if (process)
        stop(client->debugger, process);
}

static void take_reply(wk_debugger *debugger, debug_request *request, json_t *reply,
                       const GError *error) {
    g_autofree asker *from = request->data;
    debuggee *process = request->process;
    /* A start that has run out of time may still take hold. */
    if (error && process && from->starter && process->coverer == from->starter)
        stop(debugger, process);
    from->done(process ? process->pid : 0, reply, error, from->data);
}

static void refuse(const wk_debug_answer *answer G_GNUC_UNUSED, const GError *error, void *data) {
    g_autofree asker *from = data;
    from->done(0, NULL, error, from->data);
}

/* Takes over `message`, and `error`, which may be NULL. */
static void ask(wk_debugger *debugger, debuggee *process, json_t *message, GError *error,
                asker from) {
    void *data = g_memdup2(&from, sizeof from);
    if (error) {
        json_decref(message);
        debug_answer_later(debugger, refuse, data, error);
    } else {
        debug_ask(debugger, process, message, (debug_request){take_reply, .data = data});
    }
}

static debuggee *choose(const wk_debugger *debugger, pid_t pid, GError **error) {
    if (!debugger->options.no_inject)
        return debug_choose(debugger, pid, error);
    wk_fail(error, WK_ERROR_UNSUPPORTED,
            "coverage needs an agent in the job, which --no-inject forbids; leave it out");
    return NULL;
}

void wk_coverage_start(wk_debug_client *client, pid_t pid, wk_coverage_options options,
                       wk_coverage_callback *done, void *data) {
    GError *error = NULL;
    debuggee *process = choose(client->debugger, pid, &error);
    if (process && process->coverer && process->coverer != client) {
        wk_fail(&error, WK_ERROR_FAILED,
                "another client is taking the coverage of process %d; stop that first",
                process->pid);
    } else if (process) {
        debug_end_coverage(client);
        process->coverer = client;
    }
    json_t *message = request_to("start");
    json_object_set_new(message, "counts", json_boolean(options.counts));
    json_object_set_new(message, "blocks", json_boolean(options.blocks));
    ask(client->debugger, process, message, error, (asker){done, data, client});
}

void wk_coverage_take(wk_debug_client *client, wk_coverage_callback *done, void *data) {
    GError *error = NULL;
    debuggee *process = covered_by(client);
    if (!process)
        wk_fail(&error, WK_ERROR_NOT_FOUND,
                "this connection has no coverage, or its process has ended; call "
                "Profiler.startPreciseCoverage first");
    ask(client->debugger, process, request_to("take"), error, (asker){done, data, NULL});
}

void wk_coverage_peek(wk_debug_client *client, pid_t pid, wk_coverage_callback *done, void *data) {
    GError *error = NULL;
    debuggee *process = pid ? NULL : covered_by(client);
    process = process ?: choose(client->debugger, pid, &error);
    ask(client->debugger, process, request_to("peek"), error, (asker){done, data, NULL});
}

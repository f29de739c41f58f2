#include "model.h"

enum {
    EVALUATION_LIMIT_MS = 10000
};

static void read_threads(debug_reader *reader, const json_t *list, wk_debug_answer *answer) {
    answer->thread_count = json_array_size(list);
    wk_debug_thread *threads = debug_reader_allocate(reader, answer->thread_count, sizeof *threads);
    for (size_t i = 0; i < answer->thread_count; i++)
        threads[i] = debug_read_thread(reader, json_array_get(list, i));
    answer->threads = threads;
}

static void take_threads(wk_debugger *debugger, debug_request *request, json_t *reply,
                         const GError *error) {
    g_auto(debug_reader) reader = debug_reader_for(debugger, request->process, reply);
    wk_debug_answer answer = {0};
    read_threads(&reader, json_object_get(reply, "threads"), &answer);
    debug_finish(request, &answer, error);
}

static void take_members(wk_debugger *debugger, debug_request *request, json_t *reply,
                         const GError *error) {
    g_auto(debug_reader) reader = debug_reader_for(debugger, request->process, reply);
    const json_t *list = json_object_get(reply, "members");
    size_t count = MIN(json_array_size(list), WK_DEBUG_PAGE);
    wk_debug_value *values = debug_reader_allocate(&reader, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = debug_read_value(&reader, json_array_get(list, i));
    wk_debug_answer answer = {
        .values = values, .value_count = count, .total = MAX(debug_number(reply, "total"), count)};
    debug_finish(request, &answer, error);
}

static void take_value(wk_debugger *debugger, debug_request *request, json_t *reply,
                       const GError *error) {
    g_auto(debug_reader) reader = debug_reader_for(debugger, request->process, reply);
    wk_debug_value value = debug_read_value(&reader, json_object_get(reply, "value"));
    wk_debug_answer answer = {
        .values = &value, .value_count = 1, .threw = json_is_true(json_object_get(reply, "threw"))};
    debug_note_command(debugger);
    debug_finish(request, &answer, error);
}

/* Takes over `message` and `error`, either of which may be NULL. Without a process it fails. */
static void ask(wk_debug_client *client, debuggee *process, json_t *message, GError *error,
                debug_request request) {
    debug_note_command(client->debugger);
    if (process && !message)
        wk_fail(&error, WK_ERROR_INVALID, "the text is not valid UTF-8");
    if (error) {
        json_decref(message);
        debug_answer_later(client->debugger, request.done, request.data, error);
    } else {
        debug_ask(client->debugger, process, message, request);
    }
}

/* Without such an id, it has no process. */
static debug_handle find(const wk_debug_client *client, wk_debug_id id, GError **error) {
    const debug_handle *found = debug_find_handle(client->debugger, id, error);
    return found ? *found : (debug_handle){0};
}

void wk_debug_threads(wk_debug_client *client, wk_debug_callback *done, void *data) {
    GError *error = NULL;
    debuggee *process = debug_stopped_process(client->debugger, &error);
    ask(client, process, json_pack("{ss}", "do", "threads"), error,
        (debug_request){take_threads, .done = done, .data = data});
}

void wk_debug_members(wk_debug_client *client, wk_debug_id members, size_t start,
                      wk_debug_callback *done, void *data) {
    GError *error = NULL;
    debug_handle holder = find(client, members, &error);
    ask(client, holder.process,
        json_pack("{sssIsIsi}", "do", "members", "handle", holder.handle, "start",
                  (json_int_t)start, "count", WK_DEBUG_PAGE),
        error, (debug_request){take_members, .done = done, .data = data});
}

void wk_debug_evaluate(wk_debug_client *client, wk_debug_id frame, pid_t pid,
                       const char *expression, wk_debug_callback *done, void *data) {
    GError *error = NULL;
    debug_handle place = frame ? find(client, frame, &error)
                               : (debug_handle){debug_choose(client->debugger, pid, &error), 0};
    ask(client, place.process,
        json_pack("{ssssso*si}", "do", "evaluate", "expression", expression, "frame",
                  frame ? json_integer(place.handle) : NULL, "timeout_ms", EVALUATION_LIMIT_MS),
        error, (debug_request){take_value, .done = done, .data = data});
}

void wk_debug_set(wk_debug_client *client, wk_debug_id members, const char *name,
                  const char *expression, wk_debug_id source, wk_debug_callback *done, void *data) {
    GError *error = NULL;
    debug_handle holder = find(client, members, &error);
    debug_handle from = expression || error ? holder : find(client, source, &error);
    if (!error && from.process != holder.process)
        wk_fail(&error, WK_ERROR_INVALID, "that value is in another process; give an expression");
    ask(client, error ? NULL : holder.process,
        json_pack("{sssIssss*so*}", "do", "set", "handle", holder.handle, "name", name,
                  "expression", expression, "source",
                  expression ? NULL : json_integer(from.handle)),
        error, (debug_request){take_value, .done = done, .data = data});
}

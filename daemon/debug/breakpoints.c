#include "model.h"

typedef struct {
    uint32_t number;
    wk_debug_client *owner;
    json_t *request;
    pid_t goal_of; /* the one process that runs to it, or 0 for a lasting breakpoint */
} breakpoint;

/* The answers of all processes to one change. */
typedef struct {
    wk_debugger *debugger;
    uint32_t breakpoint; /* or 0 */
    uint32_t awaited;
    bool any_accepted;
    wk_debug_answer answer;
    GError *refusal;
    wk_debug_callback *done;
    void *data;
} tally;

static void free_breakpoint(void *data) {
    json_decref(((breakpoint *)data)->request);
    g_free(data);
}

GPtrArray *debug_breakpoints_new(void) {
    return g_ptr_array_new_with_free_func(free_breakpoint);
}

static breakpoint *find(const wk_debugger *debugger, uint32_t number) {
    for (guint i = 0; i < debugger->breakpoints->len; i++)
        if (((breakpoint *)debugger->breakpoints->pdata[i])->number == number)
            return debugger->breakpoints->pdata[i];
    return NULL;
}

static bool is_armed(const wk_debugger *debugger, const breakpoint *each) {
    return each && !debugger->is_dormant && (each->goal_of || !each->owner->is_inactive);
}

wk_debug_client *debug_breakpoint_owner(const wk_debugger *debugger, uint32_t number,
                                        bool *is_goal) {
    const breakpoint *found = find(debugger, number);
    *is_goal = found && found->goal_of;
    return is_armed(debugger, found) ? found->owner : NULL;
}

static void update_all(wk_debugger *debugger) {
    for (guint i = 0; i < debugger->debuggees->len; i++)
        debug_update(debugger, debugger->debuggees->pdata[i]);
}

static void close_tally(const wk_debug_answer *answer G_GNUC_UNUSED,
                        const GError *error G_GNUC_UNUSED, void *data) {
    tally *answers = data;
    if (--answers->awaited)
        return;
    const GError *refusal = answers->any_accepted ? NULL : answers->refusal;
    if (refusal && g_ptr_array_remove(answers->debugger->breakpoints,
                                      find(answers->debugger, answers->breakpoint)))
        update_all(answers->debugger);
    else if (!refusal && answers->refusal)
        debug_notice(answers->debugger, "%s", answers->refusal->message);
    if (answers->done)
        answers->done(refusal ? NULL : &answers->answer, refusal, answers->data);
    g_clear_error(&answers->refusal);
    g_free(answers);
}

/* It stays open at least until the loop next turns. */
static tally *open_tally(wk_debugger *debugger, uint32_t number, wk_debug_callback *done,
                         void *data) {
    tally *answers = g_new(tally, 1);
    *answers = (tally){debugger, number, .awaited = 1, .done = done, .data = data};
    debug_answer_later(debugger, close_tally, answers, NULL);
    return answers;
}

/* A process that has ended, or has become another program, needs no excuse. */
static bool is_worth_telling(const GError *error) {
    return error && error->code != WK_ERROR_NOT_FOUND && error->code != WK_ERROR_NO_RUNTIME;
}

static void take_answer(wk_debugger *debugger, debug_request *request, json_t *reply,
                        const GError *error) {
    tally *answers = request->data;
    uint32_t line = debug_number(reply, "line");
    if (answers) {
        answers->any_accepted |= reply != NULL;
        if (line && !answers->answer.line)
            answers->answer = (wk_debug_answer){.pid = request->process->pid, .line = line};
        if (is_worth_telling(error) && !answers->refusal)
            answers->refusal = g_error_copy(error);
        close_tally(NULL, NULL, answers);
    } else if (line) {
        TELL_CLIENTS(debugger, bound, (uint32_t)request->subject, request->process->pid, line)
    } else if (is_worth_telling(error)) {
        debug_notice(debugger, "%s", error->message);
    }
}

static void ask(wk_debugger *debugger, debuggee *process, json_t *message, uint32_t number,
                tally *answers) {
    if (answers)
        answers->awaited++;
    debug_ask(debugger, process, message,
              (debug_request){.handle = take_answer, .data = answers, .subject = number});
}

static void install(wk_debugger *debugger, debuggee *process, const breakpoint *each,
                    tally *answers) {
    if (is_armed(debugger, each) && (!each->goal_of || each->goal_of == process->pid) &&
        g_hash_table_add(process->installed, GUINT_TO_POINTER(each->number)))
        ask(debugger, process, json_deep_copy(each->request), each->number, answers);
}

static void update_exceptions(wk_debugger *debugger, debuggee *process, tally *answers) {
    static const char *const MODES[] = {"none", "uncaught", "caught", "all"};
    wk_exception_mode mode = WK_EXCEPTIONS_NONE;
    for (guint i = 0; i < debugger->clients->len; i++)
        mode |= ((const wk_debug_client *)debugger->clients->pdata[i])->exceptions;
    if (debugger->is_dormant || (mode && !debug_is_main_kind(debugger, process)))
        mode = WK_EXCEPTIONS_NONE;
    if (mode != process->exceptions)
        ask(debugger, process, json_pack("{ssss}", "do", "exceptions", "mode", MODES[mode]), 0,
            answers);
    process->exceptions = mode;
}

void debug_update(wk_debugger *debugger, debuggee *process) {
    GHashTableIter installed;
    g_hash_table_iter_init(&installed, process->installed);
    for (void *key; g_hash_table_iter_next(&installed, &key, NULL);) {
        uint32_t number = GPOINTER_TO_UINT(key);
        if (is_armed(debugger, find(debugger, number)))
            continue;
        g_hash_table_iter_remove(&installed);
        debug_ask(debugger, process,
                  json_pack("{sssI}", "do", "unbreak", "breakpoint", (json_int_t)number),
                  (debug_request){0});
    }
    for (guint i = 0; i < debugger->breakpoints->len; i++)
        install(debugger, process, debugger->breakpoints->pdata[i], NULL);
    update_exceptions(debugger, process, NULL);
}

void debug_set_dormant(wk_debugger *debugger, bool is_dormant) {
    debugger->is_dormant = is_dormant;
    update_all(debugger);
}

static json_t *valid_string(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *request_for(const wk_breakpoint *wanted, uint32_t number) {
    json_t *request =
        json_pack("{sssIsosI}", "do", "break", "breakpoint", (json_int_t)number, "file",
                  valid_string(wanted->file), "line", (json_int_t)wanted->line);
    if (wanted->condition)
        json_object_set_new(request, "condition", valid_string(wanted->condition));
    if (wanted->log)
        json_object_set_new(request, "log", json_array());
    for (char *const *each = wanted->log; each && *each; each++)
        json_array_append_new(json_object_get(request, "log"), valid_string(*each));
    return request;
}

static uint32_t add(wk_debug_client *client, const wk_breakpoint *wanted, pid_t goal_of,
                    wk_debug_callback *done, void *data) {
    wk_debugger *debugger = client->debugger;
    uint32_t number = ++debugger->last_breakpoint;
    debug_note_command(debugger);
    debug_set_dormant(debugger, false);
    tally *answers = open_tally(debugger, number, done, data);
    if (!debug_check_allowed(debugger, &answers->refusal))
        return number;
    breakpoint *made = g_new(breakpoint, 1);
    *made = (breakpoint){number, client, request_for(wanted, number), goal_of};
    g_ptr_array_add(debugger->breakpoints, made);
    for (guint i = 0; i < debugger->debuggees->len; i++)
        install(debugger, debugger->debuggees->pdata[i], made, answers);
    return number;
}

uint32_t wk_debug_add_breakpoint(wk_debug_client *client, const wk_breakpoint *wanted,
                                 wk_debug_callback *done, void *data) {
    return add(client, wanted, 0, done, data);
}

void debug_add_goal(wk_debug_client *client, debuggee *process, const char *file, uint32_t line,
                    wk_debug_callback *done, void *data) {
    add(client, &(wk_breakpoint){.file = file, .line = line}, process->pid, done, data);
}

void wk_debug_remove_breakpoint(wk_debug_client *client, uint32_t number) {
    wk_debugger *debugger = client->debugger;
    breakpoint *found = find(debugger, number);
    debug_note_command(debugger);
    if (found && found->owner == client && g_ptr_array_remove(debugger->breakpoints, found))
        update_all(debugger);
}

void debug_forget_breakpoints(wk_debug_client *client) {
    GPtrArray *all = client->debugger->breakpoints;
    for (guint i = all->len; i-- > 0;)
        if (((breakpoint *)all->pdata[i])->owner == client)
            g_ptr_array_remove_index(all, i);
    update_all(client->debugger);
}

void debug_forget_goals(wk_debugger *debugger, pid_t pid) {
    for (guint i = debugger->breakpoints->len; i-- > 0;)
        if (((breakpoint *)debugger->breakpoints->pdata[i])->goal_of == pid)
            g_ptr_array_remove_index(debugger->breakpoints, i);
}

void wk_debug_activate_breakpoints(wk_debug_client *client, bool active) {
    client->is_inactive = !active;
    debug_note_command(client->debugger);
    debug_set_dormant(client->debugger, false);
}

void wk_debug_stop_on_exceptions(wk_debug_client *client, wk_exception_mode mode,
                                 wk_debug_callback *done, void *data) {
    wk_debugger *debugger = client->debugger;
    debug_note_command(debugger);
    if (mode)
        debug_set_dormant(debugger, false);
    tally *answers = open_tally(debugger, 0, done, data);
    if (mode && !debug_check_allowed(debugger, &answers->refusal))
        return;
    client->exceptions = mode;
    for (guint i = 0; i < debugger->debuggees->len; i++)
        update_exceptions(debugger, debugger->debuggees->pdata[i], answers);
}

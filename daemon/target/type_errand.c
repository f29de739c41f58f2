#include "type_errand.h"

#include "wick/agent_loader.h"

static bool connect_agent(wk_type_errand *errand) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    g_auto(wk_attachment) attachment = {0};
    if (!wk_agent_wait_until_settled(errand->pid, &errand->error) ||
        !wk_attach(errand->pid, table, &attachment, &errand->error))
        return false;
    errand->operations = attachment.runtime->types;
    if (!errand->operations)
        return wk_fail(&errand->error, WK_ERROR_UNSUPPORTED,
                       "types are not available for process %d, because it runs %s", errand->pid,
                       attachment.runtime->version(attachment.session));
    errand->collection = errand->operations->connect(attachment.session, &errand->error);
    return errand->collection != NULL;
}

void wk_type_errand_run(wk_type_errand *errand) {
    if (errand->gate)
        wk_start_gate_wait(errand->gate, errand->pid);
    bool stays = !errand->is_farewell && (errand->collection || connect_agent(errand)) &&
                 errand->operations->configure(errand->collection, &errand->options,
                                               &errand->script_has_begun, &errand->error);
    if (errand->gate)
        wk_start_gate_open(errand->gate, errand->pid);
    g_clear_pointer(&errand->gate, wk_start_gate_unref);
    if (!stays && errand->collection)
        errand->operations->disconnect(errand->collection);
}

static wk_start_check *check_of(const wk_runtime *runtime) {
    return runtime->types ? runtime->types->can_start : NULL;
}

wk_gate_verdict wk_type_errand_judge(pid_t pid) {
    return wk_judge_start(pid, check_of);
}

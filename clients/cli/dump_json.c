/* As schemas/dump.schema.json defines it. */
#include "dump.h"
#include "wick/json_writer.h"

static void write_locals(wk_json *json, const wk_dumped_thread *thread) {
    wk_json_begin_array(json, "locals");
    for (guint depth = 0; depth < thread->locals->len; depth++) {
        const GArray *variables = wk_dumped_locals(thread, depth);
        for (guint i = 0; variables && i < variables->len; i++) {
            const wk_variable *variable = &g_array_index(variables, wk_variable, i);
            wk_json_begin_object(json, NULL);
            wk_json_int(json, "frame", depth);
            wk_json_string(json, "name", variable->name);
            wk_json_string(json, "value", variable->value);
            wk_json_bool(json, "argument", variable->is_argument);
            wk_json_end_object(json);
        }
    }
    wk_json_end_array(json);
}

static void write_frames(wk_json *json, const wk_stack_table *table, uint32_t id) {
    wk_json_begin_array(json, "frames");
    while (id != WK_ROOT_STACK) {
        const wk_stack *stack = wk_stack_at(table, id);
        const wk_frame *frame = wk_frame_at(table, stack->frame);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", frame->name);
        wk_json_string(json, "file", frame->file);
        wk_json_int(json, "line", stack->line);
        wk_json_string(json, "category", wk_category_name(frame->category));
        wk_json_end_object(json);
        id = stack->parent;
    }
    wk_json_end_array(json);
}

static void write_group(wk_json *json, const wk_stack_dump *dump, const cli_thread_group *group,
                        bool with_locals) {
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "kind", group->kind == WK_THREAD_TASK ? "task" : "thread");
    wk_json_string(json, "state", wk_state_name(group->state));
    wk_json_begin_array(json, "threads");
    for (guint i = 0; i < group->threads->len; i++) {
        const wk_dumped_thread *thread = group->threads->pdata[i];
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", thread->row->name);
        wk_json_int(json, "pid", thread->process->pid);
        wk_json_int(json, "tid", thread->row->tid);
        if (with_locals && thread->locals)
            write_locals(json, thread);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
    write_frames(json, dump->profile->table, group->stack);
    wk_json_end_object(json);
}

static void write_groups(wk_json *json, const char *key, const wk_stack_dump *dump,
                         const wk_process *process) {
    g_autoptr(GPtrArray) groups = cli_group_threads(dump, process);
    wk_json_begin_array(json, key);
    for (guint i = 0; i < groups->len; i++)
        write_group(json, dump, groups->pdata[i], process != NULL);
    wk_json_end_array(json);
}

static void write_gil_holders(wk_json *json, const wk_stack_dump *dump, const wk_process *process) {
    wk_json_begin_array(json, "gilHolders");
    for (guint i = 0; i < dump->gil_holders->len; i++) {
        const wk_gil_holder *holder = &g_array_index(dump->gil_holders, wk_gil_holder, i);
        if (holder->process != process)
            continue;
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", holder->name);
        wk_json_int(json, "tid", holder->tid);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

void cli_print_dump_json(const wk_stack_dump *dump) {
    wk_json json = {.out = stdout};
    wk_json_begin_object(&json, NULL);
    wk_json_begin_array(&json, "processes");
    for (guint id = 0; id < dump->profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(dump->profile, id);
        wk_json_begin_object(&json, NULL);
        wk_json_int(&json, "pid", process->pid);
        wk_json_string(&json, "name", process->name);
        wk_json_string(&json, "runtime", process->runtime);
        write_gil_holders(&json, dump, process);
        write_groups(&json, "stacks", dump, process);
        wk_json_end_object(&json);
    }
    wk_json_end_array(&json);
    write_groups(&json, "groups", dump, NULL);
    wk_json_end_object(&json);
    putchar('\n');
}

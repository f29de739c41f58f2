#include "command.h"
#include "terminal.h"
#include "wick/json_writer.h"

/* Threads of one process that have the same stack and state. */
typedef struct {
    uint32_t process;
    uint32_t stack;
    wk_state state;
    GPtrArray *threads; /* wk_thread */
} thread_group;

static void free_group(void *data) {
    thread_group *group = data;
    g_ptr_array_unref(group->threads);
    g_free(group);
}

static guint hash_group(const void *key) {
    const thread_group *group = key;
    return (group->process * 31 + group->stack) * WK_STATE_COUNT + group->state;
}

static gboolean equal_groups(const void *left_key, const void *right_key) {
    const thread_group *left = left_key, *right = right_key;
    return left->process == right->process && left->stack == right->stack &&
           left->state == right->state;
}

static GPtrArray *group_threads(const wk_profile *profile) {
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) known = g_hash_table_new(hash_group, equal_groups);
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);) {
        const wk_thread *thread = wk_profile_thread(profile, each.weight.thread);
        thread_group key = {thread->process, each.weight.stack, each.weight.state, NULL};
        thread_group *group = g_hash_table_lookup(known, &key);
        if (!group) {
            group = g_memdup2(&key, sizeof key);
            group->threads = g_ptr_array_new();
            g_hash_table_add(known, group);
            g_ptr_array_add(groups, group);
        }
        g_ptr_array_add(group->threads, (void *)thread);
    }
    return groups;
}

static void print_stack(const wk_stack_table *table, uint32_t id) {
    if (id == WK_ROOT_STACK)
        cli_print("    (no stack)");
    while (id != WK_ROOT_STACK) {
        const wk_stack *stack = wk_stack_at(table, id);
        int64_t calls = 0;
        for (const wk_stack *same = stack;
             id != WK_ROOT_STACK && same->frame == stack->frame && same->line == stack->line;
             same = wk_stack_at(table, id)) {
            calls++;
            id = same->parent;
        }
        const wk_frame *frame = wk_frame_at(table, stack->frame);
        g_autoptr(GString) line = g_string_new(frame->name);
        if (*frame->file)
            g_string_append_printf(line, " (%s:%u)", frame->file, stack->line);
        if (calls > 1)
            g_string_append_printf(line, " [%s]", cli_count(calls, "nested call").text);
        cli_print("    %s", line->str);
    }
}

static void print_group(const wk_profile *profile, const thread_group *group) {
    static const char *const STATES[WK_STATE_COUNT] = {
        [WK_STATE_RUNNING] = "running",         [WK_STATE_RUNNABLE] = "waiting for a core",
        [WK_STATE_STOPPED] = "stopped",         [WK_STATE_GIL] = "waiting for the GIL",
        [WK_STATE_LOCK] = "waiting for a lock", [WK_STATE_IO] = "waiting for I/O",
        [WK_STATE_SLEEP] = "sleeping",          [WK_STATE_OTHER] = "waiting",
    };
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < group->threads->len; i++) {
        const wk_thread *thread = group->threads->pdata[i];
        g_string_append_printf(names, "%s%s (tid %d)", i ? ", " : "", thread->name, thread->tid);
    }
    putchar('\n');
    cli_print("%s %s: %s", cli_count(group->threads->len, "thread").text, STATES[group->state],
              names->str);
    print_stack(profile->table, group->stack);
}

static void print_text(const wk_profile *profile, const GPtrArray *groups) {
    for (guint id = 0; id < profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(profile, id);
        if (id)
            putchar('\n');
        cli_print("Process %d: %s (%s)", process->pid, process->name, process->runtime);
        for (guint i = 0; i < groups->len; i++)
            if (((const thread_group *)groups->pdata[i])->process == id)
                print_group(profile, groups->pdata[i]);
    }
}

static void write_group(wk_json *json, const wk_profile *profile, const thread_group *group) {
    wk_json_begin_object(json, NULL);
    wk_json_string(json, "state", wk_state_name(group->state));
    wk_json_begin_array(json, "threads");
    for (guint i = 0; i < group->threads->len; i++) {
        const wk_thread *thread = group->threads->pdata[i];
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", thread->name);
        wk_json_int(json, "tid", thread->tid);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
    wk_json_begin_array(json, "frames");
    for (uint32_t id = group->stack; id != WK_ROOT_STACK;) {
        const wk_stack *stack = wk_stack_at(profile->table, id);
        const wk_frame *frame = wk_frame_at(profile->table, stack->frame);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", frame->name);
        wk_json_string(json, "file", frame->file);
        wk_json_int(json, "line", stack->line);
        wk_json_string(json, "category", wk_category_name(frame->category));
        wk_json_end_object(json);
        id = stack->parent;
    }
    wk_json_end_array(json);
    wk_json_end_object(json);
}

static void print_json(const wk_profile *profile, const GPtrArray *groups) {
    wk_json json = {.out = stdout};
    wk_json_begin_object(&json, NULL);
    wk_json_begin_array(&json, "processes");
    for (guint id = 0; id < profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(profile, id);
        wk_json_begin_object(&json, NULL);
        wk_json_int(&json, "pid", process->pid);
        wk_json_string(&json, "name", process->name);
        wk_json_string(&json, "runtime", process->runtime);
        wk_json_begin_array(&json, "stacks");
        for (guint i = 0; i < groups->len; i++)
            if (((const thread_group *)groups->pdata[i])->process == id)
                write_group(&json, profile, groups->pdata[i]);
        wk_json_end_array(&json);
        wk_json_end_object(&json);
    }
    wk_json_end_array(&json);
    wk_json_end_object(&json);
    putchar('\n');
}

static int dump(const cli_options *options, GError **error) {
    wk_engine_options engine_options = cli_engine_options(options);
    g_autoptr(wk_profile) profile =
        wk_dump((const pid_t *)options->pids->data, options->pids->len, &engine_options, error);
    if (!profile)
        return CLI_EXIT_ERROR;
    g_autoptr(GPtrArray) groups = group_threads(profile);
    if (!groups->len && options->thread_glob) {
        wk_fail(error, WK_ERROR_NOT_FOUND,
                "no thread's name matches '%s'; leave out --thread to see them all",
                options->thread_glob);
        return CLI_EXIT_ERROR;
    }
    for (guint i = 0; i < profile->notices->len; i++)
        cli_say("%s", (const char *)profile->notices->pdata[i]);
    if (options->given & CLI_JSON)
        print_json(profile, groups);
    else
        print_text(profile, groups);
    return 0;
}

const cli_command cli_dump_command = {
    .name = "dump",
    .usage = "[OPTIONS] PID...",
    .summary = "print every thread's stack and state now",
    .details = "Prints every thread's state and stack, innermost call first, without stopping the\n"
               "process. Threads with the same stack and state are grouped.",
    .syntax = {CLI_TARGET_OPTIONS | CLI_JSON, CLI_OPERANDS_PIDS, 1, CLI_ANY_NUMBER},
    .run = dump,
};

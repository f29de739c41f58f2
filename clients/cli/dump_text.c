#include "dump.h"
#include "terminal.h"
#include "wick/phrase.h"

/* Longer lists are cut, so that the first screen has stacks on it. --json has them whole. */
enum {
    MOST_LISTED = 8
};

/* Things that are told on one line: processes of one name, or threads with one value. */
typedef struct {
    GString *text;
    guint count;
} list;

/* Returns whether to write the item. */
static bool list_next(list *items) {
    if (items->count && items->count < MOST_LISTED)
        g_string_append(items->text, ", ");
    return items->count++ < MOST_LISTED;
}

static const char *list_end(list *items) {
    if (items->count > MOST_LISTED)
        g_string_append_printf(items->text, " and %u more", items->count - MOST_LISTED);
    return items->text->str;
}

static bool is_alike(const wk_process *left, const wk_process *right) {
    return g_str_equal(left->name, right->name) && g_str_equal(left->runtime, right->runtime);
}

static void print_processes(const wk_profile *profile) {
    g_autofree bool *told = g_new0(bool, profile->processes->len);
    for (guint id = 0; id < profile->processes->len; id++) {
        const wk_process *process = wk_profile_process(profile, id);
        if (told[id])
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        list pids = {text, 0};
        for (guint other = id; other < profile->processes->len; other++) {
            if (!is_alike(process, wk_profile_process(profile, other)))
                continue;
            told[other] = true;
            if (list_next(&pids))
                g_string_append_printf(text, "%d", wk_profile_process(profile, other)->pid);
        }
        cli_print("Process%s %s: %s (%s)", pids.count > 1 ? "es" : "", list_end(&pids),
                  process->name, process->runtime);
    }
}

/* With a tid of 0 it is a task. */
static void write_name(GString *text, const wk_stack_dump *dump, const char *name, pid_t pid,
                       pid_t tid) {
    g_string_append(text, name);
    if (dump->profile->processes->len == 1 && tid)
        g_string_append_printf(text, " (tid %d)", tid);
    else if (tid && tid != pid)
        g_string_append_printf(text, " (pid %d, tid %d)", pid, tid);
    else if (dump->profile->processes->len > 1)
        g_string_append_printf(text, " (pid %d)", pid);
}

static void list_thread(list *names, const wk_stack_dump *dump, const wk_dumped_thread *thread) {
    if (list_next(names))
        write_name(names->text, dump, thread->row->name, thread->process->pid,
                   thread->row->kind == WK_THREAD_OS ? thread->row->tid : 0);
}

static void print_gil_holders(const wk_stack_dump *dump) {
    g_autoptr(GString) text = g_string_new(NULL);
    list names = {text, 0};
    for (guint i = 0; i < dump->gil_holders->len; i++) {
        const wk_gil_holder *holder = &g_array_index(dump->gil_holders, wk_gil_holder, i);
        if (list_next(&names))
            write_name(text, dump, holder->name, holder->process->pid, holder->tid);
    }
    if (names.count)
        cli_print("Holding the GIL: %s", list_end(&names));
}

static const char *value_of(const wk_dumped_thread *thread, guint depth, const char *name) {
    const GArray *variables = wk_dumped_locals(thread, depth);
    for (guint i = 0; variables && i < variables->len; i++)
        if (g_str_equal(g_array_index(variables, wk_variable, i).name, name))
            return g_array_index(variables, wk_variable, i).value;
    return NULL;
}

/* One line if the group agrees on the value, and otherwise one for each value. */
static void print_variable(const wk_stack_dump *dump, const GPtrArray *threads, guint depth,
                           const char *name) {
    g_autofree const char **values = g_new(const char *, threads->len);
    for (guint i = 0; i < threads->len; i++)
        values[i] = value_of(threads->pdata[i], depth, name);
    guint lines = 0, untold = 0;
    for (guint i = 0; i < threads->len; i++) {
        const char *value = values[i];
        untold += value && lines == MOST_LISTED;
        if (!value || lines == MOST_LISTED)
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        list owners = {text, 0};
        for (guint other = i; other < threads->len; other++) {
            if (g_strcmp0(values[other], value) != 0)
                continue;
            list_thread(&owners, dump, threads->pdata[other]);
            values[other] = NULL;
        }
        bool agreed = owners.count == threads->len;
        cli_print("        %s = %s%s%s", name, value, agreed ? "" : "    in ",
                  agreed ? "" : list_end(&owners));
        lines++;
    }
    if (untold)
        cli_print("        %s differs in %u more; --json has all", name, untold);
}

static void print_locals(const wk_stack_dump *dump, const GPtrArray *threads, guint depth) {
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < threads->len; i++) {
        const GArray *variables = wk_dumped_locals(threads->pdata[i], depth);
        for (guint j = 0; variables && j < variables->len; j++)
            if (g_hash_table_add(told, g_array_index(variables, wk_variable, j).name))
                print_variable(dump, threads, depth, g_array_index(variables, wk_variable, j).name);
    }
}

static void print_stack(const wk_stack_dump *dump, const cli_thread_group *group) {
    const wk_stack_table *table = dump->profile->table;
    if (group->stack == WK_ROOT_STACK)
        cli_print("    (no stack)");
    for (uint32_t id = group->stack, depth = 0; id != WK_ROOT_STACK;) {
        const wk_stack *stack = wk_stack_at(table, id);
        uint32_t calls = 0;
        for (const wk_stack *same = stack;
             id != WK_ROOT_STACK && same->frame == stack->frame && same->line == stack->line;
             same = wk_stack_at(table, id)) {
            calls++;
            id = same->parent;
        }
        const wk_frame *frame = wk_frame_at(table, stack->frame);
        g_autoptr(GString) line = g_string_new(frame->name);
        if (*frame->file && stack->line)
            g_string_append_printf(line, " (%s:%u)", frame->file, stack->line);
        else if (*frame->file)
            g_string_append_printf(line, " (%s)", frame->file);
        if (calls > 1)
            g_string_append_printf(line, " [%s]", wk_count_phrase(calls, "nested call").text);
        cli_print("    %s", line->str);
        print_locals(dump, group->threads, depth);
        depth += calls;
    }
}

static void print_group(const wk_stack_dump *dump, const cli_thread_group *group) {
    static const char *const STATES[WK_STATE_COUNT] = {
        [WK_STATE_RUNNING] = "running",         [WK_STATE_RUNNABLE] = "waiting for a core",
        [WK_STATE_STOPPED] = "stopped",         [WK_STATE_GIL] = "waiting for the GIL",
        [WK_STATE_LOCK] = "waiting for a lock", [WK_STATE_IO] = "waiting for I/O",
        [WK_STATE_SLEEP] = "sleeping",          [WK_STATE_OTHER] = "waiting",
    };
    /* What such a task lacks is mostly its loop's attention, not a core. */
    bool is_ready = group->kind == WK_THREAD_TASK && group->state == WK_STATE_RUNNABLE;
    g_autoptr(GString) text = g_string_new(NULL);
    list names = {text, 0};
    for (guint i = 0; i < group->threads->len; i++)
        list_thread(&names, dump, group->threads->pdata[i]);
    putchar('\n');
    cli_print("%s %s: %s",
              wk_count_phrase(names.count, group->kind == WK_THREAD_OS ? "thread" : "task").text,
              is_ready ? "ready to run" : STATES[group->state], list_end(&names));
    print_stack(dump, group);
}

void cli_print_dump_text(const wk_stack_dump *dump) {
    print_processes(dump->profile);
    print_gil_holders(dump);
    g_autoptr(GPtrArray) groups = cli_group_threads(dump, NULL);
    for (guint i = 0; i < groups->len; i++)
        print_group(dump, groups->pdata[i]);
}

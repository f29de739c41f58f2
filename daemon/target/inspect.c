#include "inspect.h"

#include "wick/procfs.h"

static void clear_thread(void *data) {
    g_clear_pointer(&((wk_dumped_thread *)data)->locals, g_ptr_array_unref);
}

static void clear_holder(void *data) {
    g_free(((wk_gil_holder *)data)->name);
}

wk_stack_dump *wk_stack_dump_new(wk_profile *profile) {
    wk_stack_dump *dump = g_new(wk_stack_dump, 1);
    *dump = (wk_stack_dump){profile, g_array_new(false, false, sizeof(wk_dumped_thread)),
                            g_array_new(false, false, sizeof(wk_gil_holder))};
    g_array_set_clear_func(dump->threads, clear_thread);
    g_array_set_clear_func(dump->gil_holders, clear_holder);
    /* Samples ahead of a thread's last only carry measured time. */
    g_autofree guint *places = g_new0(guint, profile->threads->len);
    for (wk_weights each = {.batch = profile}; wk_weights_next(&each);) {
        const wk_thread *row = wk_profile_thread(profile, each.weight.thread);
        if (places[row->id] && !each.weight.count)
            continue;
        if (!places[row->id])
            places[row->id] = g_array_set_size(dump->threads, dump->threads->len + 1)->len;
        g_array_index(dump->threads, wk_dumped_thread, places[row->id] - 1) =
            (wk_dumped_thread){.process = wk_profile_process(profile, row->process),
                               .row = row,
                               .stack = each.weight.stack,
                               .state = each.weight.state};
    }
    return dump;
}

void wk_stack_dump_free(wk_stack_dump *dump) {
    g_array_unref(dump->threads);
    g_array_unref(dump->gil_holders);
    wk_batch_unref(dump->profile);
    g_free(dump);
}

static pid_t inner_id(pid_t tid) {
    return (pid_t)wk_procfs_status_number(tid, "NSpid");
}

/* 0 if the process has no such thread. */
static pid_t outer_id(pid_t pid, pid_t inner_tid) {
    g_autoptr(GArray) tids = wk_procfs_threads(pid);
    bool shares_ids = inner_id(pid) == pid;
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if ((shares_ids ? tid : inner_id(tid)) == inner_tid)
            return tid;
    }
    return 0;
}

static bool is_thread_of(const wk_dumped_thread *thread, const wk_process *process) {
    return thread->process == process && thread->row->kind == WK_THREAD_OS;
}

static void add_holder(wk_stack_dump *dump, const wk_process *process,
                       const wk_attachment *attachment, pid_t inner_tid) {
    wk_gil_holder holder = {process, outer_id(process->pid, inner_tid), NULL};
    if (!holder.tid)
        return;
    for (guint i = 0; i < dump->threads->len; i++) {
        wk_dumped_thread *thread = &g_array_index(dump->threads, wk_dumped_thread, i);
        if (!is_thread_of(thread, process) || thread->row->tid != holder.tid)
            continue;
        /* It has got the GIL since its state was read, which took it off the list of waiters. */
        if (thread->state == WK_STATE_GIL)
            thread->state = WK_STATE_RUNNING;
        if (thread->holds_gil) /* interpreters may share one */
            return;
        thread->holds_gil = true;
        holder.name = g_strdup(thread->row->name);
    }
    if (!holder.name) {
        g_autofree char *name =
            attachment->runtime->sampler->thread_name(attachment->session, inner_tid);
        holder.name = g_utf8_make_valid(name ? name : "thread", -1);
    }
    g_array_append_val(dump->gil_holders, holder);
}

static void release_variables(void *variables) {
    if (variables)
        g_array_unref(variables);
}

/* The calls were read after the stack, so they count only as far as they still agree with it. It
 * may have frames that they lack, such as native ones. */
static GPtrArray *align_locals(const wk_stack_table *table, uint32_t stack, const GArray *calls) {
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (; stack != WK_ROOT_STACK; stack = wk_stack_at(table, stack)->parent)
        g_ptr_array_add(rows, (void *)wk_stack_at(table, stack));
    GPtrArray *locals = g_ptr_array_new_with_free_func(release_variables);
    g_ptr_array_set_size(locals, (int)rows->len);
    for (guint depth = rows->len, next = 0; calls && depth-- > 0 && next < calls->len;) {
        uint32_t frame = ((const wk_stack *)rows->pdata[depth])->frame;
        const wk_call_locals *call = &g_array_index(calls, wk_call_locals, next);
        if (frame == call->frame) {
            locals->pdata[depth] = call->variables ? g_array_ref(call->variables) : NULL;
            next++;
        } else if (g_str_equal(wk_frame_at(table, frame)->language,
                               wk_frame_at(table, call->frame)->language)) {
            break;
        }
    }
    return locals;
}

typedef struct {
    const wk_stack_table *table;
    GHashTable *waiting; /* GQueue of wk_dumped_thread, by task_key; tasks have no ids */
} task_matcher;

static char *task_key(const char *name, uint32_t stack) {
    return g_strdup_printf("%u %s", stack, name);
}

static void take_task_locals(const char *name, uint32_t stack, const GArray *calls, void *data) {
    const task_matcher *matcher = data;
    g_autofree char *key = task_key(name, stack);
    GQueue *alike = g_hash_table_lookup(matcher->waiting, key);
    wk_dumped_thread *task = alike ? g_queue_pop_head(alike) : NULL;
    if (task)
        task->locals = align_locals(matcher->table, stack, calls);
}

static void add_task_locals(wk_stack_dump *dump, const wk_process *process,
                            const wk_attachment *attachment) {
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    for (guint i = 0; i < dump->threads->len; i++) {
        wk_dumped_thread *task = &g_array_index(dump->threads, wk_dumped_thread, i);
        if (task->process != process || task->row->kind != WK_THREAD_TASK)
            continue;
        g_autofree char *key = task_key(task->row->name, task->stack);
        GQueue *alike = g_hash_table_lookup(waiting, key);
        if (!alike)
            g_hash_table_insert(waiting, g_steal_pointer(&key), alike = g_queue_new());
        g_queue_push_tail(alike, task);
    }
    if (g_hash_table_size(waiting))
        attachment->runtime->inspection->read_task_locals(
            attachment->session, take_task_locals, &(task_matcher){dump->profile->table, waiting});
}

void wk_stack_dump_inspect(wk_stack_dump *dump, const wk_process *process,
                           const wk_attachment *attachment, bool with_locals) {
    const wk_inspection_operations *inspection = attachment->runtime->inspection;
    if (!inspection)
        return;
    g_autoptr(GArray) holders = g_array_new(false, false, sizeof(pid_t));
    inspection->find_gil_holders(attachment->session, holders);
    for (guint i = 0; i < holders->len; i++)
        add_holder(dump, process, attachment, g_array_index(holders, pid_t, i));
    for (guint i = 0; with_locals && i < dump->threads->len; i++) {
        wk_dumped_thread *thread = &g_array_index(dump->threads, wk_dumped_thread, i);
        if (!is_thread_of(thread, process))
            continue;
        bool at_rest = thread->state > WK_STATE_RUNNABLE && thread->state != WK_STATE_GIL;
        g_autoptr(GArray) calls =
            inspection->read_locals(attachment->session, inner_id(thread->row->tid), at_rest);
        thread->locals = align_locals(dump->profile->table, thread->stack, calls);
    }
    if (with_locals)
        add_task_locals(dump, process, attachment);
}

/* A group is odd where it has parted from a majority: for each call on its stack that over twice as
 * many threads are in. So one rank of eight comes before its launcher, which shares little with
 * them, and before a helper thread that merely has no twin. */
#include "dump.h"

/* What each sign adds to a group's oddness. */
enum {
    PARTED_IN_OTHER_CODE = 1,
    KEEPS_OTHERS_WAITING = 500,
    PARTED_IN_OWN_CODE = 1000,
};

static void free_group(void *data) {
    cli_thread_group *group = data;
    g_ptr_array_unref(group->threads);
    g_free(group);
}

static guint hash_group(const void *key) {
    const cli_thread_group *group = key;
    return group->stack * WK_STATE_COUNT + group->state;
}

static gboolean equal_groups(const void *left_key, const void *right_key) {
    const cli_thread_group *left = left_key, *right = right_key;
    return left->kind == right->kind && left->stack == right->stack && left->state == right->state;
}

/* A call is the same whichever line it is at. */
static void *call_key(const wk_stack *stack, wk_thread_kind kind) {
    return GSIZE_TO_POINTER(((gsize)stack->parent * WK_MAX_FRAMES + stack->frame) * 2 + kind);
}

static bool keeps_others_waiting(const wk_stack_dump *dump, const wk_dumped_thread *holder) {
    for (guint i = 0; holder->holds_gil && i < dump->threads->len; i++) {
        const wk_dumped_thread *other = &g_array_index(dump->threads, wk_dumped_thread, i);
        if (other->process == holder->process && other->state == WK_STATE_GIL)
            return true;
    }
    return false;
}

static void rate_oddness(const wk_stack_dump *dump, const GPtrArray *groups) {
    const wk_stack_table *table = dump->profile->table;
    g_autoptr(GHashTable) crowds = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < groups->len; i++) {
        const cli_thread_group *group = groups->pdata[i];
        for (uint32_t id = group->stack; id != WK_ROOT_STACK; id = wk_stack_at(table, id)->parent) {
            void *key = call_key(wk_stack_at(table, id), group->kind);
            guint crowd = GPOINTER_TO_UINT(g_hash_table_lookup(crowds, key)) + group->threads->len;
            g_hash_table_insert(crowds, key, GUINT_TO_POINTER(crowd));
        }
    }
    for (guint i = 0; i < groups->len; i++) {
        cli_thread_group *group = groups->pdata[i];
        for (uint32_t id = group->stack; id != WK_ROOT_STACK; id = wk_stack_at(table, id)->parent) {
            const wk_stack *stack = wk_stack_at(table, id);
            bool own = wk_frame_at(table, stack->frame)->category == WK_CATEGORY_OWN;
            if (GPOINTER_TO_UINT(g_hash_table_lookup(crowds, call_key(stack, group->kind))) >
                2 * group->threads->len)
                group->oddness += own ? PARTED_IN_OWN_CODE : PARTED_IN_OTHER_CODE;
        }
        if (keeps_others_waiting(dump, group->threads->pdata[0]))
            group->oddness += KEEPS_OTHERS_WAITING;
    }
}

static int compare_groups(const void *left_place, const void *right_place) {
    const cli_thread_group *left = *(void *const *)left_place, *right = *(void *const *)right_place;
    if (left->kind != right->kind)
        return left->kind == WK_THREAD_OS ? -1 : 1;
    if (left->oddness != right->oddness)
        return left->oddness > right->oddness ? -1 : 1;
    return (int)left->threads->len - (int)right->threads->len;
}

GPtrArray *cli_group_threads(const wk_stack_dump *dump, const wk_process *process) {
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) known = g_hash_table_new(hash_group, equal_groups);
    for (guint i = 0; i < dump->threads->len; i++) {
        wk_dumped_thread *thread = &g_array_index(dump->threads, wk_dumped_thread, i);
        if (process && thread->process != process)
            continue;
        cli_thread_group key = {thread->row->kind, thread->stack, thread->state, NULL, 0};
        cli_thread_group *group = g_hash_table_lookup(known, &key);
        if (!group) {
            group = g_memdup2(&key, sizeof key);
            group->threads = g_ptr_array_new();
            g_hash_table_add(known, group);
            g_ptr_array_add(groups, group);
        }
        g_ptr_array_add(group->threads, thread);
    }
    rate_oddness(dump, groups);
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

#include "diff_steps.h"

static void mark_outermost(wk_call_tree *tree) {
    g_autofree uint32_t *next_child = g_new0(uint32_t, tree->stack_count);
    g_autofree uint32_t *sibling = g_new0(uint32_t, tree->stack_count);
    g_autofree uint32_t *open_calls = g_new0(uint32_t, tree->function_count);
    for (uint32_t id = 1; id < tree->stack_count; id++) {
        sibling[id] = next_child[tree->parents[id]];
        next_child[tree->parents[id]] = id;
    }
    for (uint32_t at = WK_ROOT_STACK; at != WK_ROOT_STACK || next_child[at];) {
        uint32_t child = next_child[at];
        if (child) {
            next_child[at] = sibling[child];
            tree->outermost[child] = open_calls[tree->functions[child]]++ == 0;
            at = child;
        } else {
            open_calls[tree->functions[at]]--;
            at = tree->parents[at];
        }
    }
}

void wk_call_tree_init(wk_call_tree *tree, const wk_profile *profile,
                       const uint32_t *function_of_frame, uint32_t function_count) {
    uint32_t count = profile->stack_count;
    *tree = (wk_call_tree){count, function_count, g_new0(uint32_t, count), g_new0(uint32_t, count),
                           g_new0(bool, count)};
    for (uint32_t id = 1; id < count; id++) {
        const wk_stack *stack = wk_stack_at(profile->table, id);
        tree->parents[id] = stack->parent;
        tree->functions[id] = function_of_frame[stack->frame];
    }
    mark_outermost(tree);
}

void wk_call_tree_clear(wk_call_tree *tree) {
    g_free(tree->parents);
    g_free(tree->functions);
    g_free(tree->outermost);
}

wk_amount *wk_sum_self(const wk_call_tree *tree, const wk_amount *by_stack) {
    wk_amount *sums = g_new0(wk_amount, tree->function_count);
    for (uint32_t id = 0; id < tree->stack_count; id++)
        wk_amount_add(&sums[tree->functions[id]], by_stack[id]);
    return sums;
}

wk_amount *wk_sum_total(const wk_call_tree *tree, const wk_amount *by_stack) {
    g_autofree wk_amount *subtrees = g_memdup2(by_stack, tree->stack_count * sizeof *by_stack);
    wk_amount *sums = g_new0(wk_amount, tree->function_count);
    sums[0] = by_stack[WK_ROOT_STACK];
    for (uint32_t id = tree->stack_count; id-- > 1;) {
        wk_amount_add(&subtrees[tree->parents[id]], subtrees[id]);
        if (tree->outermost[id])
            wk_amount_add(&sums[tree->functions[id]], subtrees[id]);
    }
    return sums;
}

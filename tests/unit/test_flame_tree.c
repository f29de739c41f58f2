#include "scene.h"

/* Each node as "name<parent self/total*calls", in milliseconds. */
static void check_tree(uint32_t thread, wk_clock clock, const char *expected) {
    g_autoptr(wk_profile) profile = full_scene(0);
    g_autoptr(GArray) tree = wk_flame_tree(profile, thread, clock);
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < tree->len; i++) {
        const wk_flame_node *node = &g_array_index(tree, wk_flame_node, i);
        g_string_append_printf(text, "%s<%u %" PRId64 "/%" PRId64 "*%" PRId64 "; ",
                               wk_flame_node_name(profile, node), node->parent, node->self_ns / MS,
                               node->total_ns / MS, node->calls);
    }
    CHECK_STRING(text->str, expected);
}

static void cpu_clock_merges_lines_and_has_no_waiting_leaves(void) {
    check_tree(0, WK_CLOCK_CPU, "(root)<0 0/8*0; run<0 1/8*7; work<1 7/7*0; ");
}

static void wall_clock_adds_waiting_leaves_and_all_threads_leave_out_tasks(void) {
    check_tree(WK_ALL_THREADS, WK_CLOCK_WALL,
               "(root)<0 0/37*0; run<0 0/37*7; (waiting: io)<1 20/20*0; work<1 7/7*0; "
               "(waiting: lock)<1 10/10*0; ");
    check_tree(2, WK_CLOCK_WALL, "(root)<0 0/4*0; run<0 4/4*0; ");
}

static void only_the_root_may_be_weightless(void) {
    check_tree(1, WK_CLOCK_CPU, "(root)<0 0/0*0; ");
}

static void depth_needs_no_recursion(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_ALL);
    uint32_t stack = WK_ROOT_STACK;
    for (int depth = 0; depth < 200000; depth++)
        stack = call(recording, stack, "f", 1);
    add_span(recording, 0, stack, WK_STATE_RUNNING, 0, 5);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(GArray) tree = wk_flame_tree(profile, 0, WK_CLOCK_CPU);
    CHECK_INT(tree->len, 200001);
    CHECK_INT(g_array_index(tree, wk_flame_node, 0).total_ns, 5);
}

CHECK_MAIN(TEST(cpu_clock_merges_lines_and_has_no_waiting_leaves),
           TEST(wall_clock_adds_waiting_leaves_and_all_threads_leave_out_tasks),
           TEST(only_the_root_may_be_weightless), TEST(depth_needs_no_recursion))

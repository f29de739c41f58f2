#include "results.h"

#include "wick/flame_tree.h"
#include "wick/stream.h"

void wk_result_threads(wk_json *json, const wk_profile *profile) {
    wk_json_begin_array(json, "processes");
    for (uint32_t id = 0; id < profile->processes->len; id++)
        wk_stream_write_process(json, wk_profile_process(profile, id));
    wk_json_end_array(json);
    wk_json_begin_array(json, "threads");
    for (uint32_t id = 0; id < profile->threads->len; id++)
        wk_stream_write_thread(json, wk_profile_thread(profile, id));
    wk_json_end_array(json);
}

void wk_result_flame_tree(wk_json *json, const wk_profile *profile, uint32_t thread,
                          wk_clock clock) {
    g_autoptr(GArray) nodes = wk_flame_tree(profile, thread, clock);
    wk_json_string(json, "clock", wk_clock_name(clock));
    wk_json_begin_array(json, "nodes");
    for (guint i = 0; i < nodes->len; i++) {
        const wk_flame_node *node = &g_array_index(nodes, wk_flame_node, i);
        const wk_frame *frame = wk_frame_at(profile->table, node->frame);
        const char *leaf = wk_state_leaf(node->state);
        wk_json_begin_object(json, NULL);
        if (i > 0)
            wk_json_int(json, "parent", node->parent);
        wk_json_string(json, "name", leaf ? leaf : frame->name);
        wk_json_string(json, "file", frame->file);
        wk_json_int(json, "line", frame->line);
        wk_json_string(json, "category", wk_category_name(frame->category));
        wk_json_string(json, "state", wk_state_name(node->state));
        wk_json_int(json, "selfNs", node->self_ns);
        wk_json_int(json, "totalNs", node->total_ns);
        if (node->calls)
            wk_json_int(json, "calls", node->calls);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void write_variables(wk_json *json, const GArray *variables) {
    wk_json_begin_array(json, "locals");
    for (guint i = 0; i < variables->len; i++) {
        const wk_variable *variable = &g_array_index(variables, wk_variable, i);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", variable->name);
        wk_json_string(json, "value", variable->value);
        wk_json_bool(json, "argument", variable->is_argument);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

static void write_frames(wk_json *json, const wk_stack_table *table,
                         const wk_dumped_thread *thread) {
    wk_json_begin_array(json, "frames");
    for (uint32_t id = thread->stack, depth = 0; id != WK_ROOT_STACK; depth++) {
        const wk_stack *stack = wk_stack_at(table, id);
        const wk_frame *frame = wk_frame_at(table, stack->frame);
        wk_json_begin_object(json, NULL);
        wk_json_string(json, "name", frame->name);
        wk_json_string(json, "file", frame->file);
        wk_json_int(json, "line", stack->line);
        if (wk_dumped_locals(thread, depth))
            write_variables(json, wk_dumped_locals(thread, depth));
        wk_json_end_object(json);
        id = stack->parent;
    }
    wk_json_end_array(json);
}

void wk_result_stacks(wk_json *json, const wk_stack_dump *dump) {
    wk_json_begin_array(json, "threads");
    for (guint i = 0; i < dump->threads->len; i++) {
        const wk_dumped_thread *thread = &g_array_index(dump->threads, wk_dumped_thread, i);
        wk_json_begin_object(json, NULL);
        wk_json_int(json, "pid", thread->process->pid);
        wk_json_int(json, "tid", thread->row->tid);
        wk_json_string(json, "name", thread->row->name);
        wk_json_string(json, "kind", thread->row->kind == WK_THREAD_TASK ? "task" : "thread");
        wk_json_string(json, "state", wk_state_name(thread->state));
        wk_json_bool(json, "holdsGil", thread->holds_gil);
        write_frames(json, dump->profile->table, thread);
        wk_json_end_object(json);
    }
    wk_json_end_array(json);
}

void wk_result_file(wk_json *json, const wk_profile *profile, const wk_format *format,
                    const wk_write_options *options) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    if (out)
        format->write(profile, options, out);
    if (!out || fclose(out))
        g_error("out of memory for an export");
    g_autofree char *data = g_base64_encode((const uint8_t *)bytes, size);
    wk_json_string(json, "data", data);
    wk_json_string(json, "extension", format->extension);
}

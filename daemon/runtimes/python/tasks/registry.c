#include "registry.h"

#include "../objects.h"
#include "wick/clock.h"

enum {
    SEARCH_SHARE = 100, /* a search of the modules gets one part in so many of the time */
    NAME_SIZE = 96,     /* of a string object, as far as it is read */
    SLOTS_PER_STEP = 64,
    MOST_SLOTS = 1 << 22,
    MOST_NODES = 1 << 20,
    MOST_LOOPS = 64,
    /* In a Task, the list node follows what it waits for, its coroutine, name and context. */
    NODE_AFTER_WAITER = 32,
};

#define BEAT_NS (100 * WK_MILLISECOND)

static uint64_t attribute(const py_interpreter *python, uint64_t object, const char *name) {
    uint64_t key = 0;
    g_autoptr(GArray) attributes = py_read_attributes(python, object);
    return py_find_item(python, attributes, name, &key);
}

static void find_task_set(py_registry *self, uint64_t module) {
    const py_interpreter *python = self->python;
    uint64_t weak_set =
        attribute(python, module, python->layout.minor == 11 ? "_all_tasks" : "_scheduled_tasks");
    self->task_size = py_read_word(python, attribute(python, module, "_CTask") +
                                               python->layout.type_instance_size);
    self->task_set = attribute(python, weak_set, "data");
    self->current_tasks = attribute(python, module, "_current_tasks");
}

static void search_modules(py_registry *self, uint64_t modules) {
    const py_interpreter *python = self->python;
    g_autoptr(GArray) items = py_read_dict(python, modules);
    g_autofree char *names = g_malloc0_n(items->len + 1, NAME_SIZE);
    g_autofree wk_memory_range *ranges = g_new(wk_memory_range, items->len + 1);
    size_t text = (size_t)python->layout.string_ascii_data;
    for (size_t i = 0; i < items->len; i++)
        ranges[i] = (wk_memory_range){g_array_index(items, py_item, i).key, names + i * NAME_SIZE,
                                      NAME_SIZE - 1, false};
    wk_memory_read_ranges(python->pid, ranges, items->len);
    for (size_t i = 0; i < items->len; i++) {
        const char *name = names + i * NAME_SIZE + text;
        self->has_greenlets |= g_str_equal(name, "greenlet._greenlet");
        if (python->layout.task_tail != PY_ABSENT && g_str_equal(name, "asyncio.tasks"))
            find_task_set(self, g_array_index(items, py_item, i).value);
    }
}

bool py_registry_update(py_registry *self, int64_t now_ns, bool urgent) {
    const py_interpreter *python = self->python;
    if (now_ns < self->search_due_ns && !urgent)
        return false;
    uint64_t modules = py_read_word(python, python->main + python->layout.interpreter_modules);
    uint64_t count = py_read_word(python, modules + python->layout.dict_length);
    self->search_due_ns = now_ns + BEAT_NS;
    if (count == self->module_count)
        return true;
    self->module_count = count;
    int64_t cpu_before_ns = wk_thread_cpu_ns();
    search_modules(self, modules);
    self->search_due_ns =
        now_ns + MAX(SEARCH_SHARE * (wk_thread_cpu_ns() - cpu_before_ns), BEAT_NS);
    return true;
}

void py_registry_start_pass(py_registry *self) {
    const py_layout *layout = &self->python->layout;
    self->next_slot = self->task_set ? 0 : MOST_SLOTS;
    self->node = 0;
    self->nodes_left = MOST_NODES;
    g_array_set_size(self->list_heads, 0);
    if (!self->task_set || layout->thread_tasks == PY_ABSENT)
        return;
    g_autoptr(GList) threads = py_threads_list(self->threads);
    for (const GList *each = threads; each; each = each->next) {
        uint64_t head = ((const py_thread *)each->data)->state + layout->thread_tasks;
        g_array_append_val(self->list_heads, head);
    }
}

static void next_in_set(py_registry *self, GArray *found) {
    const py_interpreter *python = self->python;
    struct {
        uint64_t key, hash;
    } slots[SLOTS_PER_STEP];
    uint64_t size = py_read_word(python, self->task_set + python->layout.set_mask) + 1;
    uint64_t table = py_read_word(python, self->task_set + python->layout.set_table);
    uint64_t first = self->next_slot, count = first < size ? MIN(size - first, SLOTS_PER_STEP) : 0;
    self->next_slot = first + count < size ? first + count : MOST_SLOTS;
    if (!wk_memory_read(python->pid, table + first * sizeof *slots, slots, count * sizeof *slots))
        return;
    uint64_t tasks[SLOTS_PER_STEP] = {0};
    wk_memory_range ranges[SLOTS_PER_STEP];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (!slots[i].key || slots[i].hash == UINT64_MAX)
            continue;
        ranges[used] = (wk_memory_range){slots[i].key + python->layout.weak_reference_object,
                                         &tasks[used], sizeof *tasks, false};
        used++;
    }
    wk_memory_read_ranges(python->pid, ranges, used);
    g_array_append_vals(found, tasks, (guint)used);
}

/* Goes from the newest. A task that ends under the cursor leaves the older ones to the next pass.
 */
static void next_in_list(py_registry *self, GArray *found) {
    const py_interpreter *python = self->python;
    const py_layout *layout = &python->layout;
    uint64_t head = g_array_index(self->list_heads, uint64_t, self->list_heads->len - 1);
    self->node = py_read_word(python, (self->node ? self->node : head) + sizeof(uint64_t));
    if (!self->node || self->node == head || !--self->nodes_left) {
        self->node = 0;
        g_array_set_size(self->list_heads, self->nodes_left ? self->list_heads->len - 1 : 0);
        return;
    }
    uint64_t task = self->node - NODE_AFTER_WAITER - (self->task_size - layout->task_tail);
    g_array_append_val(found, task);
}

bool py_registry_next(py_registry *self, GArray *found) {
    if (self->next_slot < MOST_SLOTS)
        next_in_set(self, found);
    else if (self->list_heads->len)
        next_in_list(self, found);
    else
        return false;
    return true;
}

void py_registry_running(const py_registry *self, const py_thread *thread, GArray *found) {
    const py_interpreter *python = self->python;
    if (python->layout.thread_running_task != PY_ABSENT) {
        uint64_t task = py_read_word(python, thread->state + python->layout.thread_running_task);
        g_array_append_val(found, task);
    }
    g_autoptr(GArray) items = py_read_dict(python, self->current_tasks);
    for (guint i = 0; i < MIN(items->len, MOST_LOOPS); i++)
        g_array_append_val(found, g_array_index(items, py_item, i).value);
}

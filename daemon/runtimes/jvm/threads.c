#include "threads.h"

#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/memory.h"

/* For each 50 threads, since the agent lists them all. */
#define NAMES_PERIOD_NS (500 * WK_MILLISECOND)
#define URGENT_NAMES_PERIOD_NS (10 * WK_MILLISECOND)

enum {
    MOST_THREADS = 1 << 16,
    THREAD_BYTES = 4096,
    MOST_STACK_BYTES = 2 << 20
};

/* By the start of the name that the JVM gives the kernel. */
static const struct {
    const char *prefix, *role;
} ROLES[] = {
    {"GC Thread", "(garbage collection)"},  {"G1 ", "(garbage collection)"},
    {"ZWorker", "(garbage collection)"},    {"ZDriver", "(garbage collection)"},
    {"ZDirector", "(garbage collection)"},  {"ZStat", "(garbage collection)"},
    {"ZUn", "(garbage collection)"},        {"XWorker", "(garbage collection)"},
    {"Shenandoah", "(garbage collection)"}, {"C1 Compiler", "(compiler)"},
    {"C2 Compiler", "(compiler)"},          {"JVMCI", "(compiler)"},
    {"VM Thread", "(JVM operation)"},
};

static void free_thread(void *data) {
    jvm_thread *thread = data;
    wk_close(&thread->event);
    g_free(thread->name);
    g_free(thread);
}

void jvm_threads_init(jvm_threads *threads, const jvm_vm *vm) {
    *threads = (jvm_threads){vm, g_hash_table_new_full(NULL, NULL, NULL, free_thread),
                             .addresses = g_hash_table_new(NULL, NULL)};
    if (wk_procfs_status_number(vm->pid, "NSpid") != vm->pid)
        threads->outer_tids = g_hash_table_new(NULL, NULL);
}

void jvm_threads_clear(jvm_threads *threads) {
    g_hash_table_unref(threads->by_tid);
    g_hash_table_unref(threads->addresses);
    g_clear_pointer(&threads->outer_tids, g_hash_table_unref);
}

pid_t jvm_threads_outer_tid(jvm_threads *threads, pid_t inner_tid) {
    if (!threads->outer_tids)
        return inner_tid;
    if (!g_hash_table_contains(threads->outer_tids, GINT_TO_POINTER(inner_tid))) {
        g_autoptr(GArray) tids = wk_procfs_threads(threads->vm->pid);
        /* The newest come last. */
        for (guint i = tids->len; i-- > 0;) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (!g_hash_table_insert(threads->outer_tids,
                                     GINT_TO_POINTER(wk_procfs_status_number(tid, "NSpid")),
                                     GINT_TO_POINTER(tid)) &&
                g_hash_table_contains(threads->outer_tids, GINT_TO_POINTER(inner_tid)))
                break;
        }
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(threads->outer_tids, GINT_TO_POINTER(inner_tid)));
}

/* Replaces each address by the word or half word that lies `offset` past it. */
static void follow_all(const jvm_vm *vm, uint64_t *values, size_t count, uint64_t offset,
                       uint32_t size) {
    g_autofree wk_memory_range *ranges = g_new(wk_memory_range, count);
    for (size_t i = 0; i < count; i++) {
        ranges[i] = (wk_memory_range){values[i] + offset, &values[i], .size = size};
        values[i] = 0;
    }
    wk_memory_read_ranges(vm->pid, ranges, count);
}

static void list_threads(jvm_threads *threads, int64_t now_ns) {
    const jvm_vm *vm = threads->vm;
    if (threads->listed_ns == now_ns)
        return;
    threads->listed_ns = now_ns;
    uint64_t list = jvm_read(vm, vm->at.thread_list, 8);
    size_t count = MIN(jvm_read(vm, list + vm->at.list_length, 4), MOST_THREADS);
    g_autofree uint64_t *addresses = g_new(uint64_t, count);
    if (!wk_memory_read(vm->pid, jvm_read(vm, list + vm->at.list_threads, 8), addresses, 8 * count))
        return;
    g_autofree uint64_t *tids = g_memdup2(addresses, 8 * count);
    follow_all(vm, tids, count, vm->at.thread_os, 8);
    follow_all(vm, tids, count, vm->at.os_tid, 4);
    g_hash_table_remove_all(threads->addresses);
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(threads->addresses, (void *)tids[i], (void *)addresses[i]);
}

static void identify(jvm_threads *threads, jvm_thread *thread, int64_t now_ns) {
    list_threads(threads, now_ns);
    thread->sought_ns = now_ns;
    thread->address =
        (uint64_t)g_hash_table_lookup(threads->addresses, GINT_TO_POINTER(thread->inner_tid));
    wk_procfs_stat stat;
    if (!wk_procfs_read_stat(jvm_threads_outer_tid(threads, thread->inner_tid), &stat, NULL))
        return;
    thread->is_agent = g_str_equal(stat.comm, "wick-agent");
    for (size_t i = 0; i < G_N_ELEMENTS(ROLES) && !thread->role; i++) {
        if (!g_str_has_prefix(stat.comm, ROLES[i].prefix))
            continue;
        thread->role = ROLES[i].role;
        g_free(thread->name);
        /* The kernel keeps 15 bytes. */
        thread->name = g_str_has_suffix(stat.comm, "CompilerThre")
                           ? g_strdup_printf("%sad (%d)", stat.comm, thread->inner_tid)
                           : g_strdup(stat.comm);
    }
}

jvm_thread *jvm_threads_find(jvm_threads *threads, pid_t inner_tid, int64_t now_ns) {
    jvm_thread *thread = g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(inner_tid));
    if (!thread) {
        thread = g_new(jvm_thread, 1);
        *thread = (jvm_thread){inner_tid, .slot = -1, .event = -1, .found_ns = now_ns};
        g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(inner_tid), thread);
        identify(threads, thread, now_ns);
    }
    /* A new thread takes a moment to register and name itself, and any may attach later. */
    int64_t delay_ns = MIN((now_ns - thread->found_ns) / 4, WK_SECOND / 10);
    if (!thread->role && (!thread->address || !thread->name) &&
        now_ns > thread->sought_ns + delay_ns)
        identify(threads, thread, now_ns);
    return thread;
}

static void take_names(jvm_threads *threads, const jvm_shared_stacks *shared) {
    uint32_t sequence = JVM_LOAD(shared->names_sequence), count = JVM_LOAD(shared->name_count);
    if (sequence % 2 || sequence == threads->names_sequence)
        return;
    count = MIN(count, JVM_NAMES);
    g_autofree jvm_thread_name *rows = g_memdup2(shared->names, count * sizeof *rows);
    if (JVM_LOAD(shared->names_sequence) != sequence)
        return;
    threads->names_sequence = sequence;
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < count; i++)
        g_hash_table_insert(names, (void *)rows[i].thread, rows[i].name);
    GHashTableIter each;
    g_hash_table_iter_init(&each, threads->by_tid);
    for (jvm_thread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);) {
        const char *name = g_hash_table_lookup(names, (void *)thread->address);
        /* A thread that is newer than the list may have the address of one that has ended. */
        if (!name || !thread->address || thread->found_ns > threads->asked_ns)
            continue;
        g_free(thread->name);
        thread->name = g_strndup(name, JVM_NAME_BYTES);
    }
}

void jvm_threads_update_names(jvm_threads *threads, const jvm_link *link, bool is_urgent,
                              int64_t now_ns) {
    take_names(threads, &link->shared->stacks);
    if (now_ns - threads->asked_ns < (is_urgent ? URGENT_NAMES_PERIOD_NS : NAMES_PERIOD_NS) *
                                         (1 + g_hash_table_size(threads->by_tid) / 50))
        return;
    threads->asked_ns = now_ns;
    __atomic_fetch_add(&link->shared->stacks.names_asked, 1, __ATOMIC_RELEASE);
    jvm_link_ring(link);
}

bool jvm_thread_read(const jvm_vm *vm, jvm_thread *thread, jvm_moment *moment, GByteArray *stack,
                     bool *wants_monitor) {
    uint8_t copy[THREAD_BYTES];
    size_t size = MAX(MAX(vm->at.thread_anchor, vm->at.thread_state), vm->at.thread_monitor);
    size = MIN(MAX(size, MAX(vm->at.thread_os, vm->at.thread_stack_base)) + sizeof(jvm_anchor),
               sizeof copy);
#define FIELD(name, extra, bytes) jvm_field(copy, size, vm->at.name + (extra), bytes)
    if (!wk_memory_read(vm->pid, thread->address, copy, size))
        size = 0;
    *moment = (jvm_moment){.anchor = {FIELD(thread_anchor, 0, 8), FIELD(thread_anchor, 8, 8),
                                      FIELD(thread_anchor, 16, 8)},
                           .base = FIELD(thread_stack_base, 0, 8),
                           .state = FIELD(thread_state, 0, 4)};
    *wants_monitor = FIELD(thread_monitor, 0, 8) != 0;
    uint64_t os_thread = FIELD(thread_os, 0, 8);
#undef FIELD
    if (moment->anchor.sp) {
        moment->start = moment->anchor.sp - 16;
        moment->size = MIN(moment->base - moment->start, MOST_STACK_BYTES);
    }
    g_byte_array_set_size(stack, moment->size + 1);
    jvm_anchor after = {0};
    pid_t tid = 0;
    wk_memory_range ranges[] = {
        {os_thread + vm->at.os_tid, &tid, .size = sizeof tid},
        {moment->start, stack->data, .size = moment->size},
        {thread->address + vm->at.thread_anchor, &after, .size = sizeof after}};
    wk_memory_read_ranges(vm->pid, ranges, moment->size ? G_N_ELEMENTS(ranges) : 1);
    if (tid != thread->inner_tid) /* it has left the JVM */
        thread->address = 0;
    return thread->address &&
           (!moment->size || (ranges[1].copied && after.sp == moment->anchor.sp));
}

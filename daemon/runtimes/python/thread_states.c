#include "thread_states.h"

#include <unistd.h>

#include "wick/clock.h"
#include "wick/procfs.h"

enum {
    LARGEST_STATE = 512,
    MOST_STATES = 1 << 16,
    MOST_INTERPRETERS = 1024,
    MOST_NESTED_STATES = 16,
    VISIT_SHARE = 50, /* looking through other interpreters gets one part in so many of the time */
    NEAR_ON_STACK = 1 << 20,
};

#define FULL_SCAN_PERIOD_NS WK_SECOND

/* Where C libraries keep the kernel's id in their thread structure: glibc, musl from 1.2.2, and
 * older musl. A value counts only if the process has such a thread. */
static const uint64_t PTHREAD_TID_OFFSETS[] = {720, 48, 56};

typedef struct {
    uint64_t address, serial;
} state_name;

struct py_threads {
    const py_interpreter *python;
    size_t state_size;
    GHashTable *by_tid, *by_state;
    /* States with no frame. Until it has one, a state may still carry its creator's thread id. */
    GArray *frameless;
    GArray *ranges;
    GByteArray *copies;
    GArray *other_gils; /* uint64_t */
    int64_t visit_due_ns;
    state_name newest;
    int64_t full_scan_ns;
    int reads_left; /* in this refresh, however the lists are linked */
};

static void free_thread(void *data) {
    for (py_thread *thread = data, *next; thread; thread = next) {
        next = thread->next;
        wk_snapshot_free(thread->trail.snapshot);
        g_array_unref(thread->trail.last_path);
        g_array_unref(thread->interned);
        g_free(thread);
    }
}

py_threads *py_threads_new(const py_interpreter *python) {
    const py_layout *layout = &python->layout;
    py_threads *threads = g_new0(py_threads, 1);
    threads->python = python;
    int32_t last_member = MAX(MAX(layout->thread_serial, layout->thread_pthread),
                              MAX(layout->thread_stack_limit, layout->thread_tid));
    threads->state_size = last_member + sizeof(uint64_t);
    threads->by_tid = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    threads->by_state = g_hash_table_new(g_int64_hash, g_int64_equal);
    threads->frameless = g_array_new(false, false, sizeof(state_name));
    threads->ranges = g_array_new(false, false, sizeof(wk_memory_range));
    threads->other_gils = g_array_new(false, false, sizeof(uint64_t));
    threads->copies = g_byte_array_new();
    return threads;
}

void py_threads_free(py_threads *threads) {
    g_hash_table_unref(threads->by_state);
    g_hash_table_unref(threads->by_tid);
    g_array_unref(threads->frameless);
    g_array_unref(threads->ranges);
    g_array_unref(threads->other_gils);
    g_byte_array_unref(threads->copies);
    g_free(threads);
}

py_thread *py_threads_find(const py_threads *threads, pid_t tid) {
    return g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
}

py_thread *py_threads_find_by_state(const py_threads *threads, uint64_t state) {
    return g_hash_table_lookup(threads->by_state, &state);
}

static void unbind(py_threads *threads, py_thread *thread) {
    if (!thread->state)
        return;
    if (thread->interpreter == threads->python->main)
        g_array_append_val(threads->frameless, ((state_name){thread->state, thread->serial}));
    g_hash_table_remove(threads->by_state, &thread->state);
    g_array_set_size(thread->trail.last_path, 0);
    thread->state = 0;
}

void py_threads_forget(py_threads *threads, pid_t tid) {
    for (py_thread *thread = py_threads_find(threads, tid); thread; thread = thread->next)
        if (thread->state)
            g_hash_table_remove(threads->by_state, &thread->state);
    g_hash_table_remove(threads->by_tid, GINT_TO_POINTER(tid));
}

static bool has_thread(const py_threads *threads, uint64_t tid) {
    pid_t pid = threads->python->pid;
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d", pid, (int)tid);
    if (tid == 0 || tid > INT32_MAX)
        return false;
    if (access(path, F_OK) == 0)
        return true;
    /* The ids of another pid namespace are not listed here, and are taken on trust. */
    return wk_procfs_status_number(pid, "NSpid") != pid;
}

GList *py_threads_list(const py_threads *threads) {
    return g_hash_table_get_values(threads->by_state);
}

/* Before 3.13 any thread may borrow a sub-interpreter's first state, which keeps its creator's id.
 * The borrower is the one whose machine stack it is on. */
static pid_t find_borrower(const py_threads *threads, uint64_t c_stack) {
    g_autoptr(GList) all = py_threads_list(threads);
    uint64_t least = NEAR_ON_STACK;
    pid_t tid = 0;
    for (const GList *each = all; each; each = each->next) {
        const py_thread *thread = each->data;
        if (thread->interpreter == threads->python->main && thread->c_stack - c_stack < least) {
            least = thread->c_stack - c_stack;
            tid = thread->tid;
        }
    }
    return tid;
}

static uint64_t c_stack_of(const py_layout *layout, const uint8_t *copy) {
    return layout->thread_c_stack == PY_ABSENT ? 0 : py_word(copy, layout->thread_c_stack);
}

static pid_t find_tid(const py_threads *threads, const uint8_t *copy) {
    const py_interpreter *python = threads->python;
    const py_layout *layout = &python->layout;
    if (py_word(copy, layout->thread_interpreter) != python->main && c_stack_of(layout, copy)) {
        pid_t borrower = find_borrower(threads, c_stack_of(layout, copy));
        if (borrower)
            return borrower;
    }
    if (layout->thread_tid != PY_ABSENT && has_thread(threads, py_word(copy, layout->thread_tid)))
        return (pid_t)py_word(copy, layout->thread_tid);
    /* Early 3.11 also leaves the parent's id in a forked child's state. */
    for (size_t i = 0; i < G_N_ELEMENTS(PTHREAD_TID_OFFSETS); i++) {
        uint64_t address = py_word(copy, layout->thread_pthread) + PTHREAD_TID_OFFSETS[i];
        uint32_t tid = (uint32_t)py_read_word(python, address);
        if (has_thread(threads, tid))
            return (pid_t)tid;
    }
    return 0;
}

/* Without a frame, 3.11 and 3.12 point at a C frame inside the state, and 3.15 at a marker there.
 */
static bool has_frame(const py_layout *layout, uint64_t address, const uint8_t *copy) {
    enum {
        LARGEST_WHOLE_STATE = 2048
    };
    bool has_cframe = layout->thread_cframe != PY_ABSENT;
    uint64_t target = py_word(copy, has_cframe ? layout->thread_cframe : layout->thread_frame);
    return target && (layout->minor < 11 || target - address >= LARGEST_WHOLE_STATE ||
                      (!has_cframe && layout->minor < 15));
}

static py_thread *new_thread(const py_threads *threads, pid_t tid) {
    py_thread *thread = g_new0(py_thread, 1);
    thread->tid = tid;
    thread->trail.snapshot = wk_snapshot_new(threads->python->pid);
    thread->trail.last_path = g_array_new(false, false, sizeof(py_footprint));
    thread->interned = g_array_new(false, true, sizeof(py_interned_frame));
    return thread;
}

/* The first of a thread's entries is kept for the main interpreter. NULL if there is no room. */
static py_thread *find_room(py_threads *threads, pid_t tid, uint64_t interpreter) {
    py_thread *thread = py_threads_find(threads, tid);
    if (!thread) {
        thread = new_thread(threads, tid);
        g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(tid), thread);
    }
    if (interpreter == threads->python->main)
        return thread->state ? NULL : thread;
    for (int count = 0; count < MOST_NESTED_STATES; count++) {
        if (!thread->next)
            thread->next = new_thread(threads, tid);
        thread = thread->next;
        if (!thread->state)
            return thread;
    }
    return NULL;
}

/* Returns false if the state cannot be given to a thread yet. */
static bool bind(py_threads *threads, uint64_t address, const uint8_t *copy) {
    const py_layout *layout = &threads->python->layout;
    uint64_t serial = py_word(copy, layout->thread_serial);
    py_thread *thread = py_threads_find_by_state(threads, address);
    uint64_t interpreter = py_word(copy, layout->thread_interpreter);
    if (thread && thread->serial == serial && thread->interpreter == interpreter)
        return true;
    if (thread)
        unbind(threads, thread);
    pid_t tid = has_frame(layout, address, copy) ? find_tid(threads, copy) : 0;
    thread = tid ? find_room(threads, tid, interpreter) : NULL;
    if (!thread)
        return false;
    thread->interpreter = interpreter;
    thread->c_stack = c_stack_of(layout, copy);
    thread->state = address;
    thread->serial = serial;
    thread->pthread = py_word(copy, layout->thread_pthread);
    g_hash_table_insert(threads->by_state, &thread->state, thread);
    return true;
}

/* The list has the newest state first. Returns false if it changed under the scan. */
static bool scan_interpreter(py_threads *threads, uint64_t interpreter, uint64_t down_to_serial,
                             state_name *newest) {
    const py_interpreter *python = threads->python;
    const py_layout *layout = &python->layout;
    uint64_t address = py_read_word(python, interpreter + layout->interpreter_threads);
    for (uint64_t last_serial = UINT64_MAX; address && threads->reads_left-- > 0;) {
        uint8_t copy[LARGEST_STATE];
        if (!wk_memory_read(python->pid, address, copy, threads->state_size) ||
            py_word(copy, layout->thread_interpreter) != interpreter)
            return false;
        state_name name = {address, py_word(copy, layout->thread_serial)};
        if (name.serial >= last_serial)
            return false;
        if (last_serial == UINT64_MAX)
            *newest = name;
        last_serial = name.serial;
        if (name.serial <= down_to_serial)
            break;
        if (!bind(threads, address, copy) && interpreter == python->main &&
            threads->frameless->len < MOST_STATES)
            g_array_append_val(threads->frameless, name);
        address = py_word(copy, layout->thread_next);
    }
    return true;
}

static void scan_all(py_threads *threads, int64_t now_ns) {
    const py_interpreter *python = threads->python;
    g_array_set_size(threads->frameless, 0);
    bool whole = scan_interpreter(threads, python->main, 0, &threads->newest);
    threads->full_scan_ns = whole ? now_ns + FULL_SCAN_PERIOD_NS : 0;
}

void py_threads_visit_interpreters(py_threads *threads, uint64_t newest, int64_t now_ns,
                                   bool urgent) {
    const py_interpreter *python = threads->python;
    const py_layout *layout = &python->layout;
    if (newest != python->main && !urgent && now_ns < threads->visit_due_ns)
        return;
    g_array_set_size(threads->other_gils, 0);
    if (newest == python->main)
        return;
    int64_t cpu_before_ns = wk_thread_cpu_ns();
    threads->reads_left = MOST_STATES;
    uint64_t other = newest;
    for (int count = 0; other && other != python->main && count < MOST_INTERPRETERS; count++) {
        state_name ignored;
        scan_interpreter(threads, other, 0, &ignored);
        if (layout->interpreter_gil != PY_ABSENT) {
            uint64_t gil = py_read_word(python, other + layout->interpreter_gil);
            g_array_append_val(threads->other_gils, gil);
        }
        other = py_read_word(python, other + layout->interpreter_next);
    }
    threads->visit_due_ns = now_ns + VISIT_SHARE * (wk_thread_cpu_ns() - cpu_before_ns);
}

/* The GIL's mutexes and condition variables are all inside its structure. */
bool py_threads_is_gil(const py_threads *threads, uint64_t address) {
    uint64_t size = (uint64_t)threads->python->layout.gil_size;
    for (guint i = 0; i < threads->other_gils->len; i++)
        if (address - g_array_index(threads->other_gils, uint64_t, i) < size)
            return true;
    return address - threads->python->gil < size;
}

static void retry_frameless(py_threads *threads) {
    GArray *frameless = threads->frameless, *ranges = threads->ranges;
    g_byte_array_set_size(threads->copies, frameless->len * threads->state_size);
    g_array_set_size(ranges, frameless->len);
    wk_memory_range *range = (wk_memory_range *)ranges->data;
    for (guint i = 0; i < ranges->len; i++)
        range[i] = (wk_memory_range){g_array_index(frameless, state_name, i).address,
                                     threads->copies->data + i * threads->state_size,
                                     threads->state_size, false};
    wk_memory_read_ranges(threads->python->pid, range, ranges->len);
    for (guint i = ranges->len; i-- > 0;) {
        state_name name = g_array_index(frameless, state_name, i);
        if (!range[i].copied ||
            py_word(range[i].buffer, threads->python->layout.thread_serial) != name.serial ||
            bind(threads, name.address, range[i].buffer))
            g_array_remove_index(frameless, i);
    }
}

void py_threads_refresh(py_threads *threads, int64_t now_ns) {
    threads->reads_left = MOST_STATES;
    if (now_ns >= threads->full_scan_ns) {
        scan_all(threads, now_ns);
        return;
    }
    retry_frameless(threads);
    state_name newest = threads->newest;
    if (!scan_interpreter(threads, threads->python->main, threads->newest.serial, &newest))
        threads->full_scan_ns = 0;
    else if (newest.serial > threads->newest.serial)
        threads->newest = newest;
}

bool py_threads_read_start(py_threads *threads, py_thread *thread, py_walk_start *start) {
    const py_layout *layout = &threads->python->layout;
    wk_snapshot *snapshot = thread->trail.snapshot;
    const uint8_t *copy = wk_snapshot_get(snapshot, thread->state, threads->state_size);
    if (!copy || py_word(copy, layout->thread_serial) != thread->serial ||
        py_word(copy, layout->thread_pthread) != thread->pthread ||
        !has_frame(layout, thread->state, copy)) {
        unbind(threads, thread);
        return false;
    }
    uint64_t c_stack = c_stack_of(layout, copy);
    if (thread->interpreter != threads->python->main && c_stack &&
        c_stack - thread->c_stack + NEAR_ON_STACK > 2 * (uint64_t)NEAR_ON_STACK) {
        unbind(threads, thread); /* another thread has borrowed it */
        return false;
    }
    thread->c_stack = c_stack;
    if (layout->thread_stack_top != PY_ABSENT) {
        start->stack_top = py_word(copy, layout->thread_stack_top);
        start->stack_limit = py_word(copy, layout->thread_stack_limit);
    }
    uint64_t pointer = 0;
    if (layout->thread_cframe == PY_ABSENT) {
        start->current_frame = py_word(copy, layout->thread_frame);
    } else {
        pointer = py_word(copy, layout->thread_cframe) + layout->cframe_frame;
        copy = wk_snapshot_get(snapshot, pointer, sizeof(uint64_t));
        start->current_frame = copy ? py_word(copy, 0) : 0;
    }
    wk_snapshot_lead_with(snapshot, (uint64_t[]){thread->state, pointer, start->stack_top - 1});
    return true;
}

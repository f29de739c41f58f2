#include "wick/perf_stream.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "perf_event.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/diagnosis.h"

enum {
    STACK_COPY = 32 << 10,
    LARGEST_SAMPLE = STACK_COPY + 512,
    LARGEST_RECORD = 64 << 10,
    SMALLEST_RING = 128 << 10,
    FREE_RING = 512 << 10, /* what kernel.perf_event_mlock_kb grants for each core by default */
    LARGEST_RING = 2 << 20,
    WORD = 8,
    TRAILER_WORDS = 3, /* pid and tid, time, event: a sample starts with them, the others end so */
};

typedef struct {
    int core, event;
    struct perf_event_mmap_page *page;
    size_t mapped;
    uint64_t head, tail;
    int64_t next_ns; /* the time of the record at `tail` */
} ring;

struct wk_perf_stream {
    GArray *rings;
    GPtrArray *unread; /* the rings that this pass has yet to finish */
    int poller;
    int cores;
    bool sees_kernel;
    bool filled_in_last_pass;
    int64_t until_ns;
    uint64_t whole[LARGEST_RECORD / WORD]; /* for a record that wraps around its ring's end */
};

static void close_ring(void *data) {
    ring *each = data;
    munmap(each->page, each->mapped);
    wk_close(&each->event);
}

/* Half of the limit is left for the switch records of threads. */
static size_t affordable_ring_size(int cores) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t size = LARGEST_RING;
    while (size > FREE_RING + limit.rlim_cur / 2 / cores)
        size /= 2;
    return size;
}

/* A ring belongs to an idle event on Wick itself, so that it outlasts any target. */
static bool open_ring(wk_perf_stream *stream, int core, size_t size, GError **error) {
    struct perf_event_attr attributes = wk_perf_attributes(PERF_COUNT_SW_DUMMY);
    ring fresh = {.core = core, .event = wk_perf_open(&attributes, getpid(), core)};
    if (fresh.event < 0)
        return errno == ENODEV || wk_fail_perf(error, errno); /* the core is offline */
    fresh.mapped = size + (size_t)sysconf(_SC_PAGESIZE);
    fresh.page = mmap(NULL, fresh.mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fresh.event, 0);
    if (fresh.page == MAP_FAILED) {
        wk_close(&fresh.event);
        return wk_fail(error, WK_ERROR_NOT_READY,
                       "perf events need more locked memory; raise the limit with `ulimit -l`");
    }
    g_array_append_val(stream->rings, fresh);
    return epoll_ctl(stream->poller, EPOLL_CTL_ADD, fresh.event,
                     &(struct epoll_event){.events = EPOLLIN}) == 0 ||
           wk_fail_errno(error, errno, "cannot wait for perf events");
}

static bool open_rings(wk_perf_stream *stream, size_t size, GError **error) {
    g_array_set_size(stream->rings, 0);
    for (int core = 0; core < stream->cores; core++)
        if (!open_ring(stream, core, size, error))
            return false;
    return true;
}

static bool may_sample_kernel(void) {
    struct perf_event_attr attributes = wk_perf_attributes(PERF_COUNT_SW_TASK_CLOCK);
    attributes.exclude_kernel = 0;
    wk_autoclose int event = wk_perf_open(&attributes, 0, -1);
    return event >= 0;
}

wk_perf_stream *wk_perf_stream_new(GError **error) {
    g_autoptr(wk_perf_stream) stream = g_new0(wk_perf_stream, 1);
    stream->rings = g_array_new(false, false, sizeof(ring));
    g_array_set_clear_func(stream->rings, close_ring);
    stream->unread = g_ptr_array_new();
    stream->poller = epoll_create1(EPOLL_CLOEXEC);
    stream->cores = (int)sysconf(_SC_NPROCESSORS_CONF);
    stream->sees_kernel = may_sample_kernel();
    for (size_t size = affordable_ring_size(stream->cores);; size /= 2) {
        g_autoptr(GError) failure = NULL;
        if (open_rings(stream, size, &failure))
            return g_steal_pointer(&stream);
        if (failure->code != WK_ERROR_NOT_READY || size == SMALLEST_RING) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
}

void wk_perf_stream_free(wk_perf_stream *stream) {
    g_array_unref(stream->rings);
    g_ptr_array_unref(stream->unread);
    wk_close(&stream->poller);
    g_free(stream);
}

int wk_perf_stream_descriptor(const wk_perf_stream *stream) {
    return stream->poller;
}

bool wk_perf_stream_sees_kernel(const wk_perf_stream *stream) {
    return stream->sees_kernel;
}

int wk_perf_stream_cores(const wk_perf_stream *stream) {
    return stream->cores;
}

bool wk_probe_native_sampling(bool *sees_kernel, GError **error) {
    g_autoptr(wk_perf_stream) stream = wk_perf_stream_new(error);
    *sees_kernel = stream && stream->sees_kernel;
    return stream != NULL;
}

static struct perf_event_attr clock_attributes(const wk_perf_stream *stream,
                                               const wk_perf_options *options) {
    struct perf_event_attr attributes = wk_perf_attributes(PERF_COUNT_SW_TASK_CLOCK);
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                             PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = wk_perf_register_mask();
    attributes.sample_stack_user = STACK_COPY;
    attributes.exclude_kernel = !stream->sees_kernel;
    attributes.inherit = attributes.task = attributes.comm = attributes.comm_exec = 1;
    attributes.mmap = attributes.mmap2 = 1;
    attributes.inherit_thread = options->no_children;
    attributes.context_switch = options->switches;
    attributes.wakeup_events = options->wakes;
    return attributes;
}

bool wk_perf_stream_cover(wk_perf_stream *stream, pid_t tid, const wk_perf_options *options,
                          GArray *descriptors, GError **error) {
    struct perf_event_attr attributes = clock_attributes(stream, options);
    for (guint i = 0; i < stream->rings->len; i++) {
        const ring *each = &g_array_index(stream->rings, ring, i);
        /* The period of an inherited event cannot be changed. So each gets an odd one of its own,
         * which drifts through any round period of the work within 30 samples. */
        attributes.sample_period =
            (uint64_t)((double)options->period_ns * g_random_double_range(1.035, 1.095));
        int event = wk_perf_open(&attributes, tid, each->core);
        if (event < 0 && errno == EINVAL && attributes.inherit_thread) {
            attributes.inherit_thread = 0;
            event = wk_perf_open(&attributes, tid, each->core);
        }
        if (event < 0)
            return wk_fail_perf(error, errno);
        g_array_append_val(descriptors, event);
        if (ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, each->event) != 0)
            return wk_fail_perf(error, errno);
    }
    return true;
}

/* Records are whole words, and wrap around a ring's end only between words. */
static const uint64_t *word_at(const ring *each, uint64_t position) {
    const char *data = (const char *)each->page + each->page->data_offset;
    return (const uint64_t *)(data + (position & (each->page->data_size - 1)));
}

static struct perf_event_header next_header(const ring *each) {
    struct perf_event_header header;
    memcpy(&header, word_at(each, each->tail), sizeof header);
    return header;
}

static size_t trailer_index(struct perf_event_header header) {
    return header.type == PERF_RECORD_SAMPLE ? 1 : header.size / WORD - TRAILER_WORDS;
}

/* Returns false if this pass is through with the ring. */
static bool look_ahead(const wk_perf_stream *stream, ring *each) {
    if (each->tail < each->head) {
        uint64_t time = *word_at(each, each->tail + (trailer_index(next_header(each)) + 1) * WORD);
        each->next_ns = (int64_t)time - wk_origin_monotonic_ns();
    }
    return each->tail < each->head && each->next_ns <= stream->until_ns;
}

static bool lacks_room(const ring *each, uint64_t head, uint64_t tail) {
    return head - tail + LARGEST_SAMPLE > each->page->data_size;
}

bool wk_perf_stream_begin(wk_perf_stream *stream, int64_t until_ns) {
    bool complete = !stream->filled_in_last_pass;
    stream->filled_in_last_pass = false;
    stream->until_ns = until_ns;
    g_ptr_array_set_size(stream->unread, 0);
    for (guint i = 0; i < stream->rings->len; i++) {
        ring *each = &g_array_index(stream->rings, ring, i);
        each->head = __atomic_load_n(&each->page->data_head, __ATOMIC_ACQUIRE);
        complete &= !lacks_room(each, each->head, each->tail);
        if (look_ahead(stream, each))
            g_ptr_array_add(stream->unread, each);
    }
    return complete;
}

static const uint64_t *whole_record(wk_perf_stream *stream, const ring *each, size_t size) {
    size_t to_end = each->page->data_size - (each->tail & (each->page->data_size - 1));
    if (size <= to_end)
        return word_at(each, each->tail);
    memcpy(stream->whole, word_at(each, each->tail), to_end);
    memcpy((char *)stream->whole + to_end, word_at(each, 0), size - to_end);
    return stream->whole;
}

static wk_perf_sample parse_sample(const uint64_t *words, struct perf_event_header header) {
    wk_perf_sample sample = {
        .event = words[3],
        .period_ns = (int64_t)words[4],
        .in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
        .registers = words[5] == PERF_SAMPLE_REGS_ABI_64 ? words + 6 : NULL,
    };
    /* The room for the stack, the stack, and then how much of the room it filled. */
    const uint64_t *stack =
        words + 6 + (words[5] ? __builtin_popcountll(wk_perf_register_mask()) : 0);
    sample.stack = stack + 1;
    sample.stack_size = stack[0] ? stack[1 + stack[0] / WORD] : 0;
    return sample;
}

/* After the header: pid and tid, address, length, offset, device, inode and its generation,
 * protection and flags, path. */
static wk_mapping parse_mapping(const uint64_t *words) {
    static const char deleted[] = " (deleted)";
    wk_mapping mapping = {.start = words[2],
                          .end = words[2] + words[3],
                          .offset = words[4],
                          .inode = words[6],
                          .executable = true,
                          .path = (char *)(words + 9)};
    mapping.deleted = g_str_has_suffix(mapping.path, deleted);
    if (mapping.deleted)
        mapping.path[strlen(mapping.path) - strlen(deleted)] = '\0';
    return mapping;
}

/* Returns false for a record of no interest. */
static bool parse(const uint64_t *words, struct perf_event_header header, wk_perf_record *record) {
    pid_t ids[4];
    memcpy(ids, words + trailer_index(header), WORD);
    record->pid = ids[0];
    record->tid = ids[1];
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        record->kind = WK_PERF_SAMPLE;
        record->sample = parse_sample(words, header);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        memcpy(ids, words + 1, sizeof ids);
        record->kind = header.type == PERF_RECORD_FORK ? WK_PERF_BIRTH : WK_PERF_EXIT;
        record->pid = ids[0];
        record->parent = ids[1];
        record->tid = ids[2];
        return true;
    case PERF_RECORD_COMM:
        record->kind = WK_PERF_EXEC;
        record->name = (const char *)(words + 2);
        return header.misc & PERF_RECORD_MISC_COMM_EXEC;
    case PERF_RECORD_MMAP2:
        record->kind = WK_PERF_MAPPING;
        record->mapping = parse_mapping(words);
        return true;
    case PERF_RECORD_SWITCH:
        record->kind =
            header.misc & PERF_RECORD_MISC_SWITCH_OUT ? WK_PERF_SWITCH_OUT : WK_PERF_SWITCH_IN;
        return true;
    default:
        return false;
    }
}

bool wk_perf_stream_next(wk_perf_stream *stream, wk_perf_record *record) {
    while (stream->unread->len) {
        ring *each = stream->unread->pdata[0];
        for (guint i = 1; i < stream->unread->len; i++)
            if (((ring *)stream->unread->pdata[i])->next_ns < each->next_ns)
                each = stream->unread->pdata[i];
        struct perf_event_header header = next_header(each);
        const uint64_t *words = whole_record(stream, each, header.size);
        if (header.type == PERF_RECORD_MMAP2 && words != stream->whole)
            words = memcpy(stream->whole, words, header.size); /* its path gets edited */
        bool wanted = parse(words, header, record);
        record->time_ns = each->next_ns;
        if (wanted && record->kind == WK_PERF_SAMPLE)
            record->sample.core = each->core;
        each->tail += header.size;
        if (!look_ahead(stream, each))
            g_ptr_array_remove_fast(stream->unread, each);
        if (wanted)
            return true;
    }
    for (guint i = 0; i < stream->rings->len; i++) {
        ring *each = &g_array_index(stream->rings, ring, i);
        uint64_t old_tail = each->page->data_tail;
        if (old_tail == each->tail)
            continue;
        __atomic_store_n(&each->page->data_tail, each->tail, __ATOMIC_RELEASE);
        /* If Wick was held up in this pass, the room that it has just made would hide the loss. */
        uint64_t head = __atomic_load_n(&each->page->data_head, __ATOMIC_ACQUIRE);
        stream->filled_in_last_pass |=
            lacks_room(each, head, old_tail) && !lacks_room(each, each->head, old_tail);
    }
    return false;
}

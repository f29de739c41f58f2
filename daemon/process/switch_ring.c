#include "switch_ring.h"

#include <errno.h>
#include <sys/mman.h>

#include "perf_event.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/diagnosis.h"

enum {
    LARGEST_RECORD = 64
};

/* A header page and one of data: rings count against the locked-memory limit. */
static size_t mapping_size(void) {
    return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

bool wk_switch_ring_open(wk_switch_ring *ring, pid_t tid) {
    struct perf_event_attr attributes = wk_perf_attributes(PERF_COUNT_SW_DUMMY);
    attributes.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attributes.context_switch = attributes.task = attributes.comm = attributes.comm_exec = 1;
    /* The mapping keeps the event alive, so it costs no descriptor. */
    wk_autoclose int event = wk_perf_open(&attributes, tid, -1);
    if (event < 0)
        return false;
    void *page = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (page == MAP_FAILED)
        return false;
    *ring = (wk_switch_ring){.page = page};
    return true;
}

void wk_switch_ring_close(wk_switch_ring *ring) {
    if (ring->page)
        munmap(ring->page, mapping_size());
    ring->page = NULL;
}

bool wk_switch_ring_overflowed(const wk_switch_ring *ring) {
    return wk_switch_ring_unread(ring) + LARGEST_RECORD > ring->page->data_size;
}

/* Records are whole words, and wrap around the ring's end only between words. */
static uint64_t word_at(const wk_switch_ring *ring, uint64_t position) {
    const char *data = (const char *)ring->page + ring->page->data_offset;
    return *(const uint64_t *)(data + (position & (ring->page->data_size - 1)));
}

static wk_switch_kind kind_of(struct perf_event_header header) {
    switch (header.type) {
    case PERF_RECORD_SWITCH:
        if (!(header.misc & PERF_RECORD_MISC_SWITCH_OUT))
            return WK_SWITCH_IN;
        return header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? WK_SWITCH_PREEMPTED
                                                                 : WK_SWITCH_BLOCKED;
    case PERF_RECORD_FORK:
        return WK_SWITCH_CLONED;
    case PERF_RECORD_EXIT:
        return WK_SWITCH_EXITED;
    case PERF_RECORD_COMM:
        return header.misc & PERF_RECORD_MISC_COMM_EXEC ? WK_SWITCH_EXECUTED : WK_SWITCH_OTHER;
    default:
        return WK_SWITCH_OTHER;
    }
}

bool wk_switch_ring_next(wk_switch_ring *ring, wk_switch_record *record) {
    if (!wk_switch_ring_unread(ring))
        return false;
    union {
        uint64_t word;
        struct perf_event_header header;
    } first = {word_at(ring, ring->tail)};
    uint64_t end = ring->tail + first.header.size;
    /* Every record ends with the time and the core. A fork starts with pid, ppid, tid and ptid. */
    *record = (wk_switch_record){
        .kind = kind_of(first.header),
        .time_ns = (int64_t)word_at(ring, end - 16) - wk_origin_monotonic_ns(),
        .cpu = (int)(uint32_t)word_at(ring, end - 8),
        .pid = (pid_t)(uint32_t)word_at(ring, ring->tail + 8),
        .tid = (pid_t)(uint32_t)word_at(ring, ring->tail + 16),
    };
    ring->tail = end;
    __atomic_store_n(&ring->page->data_tail, end, __ATOMIC_RELEASE);
    return true;
}

bool wk_probe_switch_records(pid_t pid, GError **error) {
    wk_switch_ring ring;
    if (wk_switch_ring_open(&ring, pid)) {
        wk_switch_ring_close(&ring);
        return true;
    }
    return wk_fail_perf(error, errno);
}

/* One thread's context-switch records, from a perf event that counts and samples nothing. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    struct perf_event_mmap_page *page; /* NULL when closed */
    uint64_t tail;
} wk_switch_ring;

typedef enum {
    WK_SWITCH_IN,
    WK_SWITCH_PREEMPTED,
    WK_SWITCH_BLOCKED,
    WK_SWITCH_CLONED, /* it started `pid` and `tid` */
    WK_SWITCH_EXECUTED,
    WK_SWITCH_EXITED,
    WK_SWITCH_OTHER,
} wk_switch_kind;

typedef struct {
    wk_switch_kind kind;
    int64_t time_ns;
    int cpu;
    pid_t pid, tid;
} wk_switch_record;

/* Sets errno on failure. */
bool wk_switch_ring_open(wk_switch_ring *ring, pid_t tid);
void wk_switch_ring_close(wk_switch_ring *ring);

static inline uint64_t wk_switch_ring_unread(const wk_switch_ring *ring) {
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->tail;
}

/* True if the ring is so full that the kernel may have dropped a record. */
bool wk_switch_ring_overflowed(const wk_switch_ring *ring);

bool wk_switch_ring_next(wk_switch_ring *ring, wk_switch_record *record);

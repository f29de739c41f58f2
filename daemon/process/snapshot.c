#include "wick/snapshot.h"

#include <string.h>

enum {
    EPOCH_ROUNDS = 32, /* memory leaves the plan after one or two epochs without use */
    MERGE_GAP = 1024,  /* cheaper to copy than another range is to set up, and less than a page */
    SMALL_BLOCK = 1024,
    LARGE_BLOCK = 4096,
    SMALL_BLOCKS_PER_ROUND = 8,
    MOST_BYTES = 32 << 20,
};

/* Empty when `end` is 0. */
typedef struct {
    uint64_t start, end;
} extent;

typedef struct {
    extent whole;
    extent used, used_before; /* in this epoch and in the last */
    uint32_t offset;          /* of its copy in the buffer */
    uint32_t range;           /* its place in the round's read, from 1 */
    bool copied;
} span;

struct wk_snapshot {
    pid_t pid;
    GArray *spans; /* the planned ones by rising address, then those that this round added */
    uint32_t planned;
    uint32_t last_found;
    uint32_t rounds;
    uint64_t leaders[WK_SNAPSHOT_LEADERS];
    GByteArray *buffer;
};

wk_snapshot *wk_snapshot_new(pid_t pid) {
    wk_snapshot *snapshot = g_new0(wk_snapshot, 1);
    snapshot->pid = pid;
    snapshot->spans = g_array_new(false, false, sizeof(span));
    snapshot->buffer = g_byte_array_new();
    return snapshot;
}

void wk_snapshot_free(wk_snapshot *snapshot) {
    g_array_unref(snapshot->spans);
    g_byte_array_unref(snapshot->buffer);
    g_free(snapshot);
}

static extent hull(extent left, extent right) {
    if (!left.end || !right.end)
        return left.end ? left : right;
    return (extent){MIN(left.start, right.start), MAX(left.end, right.end)};
}

static bool covers(extent whole, uint64_t address) {
    return address >= whole.start && address < whole.end;
}

static span *span_at(const wk_snapshot *snapshot, uint32_t index) {
    return &g_array_index(snapshot->spans, span, index);
}

static int compare_spans(const void *left, const void *right) {
    uint64_t first = ((const span *)left)->whole.start, second = ((const span *)right)->whole.start;
    return (first > second) - (first < second);
}

static void replan(wk_snapshot *snapshot, bool new_epoch) {
    for (uint32_t i = 0; i < snapshot->spans->len; i++) {
        span *each = span_at(snapshot, i);
        each->whole = hull(each->used, each->used_before);
        if (new_epoch) {
            each->used_before = each->used;
            each->used = (extent){0};
        }
    }
    g_array_sort(snapshot->spans, compare_spans);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < snapshot->spans->len; i++) {
        span each = *span_at(snapshot, i), *last = kept ? span_at(snapshot, kept - 1) : NULL;
        if (!each.whole.end)
            continue;
        if (last && each.whole.start <= last->whole.end + MERGE_GAP) {
            last->whole = hull(last->whole, each.whole);
            last->used = hull(last->used, each.used);
            last->used_before = hull(last->used_before, each.used_before);
        } else {
            *span_at(snapshot, kept++) = each;
        }
    }
    g_array_set_size(snapshot->spans, kept);
}

static void add_range(const wk_snapshot *snapshot, span *each, GArray *ranges) {
    if (each->range)
        return;
    wk_memory_range range = {each->whole.start, snapshot->buffer->data + each->offset,
                             (uint32_t)(each->whole.end - each->whole.start), false};
    g_array_append_val(ranges, range);
    each->range = ranges->len;
}

void wk_snapshot_plan(wk_snapshot *snapshot, GArray *ranges) {
    bool new_epoch = ++snapshot->rounds % EPOCH_ROUNDS == 0;
    if (new_epoch || snapshot->spans->len > snapshot->planned)
        replan(snapshot, new_epoch);
    uint32_t size = 0;
    for (uint32_t i = 0; i < snapshot->spans->len; i++) {
        span *each = span_at(snapshot, i);
        each->offset = size;
        each->range = 0;
        if (each->whole.end - each->whole.start > MOST_BYTES - size)
            g_array_set_size(snapshot->spans, i);
        else
            size += each->whole.end - each->whole.start;
    }
    g_byte_array_set_size(snapshot->buffer, size);
    snapshot->planned = snapshot->spans->len;
    snapshot->last_found = 0;
    for (size_t leader = 0; leader < WK_SNAPSHOT_LEADERS; leader++) {
        uint64_t address = snapshot->leaders[leader];
        for (uint32_t i = 0; i < snapshot->planned; i++)
            if (covers(span_at(snapshot, i)->whole, address))
                add_range(snapshot, span_at(snapshot, i), ranges);
    }
    for (uint32_t i = 0; i < snapshot->planned; i++)
        add_range(snapshot, span_at(snapshot, i), ranges);
}

void wk_snapshot_forget(wk_snapshot *snapshot) {
    for (uint32_t i = 0; i < snapshot->spans->len; i++) {
        span *each = span_at(snapshot, i);
        bool leads = false;
        for (size_t leader = 0; leader < WK_SNAPSHOT_LEADERS; leader++)
            leads |= covers(each->used, snapshot->leaders[leader]);
        if (!leads)
            each->used = each->used_before = (extent){0};
    }
    snapshot->rounds = EPOCH_ROUNDS - 1;
}

void wk_snapshot_lead_with(wk_snapshot *snapshot, const uint64_t addresses[WK_SNAPSHOT_LEADERS]) {
    memcpy(snapshot->leaders, addresses, sizeof snapshot->leaders);
}

void wk_snapshot_take(wk_snapshot *snapshot, const GArray *ranges) {
    for (uint32_t i = 0; i < snapshot->planned; i++) {
        span *each = span_at(snapshot, i);
        each->copied = g_array_index(ranges, wk_memory_range, each->range - 1).copied;
        if (!each->copied)
            each->used = each->used_before = (extent){0};
    }
}

static bool holds(const span *each, extent wanted) {
    return each->copied && wanted.start >= each->whole.start && wanted.end <= each->whole.end;
}

static span *find(wk_snapshot *snapshot, extent wanted) {
    if (wanted.end <= wanted.start)
        return NULL;
    if (snapshot->planned && holds(span_at(snapshot, snapshot->last_found), wanted))
        return span_at(snapshot, snapshot->last_found);
    uint32_t low = 0, high = snapshot->planned;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (span_at(snapshot, middle)->whole.start <= wanted.start)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && holds(span_at(snapshot, low - 1), wanted))
        return span_at(snapshot, snapshot->last_found = low - 1);
    for (uint32_t i = snapshot->spans->len; i-- > snapshot->planned;)
        if (holds(span_at(snapshot, i), wanted))
            return span_at(snapshot, i);
    return NULL;
}

/* Reads aligned blocks, since the next thing asked for is often near, and no block straddles a
 * page that the wanted bytes do not touch. */
static span *read_now(wk_snapshot *snapshot, extent wanted) {
    bool few = snapshot->spans->len - snapshot->planned < SMALL_BLOCKS_PER_ROUND;
    uint64_t mask = (few ? SMALL_BLOCK : LARGE_BLOCK) - 1;
    span fresh = {.whole = {wanted.start & ~mask, (wanted.end + mask) & ~mask},
                  .offset = snapshot->buffer->len,
                  .copied = true};
    uint64_t size = fresh.whole.end - fresh.whole.start;
    if (wanted.start < LARGE_BLOCK || fresh.whole.end <= wanted.start ||
        size > MOST_BYTES - fresh.offset)
        return NULL;
    g_byte_array_set_size(snapshot->buffer, fresh.offset + size);
    if (!wk_memory_read(snapshot->pid, fresh.whole.start, snapshot->buffer->data + fresh.offset,
                        size)) {
        g_byte_array_set_size(snapshot->buffer, fresh.offset);
        return NULL;
    }
    g_array_append_val(snapshot->spans, fresh);
    return span_at(snapshot, snapshot->spans->len - 1);
}

static const uint8_t *copy_of(const wk_snapshot *snapshot, const span *each, uint64_t address) {
    return each ? snapshot->buffer->data + each->offset + (address - each->whole.start) : NULL;
}

const uint8_t *wk_snapshot_get(wk_snapshot *snapshot, uint64_t address, size_t size) {
    extent wanted = {address, address + size};
    span *each = find(snapshot, wanted);
    if (!each)
        each = read_now(snapshot, wanted);
    if (each)
        each->used = hull(each->used, wanted);
    return copy_of(snapshot, each, address);
}

const uint8_t *wk_snapshot_fetch(wk_snapshot *snapshot, uint64_t address, size_t size) {
    extent wanted = {address, address + size};
    span *each = find(snapshot, wanted);
    return copy_of(snapshot, each ? each : read_now(snapshot, wanted), address);
}

const uint8_t *wk_snapshot_peek(wk_snapshot *snapshot, uint64_t address, size_t size) {
    return copy_of(snapshot, find(snapshot, (extent){address, address + size}), address);
}

bool wk_snapshot_was_planned(wk_snapshot *snapshot, uint64_t address) {
    const span *each = find(snapshot, (extent){address, address + 1});
    return each && each->range;
}

void wk_snapshot_want(wk_snapshot *snapshot, uint64_t address, size_t size) {
    extent wanted = {address, address + size};
    span *each = find(snapshot, wanted);
    if (each)
        each->used = hull(each->used, wanted);
    else if (wanted.end > wanted.start)
        g_array_append_val(snapshot->spans, ((span){.used = wanted}));
}

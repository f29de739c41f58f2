/* libuv's structures are the same in all of version 1, so Wick's own headers describe them. */
#include "handles.h"

#include <signal.h>
#include <uv.h>

#include "wick/memory.h"

enum {
    LARGEST_BSS = 4 << 20,
    CALLBACK_SIZE = 16,
    FIRST_HANDLES = 64, /* hold all that Node makes as it starts */
};

typedef struct {
    const node_process *node;
    uint64_t loop, address;
    uv_handle_t handle;
} cursor;

typedef bool handle_test(const cursor *at);

static bool move_to(cursor *at, uint64_t queue) {
    at->address = queue - offsetof(uv_handle_t, handle_queue);
    return queue && wk_memory_read(at->node->pid, at->address, &at->handle, sizeof at->handle) &&
           (uint64_t)at->handle.loop == at->loop;
}

static uint64_t find_in_loop(cursor at, uint64_t queue, int most_handles, handle_test *matches) {
    for (int i = 0; i < most_handles && move_to(&at, queue); i++) {
        if (matches(&at))
            return at.address;
        memcpy(&queue, &at.handle.handle_queue, sizeof queue);
    }
    return 0;
}

/* The default loop and a pointer to it are both static. */
static uint64_t find_handle(const node_process *node, int most_handles, handle_test *matches) {
    uint64_t start = node->libuv.zeroed_start & ~UINT64_C(7), found = 0;
    size_t size = MIN(node->libuv.zeroed_end - start, LARGEST_BSS);
    g_autofree uint64_t *words = g_malloc(size);
    if (size < sizeof(uv_loop_t) || !wk_memory_read(node->pid, start, words, size))
        return 0;
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; !found && i < size / sizeof *words; i++) {
        uint64_t offset = words[i] - start;
        if (offset > size - sizeof(uv_loop_t) || offset % sizeof *words ||
            !g_hash_table_add(tried, &words[offset / sizeof *words]))
            continue;
        uint64_t queue = words[(offset + offsetof(uv_loop_t, handle_queue)) / sizeof *words];
        found =
            find_in_loop((cursor){.node = node, .loop = words[i]}, queue, most_handles, matches);
    }
    return found;
}

static bool takes_signal(const cursor *at) {
    uv_signal_t handle;
    return at->handle.type == UV_SIGNAL &&
           wk_memory_read(at->node->pid, at->address, &handle, sizeof handle) &&
           handle.signum == SIGUSR1;
}

bool node_program_takes_signal(const node_process *node, int most_handles) {
    return find_handle(node, most_handles, takes_signal) != 0;
}

/* Where a call or jump at `address` leads, directly or through the table of offsets; else 0. */
static uint64_t destination_of(pid_t pid, uint64_t address, const uint8_t *code) {
    bool is_direct = code[0] == 0xe8 || code[0] == 0xe9;
    if (!is_direct && !(code[0] == 0xff && (code[1] == 0x15 || code[1] == 0x25)))
        return 0;
    size_t opcode_size = is_direct ? 1 : 2;
    int32_t distance;
    memcpy(&distance, code + opcode_size, sizeof distance);
    uint64_t place = address + opcode_size + sizeof distance + (uint64_t)(int64_t)distance;
    return is_direct || wk_memory_read(pid, place, &place, sizeof place) ? place : 0;
}

/* The callback has no symbol, but all that it does is to call a function that has. */
static bool opens_inspector(const cursor *at) {
    pid_t pid = at->node->pid;
    uv_async_t handle;
    if (at->handle.type != UV_ASYNC || !wk_memory_read(pid, at->address, &handle, sizeof handle))
        return false;
    uint64_t callback = (uint64_t)handle.async_cb;
    uint64_t opener =
        wk_image_export(&at->node->image, "_ZN4node9inspector5Agent13StartIoThreadEv");
    uint8_t code[2 * CALLBACK_SIZE];
    if (!opener || !wk_memory_read(pid, callback, code, sizeof code))
        return false;
    for (size_t i = 0; i < CALLBACK_SIZE; i++)
        if (destination_of(pid, callback + i, code + i) == opener)
            return true;
    return false;
}

/* Node leaves no such handle without a callback. */
static bool was_silenced(const cursor *at) {
    uv_async_t handle;
    return at->handle.type == UV_ASYNC &&
           wk_memory_read(at->node->pid, at->address, &handle, sizeof handle) && !handle.async_cb;
}

uint64_t node_find_opening_callback(const node_process *node) {
    uint64_t handle = find_handle(node, FIRST_HANDLES, opens_inspector);
    handle = handle ? handle : find_handle(node, FIRST_HANDLES, was_silenced);
    return handle ? handle + offsetof(uv_async_t, async_cb) : 0;
}

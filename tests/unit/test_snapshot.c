#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "wick/snapshot.h"

enum {
    PAGE = 4096,
    PAGES = 8
};

typedef struct {
    uint8_t *memory;
    uint64_t address;
    wk_snapshot *snapshot;
} fixture;

static fixture set_up(void) {
    uint8_t *memory = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (fixture){memory, (uintptr_t)memory, wk_snapshot_new(getpid())};
}

static void tear_down(fixture *test) {
    wk_snapshot_free(test->snapshot);
    munmap(test->memory, (size_t)PAGES * PAGE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fixture, tear_down)

/* Returns how many ranges the round's read had. */
static guint begin_round(const fixture *test) {
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(wk_memory_range));
    wk_snapshot_plan(test->snapshot, ranges);
    CU_ASSERT(wk_memory_read_ranges(getpid(), (wk_memory_range *)ranges->data, ranges->len));
    wk_snapshot_take(test->snapshot, ranges);
    return ranges->len;
}

static int byte_at(const fixture *test, int offset) {
    const uint8_t *copy = wk_snapshot_get(test->snapshot, test->address + offset, 1);
    return copy ? *copy : -1;
}

static void what_was_used_is_copied_when_the_next_round_begins(void) {
    g_auto(fixture) test = set_up();
    CHECK_INT(begin_round(&test), 0);
    const int offsets[] = {10, 1030, 5 * PAGE};
    for (int i = 0; i < 3; i++)
        CHECK_INT(byte_at(&test, offsets[i]), 0);
    test.memory[10] = test.memory[1030] = test.memory[offsets[2]] = 1;
    CHECK_INT(begin_round(&test), 2);
    test.memory[10] = test.memory[1030] = test.memory[offsets[2]] = 2;
    for (int i = 0; i < 3; i++)
        CHECK_INT(byte_at(&test, offsets[i]), 1);
}

static void unused_memory_leaves_the_plan(void) {
    g_auto(fixture) test = set_up();
    begin_round(&test);
    wk_snapshot_want(test.snapshot, test.address + PAGE, 8);
    CU_ASSERT_PTR_NULL(wk_snapshot_peek(test.snapshot, test.address + PAGE, 8));
    CHECK_INT(begin_round(&test), 1);
    CU_ASSERT_PTR_NOT_NULL(wk_snapshot_peek(test.snapshot, test.address + PAGE, 8));
    for (int round = 0; round < 100; round++)
        begin_round(&test);
    CHECK_INT(begin_round(&test), 0);
}

static void a_range_that_is_gone_does_not_spoil_the_others(void) {
    g_auto(fixture) test = set_up();
    begin_round(&test);
    for (int page = 0; page < 6; page += 2)
        byte_at(&test, page * PAGE);
    test.memory[(size_t)4 * PAGE] = 7;
    mprotect(test.memory + (size_t)2 * PAGE, PAGE, PROT_NONE);
    CHECK_INT(begin_round(&test), 3);
    CHECK_INT(byte_at(&test, 2 * PAGE), -1);
    CHECK_INT(byte_at(&test, 4 * PAGE), 7);
    CU_ASSERT_PTR_NULL(wk_snapshot_get(test.snapshot, UINT64_MAX - 3, 8));
    CU_ASSERT_PTR_NULL(wk_snapshot_get(test.snapshot, test.address, SIZE_MAX / 2));
}

CHECK_MAIN(TEST(what_was_used_is_copied_when_the_next_round_begins),
           TEST(unused_memory_leaves_the_plan),
           TEST(a_range_that_is_gone_does_not_spoil_the_others))

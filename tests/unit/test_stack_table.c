#include "check.h"
#include "wick/stack_table.h"

static void interns_by_value(void) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    char name[] = "work";
    uint32_t work = wk_intern_frame(table, &(wk_frame){.name = name, .file = "a.py", .line = 1});
    name[0] = 'f';
    uint32_t fork = wk_intern_frame(table, &(wk_frame){.name = name, .file = "a.py", .line = 1});
    CHECK_STRING(wk_frame_at(table, work)->name, "work");
    CHECK_STRING(wk_frame_at(table, fork)->name, "fork");
    CHECK_INT(wk_intern_frame(table, &(wk_frame){.name = "work", .file = "a.py", .line = 1}), work);
    CHECK_INT(wk_intern_frame(table, &(wk_frame){.name = "work", .file = "b.py", .line = 1}), 3);
    CHECK_INT(wk_frame_at(table, fork)->file_id, 1);
    CHECK_INT(wk_frame_at(table, 3)->file_id, 2);

    CHECK_INT(wk_intern_stack(table, WK_ROOT_STACK, work, 2), 1);
    CHECK_INT(wk_intern_stack(table, WK_ROOT_STACK, work, 3), 2);
    CHECK_INT(wk_intern_stack(table, 1, work, 2), 3);
    CHECK_INT(wk_intern_stack(table, WK_ROOT_STACK, work, 2), 1);
}

static void makes_strings_valid(void) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    const wk_frame *frame =
        wk_frame_at(table, wk_intern_frame(table, &(wk_frame){.name = "x\xff"}));
    CHECK_STRING(frame->name, "x\ufffd");
    CHECK_STRING(frame->file, "");
    CHECK_INT(frame->file_id, 0);
}

static void full_frame_table_answers_with_overflow(void) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    uint32_t last = 0;
    for (uint32_t line = 1; line < WK_MAX_FRAMES + 10; line++)
        last = wk_intern_frame(table, &(wk_frame){.name = "f", .line = line});
    CHECK_INT(wk_frame_count(table), WK_MAX_FRAMES);
    CHECK_STRING(wk_frame_at(table, last)->name, "(overflow)");
    CHECK_INT(wk_intern_frame(table, &(wk_frame){.name = "f", .line = 5}), 5);
}

static void full_stack_table_answers_with_overflow(void) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    uint32_t frame = wk_intern_frame(table, &(wk_frame){.name = "f"});
    const wk_stack *first = wk_stack_at(table, wk_intern_stack(table, WK_ROOT_STACK, frame, 1));
    uint32_t last = 1;
    for (uint32_t depth = 1; depth < WK_MAX_STACKS + 10; depth++)
        last = wk_intern_stack(table, last, frame, 1);
    CHECK_INT(wk_stack_count(table), WK_MAX_STACKS);
    CHECK_INT(wk_stack_at(table, last)->parent, WK_ROOT_STACK);
    CHECK_STRING(wk_frame_at(table, wk_stack_at(table, last)->frame)->name, "(overflow)");
    CHECK_INT(wk_intern_stack(table, 7, frame, 1), 8);
    CU_ASSERT_PTR_EQUAL(wk_stack_at(table, 1), first);
}

CHECK_MAIN(TEST(interns_by_value), TEST(makes_strings_valid),
           TEST(full_frame_table_answers_with_overflow),
           TEST(full_stack_table_answers_with_overflow))

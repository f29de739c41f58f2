/* The parts of `wick dump`. */
#pragma once

#include "wick/dump.h"

/* Threads, or else tasks, that have the same stack and state. */
typedef struct {
    wk_thread_kind kind;
    uint32_t stack;
    wk_state state;
    GPtrArray *threads; /* wk_dumped_thread */
    int64_t oddness;
} cli_thread_group;

/* A GPtrArray of cli_thread_group for one process, or for all if that is NULL. Threads come before
 * tasks, and the odd ones first. */
GPtrArray *cli_group_threads(const wk_stack_dump *dump, const wk_process *process);

void cli_print_dump_text(const wk_stack_dump *dump);
void cli_print_dump_json(const wk_stack_dump *dump);

/* The rows of one process's tasks in the recording. */
#pragma once

#include "sampled_thread.h"

typedef struct wk_task_rows wk_task_rows;

/* With `one_look` there will be a single tick, and every task gets a row. */
wk_task_rows *wk_task_rows_new(wk_process_context *context, bool one_look);

/* A tick notes each thread that it has recorded, and then does the tasks. */
void wk_task_rows_note_thread(wk_task_rows *self, wk_sampled_thread *thread, bool has_stack);
void wk_task_rows_tick(wk_task_rows *self, int64_t now_ns);

void wk_task_rows_flush(wk_task_rows *self);

/* Completes the rows and frees them. `end_ns` is WK_NOT_ENDED if the process lives on. */
void wk_task_rows_finish(wk_task_rows *self, int64_t end_ns);

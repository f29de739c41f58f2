/* Describes threads, frames and values to Wick, and answers its questions about them. */
#pragma once

#include "values.h"

/* Neither runs Java code. The thread is the current one, or is suspended. */
void say_thread(task *self, writer *to, jthread thread);
void say_value(task *self, writer *to, value shown);

/* For JVM_DO_MEMBERS, JVM_DO_EVALUATE and JVM_DO_SET. */
void inspect_answer(task *self, const jvm_request *request, writer *to);

/* Makes the frame with this handle the task's own. */
bool inspect_enter_frame(task *self, int64_t handle);

/* Ends every handle. */
void inspect_forget(task *self);

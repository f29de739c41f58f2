/* There is one stop at a time, during which all the job's threads are held.
 *
 * A thread that stops at an event answers questions itself, from inside its callback, so that
 * expressions see its locks and thread-local values. After a pause, and while the job runs, the
 * agent's worker does. Either may get stuck in an expression, so neither has to end the stop. */
#pragma once

#include "breakpoints.h"

/* Whether there is a debugger. Turning it off ends any stop or step, and the worker's wait. */
void stops_allow(task *self, bool is_allowed);

typedef struct {
    const char *reason;
    hits hit;
    jobject exception;
} stop_cause;

/* breakpoints_test, at a time when there is no stop. */
hits stops_test(task *self, jthread thread, jmethodID method, jlocation location);

/* Stops the job at the current thread's event, in its turn, and returns when it goes on. */
void stops_stop_here(task *self, jthread thread, stop_cause cause);

/* Unless it fails, it replies to the request before it tells of the stop. The caller does not
 * hold the lock. */
void stops_pause(task *self, int64_t request);
void stops_resume(task *self, jvm_step step);

/* Leaves a request to whoever answers questions now. */
void stops_ask(task *self, const jvm_request *request);

/* Answers those that no stopped thread does, for as long as there is this debugger. */
void stops_work(JNIEnv *jni);

/* The places where the JVM has a breakpoint, and what each is for. */
#pragma once

#include "task.h"

/* Owners of a place that are no breakpoint of a user's. */
#define FOR_STEP UINT32_MAX
#define FOR_START (UINT32_MAX - 1)
#define FOR_NOBODY (UINT32_MAX - 2) /* it is yet to be cleared */

enum {
    MOST_HITS = 32
};

typedef struct {
    uint32_t count, numbers[MOST_HITS];
} hits;

/* Returns the line that it is bound to, or 0. */
jint breakpoints_add(task *self, const jvm_request *request);
void breakpoints_mark(uint32_t owner, jmethodID method, jlocation location);
void breakpoints_remove(uint32_t owner);
void breakpoints_clear(void);

/* Until FOR_START is removed, each class that has a `main` gets one where its code begins. */
void breakpoints_await_start(void);

void breakpoints_on_class(task *self, jclass class);

/* Retransforming a class takes its breakpoints out, and moves its code. */
void breakpoints_bind_again(task *self);

/* Whether this owner has the place, or with 0, any. */
bool breakpoints_have(uint32_t owner, jmethodID method, jlocation location);

/* Of a user's breakpoints where the current thread is, writes the logs and returns those that
 * stop. It runs Java code. */
hits breakpoints_test(task *self, jthread thread, jmethodID method, jlocation location);

/* Evaluates Java on the current thread. A failure is the task's error, with what was thrown. */
#pragma once

#include "values.h"

/* In the task's frame, if it has one. Past the time limit, evaluations_limit ends it. */
bool evaluate(task *self, const jvm_request *request, const jvm_program *program, value *result);

/* Throws an Error into each evaluation that is overdue at that time. Returns whether any is under
 * way. */
bool evaluations_limit(task *self, int64_t now_ms);

bool apply_unary(task *self, char sign, value operand, value *result);
bool apply_binary(task *self, const char *sign, value left, value right, value *result);

typedef struct {
    jclass class;
    jobject object; /* NULL for a static method or a constructor */
    const char *name;
    const value *arguments;
    jint count;
} call;

/* Picks among overloads by the classes that the arguments really have. False without an error if
 * none fits. */
bool make_call(task *self, const call *wanted, value *result);

/* As String.valueOf. */
jstring string_of(task *self, value of);

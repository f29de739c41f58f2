/* Takes one thread to its next line, or out of frames. All need the lock. */
#pragma once

#include "task.h"

/* Where a thread has stopped. */
typedef struct {
    jthread thread;
    jmethodID method;
    jlocation location;
    jint depth;     /* how many frames it has */
    bool is_chosen; /* by a user, so steps go on there even if it is the JDK's code */
} position;

void steps_begin(task *self, const position *from, jvm_step kind);

/* Pops the task's frame and those above it. The thread is the current one, or is suspended. */
bool steps_begin_popping(task *self, const position *from, bool restarts);

void steps_end(task *self);

/* The step that this thread is making. */
jvm_step steps_of(task *self, jthread thread);

/* For the stepping thread, at a bytecode: whether the step ends here. */
bool steps_arrive(task *self, jmethodID method, jlocation location);

/* While a call runs freely. The first is for a breakpoint FOR_STEP: whether the call is over. */
bool steps_return(void);
void steps_throw(jmethodID catcher, jlocation handler);
void steps_enter(task *self, jmethodID method);

/* Holds the job's threads during a stop. All need the lock. */
#pragma once

#include "task.h"

/* Takes the capability for virtual threads, where the JVM has it. */
void threads_prepare(task *self);

/* All of the job's but the current one. The JVM's own go on, so it still answers signals. */
void threads_suspend(task *self);
void threads_resume(task *self);

/* Those that are suspended. Of virtual threads, only the ones that are mounted. */
const jthread *threads_list(jint *count);

/* The one that a user who pauses most likely wants to see, or NULL. */
jthread threads_choose(task *self);

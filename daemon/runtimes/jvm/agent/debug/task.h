/* One piece of the debugger's work on one thread: an event or a request. */
#pragma once

#include <classfile_constants.h>

#include "../agent.h"
#include "../bytes.h"

extern jvmtiEnv *debug_jvmti;

#define TI(function, ...) ((*debug_jvmti)->function(debug_jvmti, __VA_ARGS__))
#define JNI(task, function, ...) ((*(task)->jni)->function((task)->jni __VA_OPT__(, ) __VA_ARGS__))

typedef struct {
    JNIEnv *jni;
    bool has_frame; /* for local references */
    writer owned;   /* pointers */
    const char *error;
    jthrowable thrown;
    /* Where names are looked up; NULL for none. */
    jthread thread;
    jint depth;
    jclass class;
} task;

/* All that it has kept, and its local references, last until its end. */
task task_begin(JNIEnv *jni);
void task_end(task *self);
#define scoped_task __attribute__((cleanup(task_end))) task

/* Takes over memory from JVMTI, which may be NULL, and returns it. */
void *task_keep(task *self, void *memory);

/* Zeroed, or NULL after failing the task. */
void *task_allocate(task *self, size_t size);

/* Never NULL. */
__attribute__((format(printf, 2, 3))) char *task_format(task *self, const char *format, ...);

/* The first error stays. Returns false. */
__attribute__((format(printf, 2, 3))) bool task_fail(task *self, const char *format, ...);

/* For after a call that can throw. False if it has, or the task has failed before. */
bool task_check(task *self);

/* Each gives "" for what is unknown. */
const char *descriptor_of(task *self, jclass class);
const char *source_of(task *self, jclass class); /* with its package's folders */
const char *name_of(task *self, jmethodID method, const char **descriptor);

jclass class_of(jmethodID method);
bool is_jdk_method(task *self, jmethodID method);

/* Sets `*count` to 0 for a method without lines. */
const jvmtiLineNumberEntry *lines_of(task *self, jmethodID method, jint *count);

/* 0 if unknown. */
jint line_at(task *self, jmethodID method, jlocation location);

/* Past one type of a descriptor. */
const char *skip_type(const char *descriptor);

/* The one lock, for all state. It may be taken again, and no Java code runs under it. Only its
 * holder suspends threads, and a suspended thread cannot take it. */
bool debug_lock_create(void);
bool debug_lock_exists(void);
void debug_lock(void);
void debug_unlock(void);

/* For the holder: lets go until another thread has called the second. Unlike a raw monitor's wait,
 * it leaves a thread's interrupt alone. */
void debug_wait(void);
void debug_notify(void);

/* What the debugger knows of the current thread. */
enum {
    MARK_IS_OURS = 1, /* its events are the debugger's own doing */
    MARK_SKIPS_BREAKPOINT = 2
};
bool has_mark(uintptr_t mark);
void set_mark(uintptr_t mark, bool is_set);

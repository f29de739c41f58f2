/* A JVM's threads: which of the kernel's is which JavaThread, and what it is called. */
#pragma once

#include "link.h"
#include "wick/runtime.h"

typedef struct {
    pid_t inner_tid;
    uint64_t address; /* of its JavaThread; 0 for any other thread */
    char *name;       /* NULL if it has none but the kernel's */
    const char *role; /* such as "(garbage collection)", for one of the JVM's own; or NULL */
    bool is_agent;
    int64_t sought_ns, found_ns;

    int slot; /* in the shared memory, or -1 */
    int event;
    uint32_t sequence;                     /* of the last sample that was taken from the slot */
    uint32_t stale_ticks;                  /* that found it running since then */
    uint32_t running_stack, waiting_stack; /* 0 before the first, and the second once it has run */
    bool has_sample;
    wk_stack_outcome running_outcome;
} jvm_thread;

typedef struct {
    const jvm_vm *vm;
    GHashTable *by_tid;
    GHashTable *addresses;  /* inner tid to JavaThread, as last listed */
    GHashTable *outer_tids; /* by inner tid; NULL in Wick's own pid namespace */
    int64_t listed_ns, asked_ns;
    uint32_t names_sequence;
} jvm_threads;

void jvm_threads_init(jvm_threads *threads, const jvm_vm *vm);
void jvm_threads_clear(jvm_threads *threads);

/* Never NULL. */
jvm_thread *jvm_threads_find(jvm_threads *threads, pid_t inner_tid, int64_t now_ns);

/* 0 if it has ended. */
pid_t jvm_threads_outer_tid(jvm_threads *threads, pid_t inner_tid);

/* Takes the names that the agent has listed, and now and then asks for a new list: sooner if a
 * thread has no name yet. */
void jvm_threads_update_names(jvm_threads *threads, const jvm_link *link, bool is_urgent,
                              int64_t now_ns);

/* Fills in all of a moment but the registers, and copies the stack if the thread has left Java.
 * `stack` is a GByteArray. False if the thread has moved meanwhile, or is not there. */
bool jvm_thread_read(const jvm_vm *vm, jvm_thread *thread, jvm_moment *moment, GByteArray *stack,
                     bool *wants_monitor);

/* The memory that the JVM agent shares with Wick, which is their only channel.
 *
 * The agent owns a memfd, and Wick opens it through /proc. That takes the right to trace the JVM,
 * and works across all namespaces. Wick holds a lock on one byte for each service that it uses. The
 * kernel drops the lock when Wick ends, however it ends, and the agent then stops that service.
 * Pages take memory only once they are written. Wick trusts nothing that it reads here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "debug/requests.h"

/* The memfd's name. The number changes with this layout. */
#define JVM_AGENT_NAME "wick-jvm-4"

/* Agent_OnAttach is first given the library's own path, and later this, to start services. */
#define JVM_ORDER_RUN "run"

/* How the option for a launched JVM starts. */
#define JVM_AGENT_OPTION "-agentpath:/proc/self/fd/"

typedef enum {
    JVM_SERVICE_STACKS,
    JVM_SERVICE_TYPES,
    JVM_SERVICE_DEBUG,
    JVM_SERVICES
} jvm_service;

enum {
    JVM_THREAD_IN_JAVA = 8,
    JVM_SLOTS = 2048,
    JVM_STACK_BYTES = 128 << 10,
    JVM_NAMES = 8192,
    JVM_NAME_BYTES = 120,
    JVM_FUNCTIONS = 1 << 18,
    JVM_PROBES = 1 << 20,
    JVM_COUNTERS = 1 << 20,
    JVM_TEXT_BYTES = 32 << 20,
    JVM_INCLUDE_BYTES = 4096,
};

/* A SIGTRAP is Wick's if its value is this plus a slot's number. */
#define JVM_SIGNAL_TAG UINT64_C(0x7769636b00000000)

/* Laid out like HotSpot's JavaFrameAnchor. */
typedef struct {
    uint64_t sp, pc, fp;
} jvm_anchor;

/* A thread at one moment. A copy of `size` bytes of its stack, from `start`, goes with it. */
typedef struct {
    jvm_anchor top; /* its registers; zero if unknown */
    uint64_t r13, rax;
    jvm_anchor anchor; /* its last Java frame, if it has left Java */
    uint64_t start, base;
    uint32_t size;
    uint32_t state;
} jvm_moment;

typedef struct {
    uint32_t sequence; /* odd while it is written */
    jvm_moment moment;
    uint8_t stack[JVM_STACK_BYTES];
} jvm_slot;

typedef struct {
    uint64_t thread; /* the JavaThread */
    char name[JVM_NAME_BYTES];
} jvm_thread_name;

typedef struct {
    /* From Wick. */
    uint32_t anchor_offset, state_offset, stack_base_offset, stack_size_offset;
    uint64_t debug_option;         /* the address of DebugNonSafepoints */
    uint32_t is_wanted;            /* set after those above */
    uint32_t names_asked;          /* grows when Wick wants them listed again */
    uint32_t timer_period_ns;      /* for where Wick can have no perf events */
    int32_t timer_tids[JVM_SLOTS]; /* likewise */
    /* From the agent. */
    uint32_t is_ready;       /* it handles the signal */
    uint32_t names_sequence; /* odd while they are written */
    uint32_t name_count;
    jvm_thread_name names[JVM_NAMES];
    jvm_slot slots[JVM_SLOTS];
} jvm_shared_stacks;

/* Texts are offsets into `text`. */
typedef struct {
    uint32_t class_name, name, descriptor, source;
    uint32_t parameter_names; /* each followed by a space; empty where the class has none */
    uint32_t first_line, last_line;
} jvm_function;

typedef struct {
    uint32_t function;
    int32_t slot;  /* as in wick/types.h */
    uint32_t type; /* a descriptor; "" for null, and for a call */
    uint32_t next; /* for the agent */
    uint64_t count;
} jvm_counter;

/* The three tables only grow, and last as long as the JVM. A row is whole before it is counted. */
typedef struct {
    /* From Wick. */
    uint32_t every_call, internal;
    char include[JVM_INCLUDE_BYTES]; /* packages with slashes, each followed by a space */
    uint32_t is_wanted;
    uint32_t asked; /* grows after those above have changed */
    /* From the agent. */
    uint32_t answered;
    int32_t failure; /* a JVMTI error */
    uint32_t is_full, classes_refused;
    uint32_t classes_left_out; /* because of their loaders */
    uint32_t function_count, counter_count, text_size;
    jvm_function functions[JVM_FUNCTIONS];
    jvm_counter counters[JVM_COUNTERS];
    char text[JVM_TEXT_BYTES];
} jvm_shared_types;

typedef struct {
    uint32_t doorbell; /* a futex that the agent's threads wait on */
    int32_t library;   /* the agent's descriptor of its own file, by which it is loaded again */
    uint32_t is_served[JVM_SERVICES]; /* by a thread, which starts the others when Wick rings */
    /* For an agent on the command line. */
    uint32_t is_starting; /* the job has not begun */
    uint32_t is_held;     /* and the JVM is ready */
    uint32_t released;    /* from Wick: a bit for each service that need not be waited for */
    jvm_shared_types types;
    jvm_shared_debug debug;
    jvm_shared_stacks stacks;
} jvm_shared;

static inline bool jvm_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool jvm_is_jdk_class(const char *name) {
    return jvm_starts_with(name, "java/") || jvm_starts_with(name, "javax/") ||
           jvm_starts_with(name, "jdk/") || jvm_starts_with(name, "sun/") ||
           jvm_starts_with(name, "com/sun/") || strcmp(name, "WickProbe") == 0;
}

#define JVM_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define JVM_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

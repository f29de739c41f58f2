/* What is at an address in a JVM's code cache: the size of its frame, and the Java methods that the
 * compiler folded into it. */
#pragma once

#include "methods.h"

typedef enum {
    JVM_CODE_STUB,
    JVM_CODE_COMPILED,
    JVM_CODE_NATIVE_WRAPPER,
    JVM_CODE_CONTINUATION_ENTRY, /* the bottom of a virtual thread */
    JVM_CODE_CONTINUATION_STUB,  /* stands for a virtual thread's frames that are in the heap */
} jvm_code_kind;

/* How much of its frame a thread has that is about to run the instruction. */
typedef enum {
    JVM_FRAME_WHOLE,
    JVM_FRAME_BUILDING,
    JVM_FRAME_ONLY_LINK, /* the saved frame pointer and the return address */
    JVM_FRAME_GONE,
} jvm_frame_state;

typedef struct {
    jvm_code_kind kind;
    jvm_frame_state state;
    uint32_t frame_bytes; /* with the return address; 0 if it has no fixed size */
    bool is_call_site;    /* the compiler described exactly this address */
    /* In a handler that replaces the return address of a deoptimized frame: where in the frame the
     * real one is. Otherwise -1. */
    int32_t original_pc_offset;
    uint32_t count;
    jvm_frame frames[]; /* innermost first */
} jvm_place;

typedef struct jvm_code jvm_code;

jvm_code *jvm_code_new(const jvm_vm *vm, jvm_methods *methods, wk_stack_table *table);
void jvm_code_free(jvm_code *code);

/* NULL if no generated code is there. The result is good until the next call. */
const jvm_place *jvm_code_find(jvm_code *code, uint64_t pc, int64_t now_ns);

/* The agent's tables of functions and counts. Any thread may call these. */
#pragma once

#include "agent.h"
#include "rewrite.h"

/* A probe_numberer. A method keeps its numbers for good, since frames that were running when its
 * probes were removed still have them. */
uint32_t journal_number_probes(const method_facts *method);

/* Probes are numbered below this. */
uint32_t journal_probe_count(void);

/* Counts the class of `value`, which may be NULL. It keeps no reference and runs no Java code. */
void journal_count(JNIEnv *jni, jvmtiEnv *jvmti, uint32_t number, jobject value);

/* The JVMTI agent. The JVM's own loader links it, to whatever C library is there, so it names no
 * library and no symbol version. It is never unloaded. */
#pragma once

#include <jvmti.h>

#include "shared.h"

extern JavaVM *java_vm;
extern jvm_shared *shared;
extern uint32_t agent_retransformations; /* grows after each */

/* Whether a Wick wants the service now. */
bool agent_is_wanted(jvm_service service);

/* Makes the shared memory, unless that is there. */
bool agent_prepare(JavaVM *vm);

/* Those that are wanted and have no thread. Only for a JVM that has started. */
void agent_start_services(void);

int64_t agent_now_ms(void);

/* Makes the caller a daemon thread of the JVM. NULL if that is refused. */
JNIEnv *agent_attach_thread(void);

/* Until Wick rings, or for at most so long. `rung` is the doorbell's value when last looked at. */
void agent_sleep(uint32_t rung, long milliseconds);

/* Each runs on a daemon thread of its own, until it is no longer wanted, and undoes what it did. */
void stacks_serve(JNIEnv *jni, jvmtiEnv *jvmti);
void types_serve(JNIEnv *jni, jvmtiEnv *jvmti);
void debug_serve(JNIEnv *jni, jvmtiEnv *jvmti);

/* HotSpot crashes if a breakpoint is set in a method just as its class is retransformed. While they
 * are frozen, none is set or cleared; the next change of `agent_retransformations` sets them again.
 */
void debug_freeze_breakpoints(bool frozen);

/* While the JVM loads its first agents: makes it one that can be debugged later. */
void debug_reserve(jvmtiEnv *jvmti);

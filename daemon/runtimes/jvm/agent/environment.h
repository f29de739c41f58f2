/* Making JVMTI environments without crashing the JVM.
 *
 * For the sake of virtual threads, the first environment of a running JVM makes HotSpot visit every
 * thread. Java 21 and 25 crash on one that is halfway through attaching, so attaches are kept away
 * from that moment. */
#pragma once

#include "agent.h"

/* For Agent_OnLoad. NULL if the JVM has no JVMTI. */
jvmtiEnv *environment_new_at_start(JavaVM *vm);

/* For an attached thread. NULL if the JVM is still starting. */
jvmtiEnv *environment_new(JNIEnv *jni);

/* AttachCurrentThreadAsDaemon, for the agent's own threads. */
jint environment_attach(JNIEnv **jni, JavaVMAttachArgs *arguments);

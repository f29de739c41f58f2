/* Making JVMTI environments without crashing the JVM.
 *
 * From Java 19, the first environment of a running JVM makes HotSpot visit every thread, and it
 * crashes on one that is halfway through attaching. So attaches are kept away from that moment. */
#pragma once

#include "agent.h"

/* For Agent_OnLoad. NULL if the JVM has no JVMTI. */
jvmtiEnv *environment_new_at_start(JavaVM *vm);

/* For an attached thread. NULL if the JVM is still starting. */
jvmtiEnv *environment_new(JNIEnv *jni);

/* AttachCurrentThreadAsDaemon, for the agent's own threads. */
jint environment_attach(JNIEnv **jni, JavaVMAttachArgs *arguments);

/* Gives class loaders the probe class.
 *
 * The JVM finds a class by asking the loader of the class that names it, and a loader that the job
 * wrote may refuse. So each loader gets a probe class of its own, which the JVM finds unasked. */
#pragma once

#include "agent.h"

/* Must succeed before the others are called. Every probe class gets `armed` and `note`. */
bool loaders_prepare(JNIEnv *jni, jvmtiEnv *jvmti, jbyteArray armed,
                     void (*note)(JNIEnv *, jclass, jobject, jint));

/* Makes sure that a class can call probes. `loader` is NULL for the boot one. It may be asked for
 * java.lang.Object, as it is by any class, and for nothing else. */
bool loaders_admit(JNIEnv *jni, jvmtiEnv *jvmti, jobject loader, const char *class_name);

/* False if retransforming the class could make a loader of the job's load others. */
bool loaders_can_retransform(JNIEnv *jni, jvmtiEnv *jvmti, jclass class);

/* Tells whether probing a class would run the job's code. None of these runs any itself.
 *
 * The JVM finds the probe class by asking the loader of each class that calls it. A loader that
 * the job wrote may refuse, and the job's method would then throw NoClassDefFoundError. */
#pragma once

#include "agent.h"

/* Must succeed before the others are called. */
bool loaders_prepare(JNIEnv *jni, jvmtiEnv *jvmti);

/* Whether the JDK's code alone finds the probe class for `loader`, which is NULL for the boot one.
 */
bool loaders_can_find_probe(JNIEnv *jni, jvmtiEnv *jvmti, jobject loader);

/* False if the class's loader would refuse probes, or the job's code could run in retransforming.
 */
bool loaders_can_retransform(JNIEnv *jni, jvmtiEnv *jvmti, jclass class);

#include "loaders.h"

/* What the JDK calls, and a job can override, on the way to a class of the boot loader. */
static const char *const LOADER_METHODS[] = {"loadClass", "getClassLoadingLock", NULL};
static const char *const MANAGER_METHODS[] = {"checkPackageAccess", NULL};
static const char *const *const ANY_METHOD = NULL;

/* Fields are read, because getParent asks the security manager. */
static jfieldID parent_field, manager_field;
static jclass system_class;

static bool has_descriptor(jvmtiEnv *jvmti, jclass class, const char *wanted) {
    char *descriptor = NULL;
    bool has = !(*jvmti)->GetClassSignature(jvmti, class, &descriptor, NULL) &&
               strcmp(descriptor, wanted) == 0;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)descriptor);
    return has;
}

bool loaders_prepare(JNIEnv *jni, jvmtiEnv *jvmti) {
    if (!system_class && (*jni)->PushLocalFrame(jni, 16) == JNI_OK) {
        /* FindClass would ask the system loader, which may be the job's. */
        jint count = 0;
        jclass *classes = NULL;
        (*jvmti)->GetClassLoaderClasses(jvmti, NULL, &count, &classes);
        (*jni)->EnsureLocalCapacity(jni, count + 16); /* or -Xcheck:jni warns */
        for (jint i = 0; i < count; i++) {
            if (has_descriptor(jvmti, classes[i], "Ljava/lang/ClassLoader;")) {
                parent_field =
                    (*jni)->GetFieldID(jni, classes[i], "parent", "Ljava/lang/ClassLoader;");
            } else if (has_descriptor(jvmti, classes[i], "Ljava/lang/System;")) {
                system_class = (*jni)->NewGlobalRef(jni, classes[i]);
                /* The newest JDKs have no security manager. */
                manager_field = (*jni)->GetStaticFieldID(jni, classes[i], "security",
                                                         "Ljava/lang/SecurityManager;");
            }
            (*jni)->ExceptionClear(jni);
        }
        (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    return system_class && parent_field;
}

/* A job can use the JDK's package names, and can add to the boot class path, so both must hold. */
static bool is_from_jdk(JNIEnv *jni, jvmtiEnv *jvmti, jclass class) {
    jobject loader = NULL;
    char *descriptor = NULL;
    bool is_from = !(*jvmti)->GetClassLoader(jvmti, class, &loader) && !loader &&
                   !(*jvmti)->GetClassSignature(jvmti, class, &descriptor, NULL) &&
                   jvm_is_jdk_class(descriptor + 1);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)descriptor);
    (*jni)->DeleteLocalRef(jni, loader);
    return is_from;
}

/* True also if the JVM will not say. */
static bool declares(jvmtiEnv *jvmti, jclass class, const char *const *names) {
    jint count = 0;
    jmethodID *methods = NULL;
    bool found = names == ANY_METHOD || (*jvmti)->GetClassMethods(jvmti, class, &count, &methods);
    for (jint i = 0; i < count && !found; i++) {
        char *name = NULL;
        found = (*jvmti)->GetMethodName(jvmti, methods[i], &name, NULL, NULL) != JVMTI_ERROR_NONE;
        for (const char *const *each = names; *each && !found; each++)
            found = strcmp(name, *each) == 0;
        (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)methods);
    return found;
}

static bool job_overrides(JNIEnv *jni, jvmtiEnv *jvmti, jobject object, const char *const *names) {
    bool found = false;
    jclass class = (*jni)->GetObjectClass(jni, object);
    while (class && !found && !is_from_jdk(jni, jvmti, class)) {
        found = declares(jvmti, class, names);
        jclass super = (*jni)->GetSuperclass(jni, class);
        (*jni)->DeleteLocalRef(jni, class);
        class = super;
    }
    (*jni)->DeleteLocalRef(jni, class);
    return found;
}

static bool job_overrides_in_chain(JNIEnv *jni, jvmtiEnv *jvmti, jobject first,
                                   const char *const *names) {
    jobject loader = (*jni)->NewLocalRef(jni, first);
    while (loader && !job_overrides(jni, jvmti, loader, names)) {
        jobject parent = (*jni)->GetObjectField(jni, loader, parent_field);
        (*jni)->DeleteLocalRef(jni, loader);
        loader = parent;
    }
    (*jni)->DeleteLocalRef(jni, loader);
    return loader != NULL;
}

bool loaders_can_find_probe(JNIEnv *jni, jvmtiEnv *jvmti, jobject loader) {
    jobject manager = loader && manager_field
                          ? (*jni)->GetStaticObjectField(jni, system_class, manager_field)
                          : NULL;
    bool is_guarded = manager && job_overrides(jni, jvmti, manager, MANAGER_METHODS);
    (*jni)->DeleteLocalRef(jni, manager);
    return !is_guarded && !job_overrides_in_chain(jni, jvmti, loader, LOADER_METHODS);
}

bool loaders_can_retransform(JNIEnv *jni, jvmtiEnv *jvmti, jclass class) {
    jobject loader = NULL;
    jint status = 0;
    if ((*jvmti)->GetClassStatus(jvmti, class, &status) ||
        (*jvmti)->GetClassLoader(jvmti, class, &loader))
        return false;
    /* Retransforming links a class, and verifying it for the first time loads others. */
    bool is_linked = status & JVMTI_CLASS_STATUS_PREPARED;
    bool can = !job_overrides_in_chain(jni, jvmti, loader, is_linked ? LOADER_METHODS : ANY_METHOD);
    (*jni)->DeleteLocalRef(jni, loader);
    return can;
}

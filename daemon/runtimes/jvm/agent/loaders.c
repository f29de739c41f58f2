#include "loaders.h"

#include "rewrite.h"

enum {
    ADMITTED = 1, /* the tag of a loader or module */
    LOCAL_REFERENCES = 16
};

static jfieldID parent_field; /* getParent would ask the security manager */
static jbyteArray armed_probes;
static JNINativeMethod note_method = {"note", PROBE_DESCRIPTOR, NULL};
static writer probe_file;

static bool has_descriptor(jvmtiEnv *jvmti, jclass class, const char *wanted) {
    char *descriptor = NULL;
    bool has = !(*jvmti)->GetClassSignature(jvmti, class, &descriptor, NULL) &&
               strcmp(descriptor, wanted) == 0;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)descriptor);
    return has;
}

/* Among the classes that a loader has already. FindClass would ask a loader of the job's. */
static jclass find_known(JNIEnv *jni, jvmtiEnv *jvmti, jobject loader, const char *descriptor) {
    jint count = 0;
    jclass *classes = NULL, found = NULL;
    if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) != JNI_OK)
        return NULL;
    (*jvmti)->GetClassLoaderClasses(jvmti, loader, &count, &classes);
    (*jni)->EnsureLocalCapacity(jni, count + LOCAL_REFERENCES); /* or -Xcheck:jni warns */
    for (jint i = 0; i < count && !found; i++)
        found = has_descriptor(jvmti, classes[i], descriptor) ? classes[i] : NULL;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
    return (*jni)->PopLocalFrame(jni, found);
}

/* Threads may race here, and each finishes the class that one of them has defined. */
static jclass define_probe_class(JNIEnv *jni, jvmtiEnv *jvmti, jobject loader) {
    jclass class = (*jni)->DefineClass(jni, PROBE_CLASS, loader, (jbyte *)probe_file.data,
                                       (jsize)probe_file.size);
    (*jni)->ExceptionClear(jni);
    class = class ? class : find_known(jni, jvmti, loader, "L" PROBE_CLASS ";");
    jfieldID field = class ? (*jni)->GetStaticFieldID(jni, class, "armed", "[B") : NULL;
    if (!field || (*jni)->RegisterNatives(jni, class, &note_method, 1) != JNI_OK)
        return NULL;
    (*jni)->SetStaticObjectField(jni, class, field, armed_probes);
    return class;
}

bool loaders_prepare(JNIEnv *jni, jvmtiEnv *jvmti, jbyteArray armed,
                     void (*note)(JNIEnv *, jclass, jobject, jint)) {
    if (parent_field)
        return true;
    armed_probes = armed;
    note_method.fnPtr = note;
    if (!probe_file.size)
        write_probe_class(&probe_file);
    jclass base = find_known(jni, jvmti, NULL, "Ljava/lang/ClassLoader;");
    if (base && !probe_file.failed && define_probe_class(jni, jvmti, NULL))
        parent_field = (*jni)->GetFieldID(jni, base, "parent", "Ljava/lang/ClassLoader;");
    return parent_field != NULL;
}

static bool is_admitted(jvmtiEnv *jvmti, jobject object) {
    jlong tag = 0;
    return !(*jvmti)->GetTag(jvmti, object, &tag) && tag == ADMITTED;
}

/* The probe class is in its loader's unnamed module, which a named one must be told to read. */
static bool admit_module(JNIEnv *jni, jvmtiEnv *jvmti, jobject loader, const char *class_name) {
    const char *slash = strrchr(class_name, '/');
    char *package = strndup(class_name, slash ? slash - class_name : 0);
    jobject module = NULL;
    bool is_known = package && !(*jvmti)->GetNamedModule(jvmti, loader, package, &module);
    free(package);
    if (!is_known || !module || is_admitted(jvmti, module))
        return is_known;
    jclass probe = find_known(jni, jvmti, loader, "L" PROBE_CLASS ";");
    return probe && !(*jvmti)->AddModuleReads(jvmti, module, (*jni)->GetModule(jni, probe)) &&
           !(*jvmti)->SetTag(jvmti, module, ADMITTED);
}

bool loaders_admit(JNIEnv *jni, jvmtiEnv *jvmti, jobject loader, const char *class_name) {
    /* The JVM itself lets any module with a changed class read the boot loader's unnamed one. */
    if (!loader)
        return true;
    bool is_ready = (*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) == JNI_OK;
    if (is_ready) {
        is_ready = (is_admitted(jvmti, loader) || (define_probe_class(jni, jvmti, loader) &&
                                                   !(*jvmti)->SetTag(jvmti, loader, ADMITTED))) &&
                   admit_module(jni, jvmti, loader, class_name);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    (*jni)->ExceptionClear(jni);
    return is_ready;
}

/* A job can use the JDK's package names, and can add to the boot class path, so both must hold. */
static bool is_from_jdk(JNIEnv *jni, jvmtiEnv *jvmti, jobject object) {
    jclass class = (*jni)->GetObjectClass(jni, object);
    jobject loader = NULL;
    char *descriptor = NULL;
    bool is_from = !(*jvmti)->GetClassLoader(jvmti, class, &loader) && !loader &&
                   !(*jvmti)->GetClassSignature(jvmti, class, &descriptor, NULL) &&
                   jvm_is_jdk_class(descriptor + 1);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)descriptor);
    (*jni)->DeleteLocalRef(jni, loader);
    (*jni)->DeleteLocalRef(jni, class);
    return is_from;
}

bool loaders_can_retransform(JNIEnv *jni, jvmtiEnv *jvmti, jclass class) {
    jobject loader = NULL;
    jint status = 0;
    if ((*jvmti)->GetClassStatus(jvmti, class, &status))
        return false;
    /* Retransforming links a class, and verifying it for the first time loads others. */
    if (status & JVMTI_CLASS_STATUS_PREPARED)
        return true;
    (*jvmti)->GetClassLoader(jvmti, class, &loader);
    while (loader && is_from_jdk(jni, jvmti, loader)) {
        jobject parent = (*jni)->GetObjectField(jni, loader, parent_field);
        (*jni)->DeleteLocalRef(jni, loader);
        loader = parent;
    }
    (*jni)->DeleteLocalRef(jni, loader);
    return loader == NULL;
}

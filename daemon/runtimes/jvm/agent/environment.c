#include "environment.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    JNI_OF_JAVA_19 = 0x130000,
    DRAINING_STEPS = 10,
    DRAINING_STEP_NS = 5 * 1000 * 1000
};

/* Attaches share it, and do not queue behind a writer that only waits. */
static pthread_rwlock_t attaching_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t making_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_made_one;
static const struct JNIInvokeInterface_ *original;
static struct JNIInvokeInterface_ gated;

typedef jint attach_function(JavaVM *vm, void **jni, void *arguments);

static jint attach_by(attach_function *function, JavaVM *vm, void **jni, void *arguments) {
    pthread_rwlock_rdlock(&attaching_lock);
    jint error = function(vm, jni, arguments);
    pthread_rwlock_unlock(&attaching_lock);
    return error;
}

static jint attach(JavaVM *vm, void **jni, void *arguments) {
    return attach_by(original->AttachCurrentThread, vm, jni, arguments);
}

static jint attach_as_daemon(JavaVM *vm, void **jni, void *arguments) {
    return attach_by(original->AttachCurrentThreadAsDaemon, vm, jni, arguments);
}

jint environment_attach(JNIEnv **jni, JavaVMAttachArgs *arguments) {
    return attach_by((*java_vm)->AttachCurrentThreadAsDaemon, java_vm, (void **)jni, arguments);
}

static jvmtiEnv *make(JavaVM *vm) {
    jvmtiEnv *jvmti = NULL;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return NULL;
    has_made_one = true;
    return jvmti;
}

/* Attaches that began before the gate cannot be seen, and so get time to end. The JNI call waits
 * out a collection, in which they would make no progress. */
static void drain_attaches(JNIEnv *jni) {
    for (int step = 0; step < DRAINING_STEPS; step++) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = DRAINING_STEP_NS}, NULL);
        (*jni)->ExceptionClear(jni);
    }
}

static bool swap_functions(JavaVM from, JavaVM to) {
    return __atomic_compare_exchange_n(java_vm, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

/* The job's threads attach through the JavaVM's table of functions, which is replaced meanwhile. */
static jvmtiEnv *make_behind_gate(JNIEnv *jni) {
    if (!original) {
        original = *java_vm;
        gated = *original;
        gated.AttachCurrentThread = attach;
        gated.AttachCurrentThreadAsDaemon = attach_as_daemon;
    }
    swap_functions(original, &gated);
    drain_attaches(jni);
    pthread_rwlock_wrlock(&attaching_lock);
    jvmtiEnv *jvmti = make(java_vm);
    pthread_rwlock_unlock(&attaching_lock);
    swap_functions(&gated, original);
    return jvmti;
}

jvmtiEnv *environment_new_at_start(JavaVM *vm) {
    return make(vm);
}

jvmtiEnv *environment_new(JNIEnv *jni) {
    pthread_mutex_lock(&making_lock);
    bool is_safe = has_made_one || (*jni)->GetVersion(jni) < JNI_OF_JAVA_19;
    jvmtiEnv *jvmti = is_safe ? make(java_vm) : make_behind_gate(jni);
    pthread_mutex_unlock(&making_lock);
    return jvmti;
}

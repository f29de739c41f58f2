#include "environment.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    JNI_WITH_VIRTUAL_THREADS = 0x130000
};

/* Waits are counted in steps: one long pause of the job would use up a limit on the clock. */
enum {
    STEP_MS = 5,
    MOST_HELD_STEPS = 1000,
    DRAINING_STEPS = 10,
    MOST_DRAINING_TRIES = 200
};

/* Attaches share it, and do not queue behind a writer that only waits. */
static pthread_rwlock_t attaching_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t making_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_made_one;
static atomic_bool is_gate_stuck;
static const struct JNIInvokeInterface_ *original;
static struct JNIInvokeInterface_ gated;

typedef jint attach_function(JavaVM *vm, void **jni, void *arguments);

/* It gives up in the end: a JVM that exits while the gate is closed never lets its closer go on,
 * and the job's exit handlers may still try to attach. */
static bool pass_gate(void) {
    for (int steps = 0; pthread_rwlock_tryrdlock(&attaching_lock) != 0; steps++) {
        if (is_gate_stuck || steps == MOST_HELD_STEPS) {
            is_gate_stuck = true;
            return false;
        }
        usleep(STEP_MS * 1000);
    }
    return true;
}

static jint attach_by(attach_function *function, JavaVM *vm, void **jni, void *arguments) {
    bool has_lock = pass_gate();
    jint error = function(vm, jni, arguments);
    if (has_lock)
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

/* Attaches that began before the gate cannot be seen, and so get time to end. A step that a
 * collection or a busy machine drags out does not count, since they were held up too. */
static void drain_attaches(JNIEnv *jni) {
    for (int steps = 0, tries = 0; steps < DRAINING_STEPS && tries < MOST_DRAINING_TRIES; tries++) {
        int64_t start_ms = agent_now_ms();
        usleep(STEP_MS * 1000);
        (*jni)->ExceptionClear(jni); /* waits for the end of a safepoint */
        int64_t taken_ms = agent_now_ms() - start_ms;
        steps += taken_ms >= STEP_MS && taken_ms - STEP_MS < STEP_MS;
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
    is_gate_stuck = false;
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
    bool is_safe = has_made_one || (*jni)->GetVersion(jni) < JNI_WITH_VIRTUAL_THREADS;
    jvmtiEnv *jvmti = is_safe ? make(java_vm) : make_behind_gate(jni);
    pthread_mutex_unlock(&making_lock);
    return jvmti;
}

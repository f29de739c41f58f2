/* Loading, and the life of the agent's threads. */
#include "agent.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "environment.h"

JavaVM *java_vm;
jvm_shared *shared;
uint32_t agent_retransformations;

typedef struct {
    jvm_service id;
    void (*serve)(JNIEnv *jni, jvmtiEnv *jvmti);
    jvmtiEnv *jvmti; /* kept, since a disposed one is not freed at once */
} service;

static service services[] = {{JVM_SERVICE_STACKS, .serve = stacks_serve},
                             {JVM_SERVICE_TYPES, .serve = types_serve},
                             {JVM_SERVICE_DEBUG, .serve = debug_serve}};
static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static int memory_file = -1;
static jthreadGroup system_group;

bool agent_is_wanted(jvm_service id) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = id, .l_len = 1};
    return syscall(SYS_fcntl, memory_file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void agent_sleep(uint32_t rung, long milliseconds) {
    struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    syscall(SYS_futex, &shared->doorbell, FUTEX_WAIT, rung, &limit);
    static uint32_t answered;
    uint32_t doorbell = JVM_LOAD(shared->doorbell);
    if (__atomic_exchange_n(&answered, doorbell, __ATOMIC_RELAXED) != doorbell)
        agent_start_services();
}

int64_t agent_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool keeps_thread(service *self, bool is_able) {
    pthread_mutex_lock(&threads_lock);
    /* A Wick that comes just after the look must not count on this thread. */
    __atomic_store_n(&shared->is_served[self->id], 0, __ATOMIC_SEQ_CST);
    bool keeps = is_able && agent_is_wanted(self->id);
    JVM_STORE(shared->is_served[self->id], keeps);
    pthread_mutex_unlock(&threads_lock);
    return keeps;
}

JNIEnv *agent_attach_thread(void) {
    JNIEnv *jni = NULL;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, "wick-agent", JVM_LOAD(system_group)};
    jint error = environment_attach(&jni, &arguments);
    prctl(PR_SET_NAME, arguments.name);
    return error ? NULL : jni;
}

/* A thread joins the job's own group by default, and a job that waits for Thread.activeCount() to
 * fall would never end. Only an attached thread can name the group above that. */
static JNIEnv *move_to_system_group(JNIEnv *jni, jvmtiEnv *jvmti) {
    jint count = 0;
    jthreadGroup *groups = NULL;
    if ((*jvmti)->GetTopThreadGroups(jvmti, &count, &groups))
        return jni;
    JVM_STORE(system_group, (*jni)->NewGlobalRef(jni, groups[0]));
    (*jvmti)->Deallocate(jvmti, (unsigned char *)groups);
    (*java_vm)->DetachCurrentThread(java_vm);
    return agent_attach_thread();
}

static void *run_service(void *data) {
    service *self = data;
    bool is_placed = JVM_LOAD(system_group) != NULL;
    JNIEnv *jni = agent_attach_thread();
    while (keeps_thread(self, jni != NULL)) {
        if (!self->jvmti)
            self->jvmti = environment_new(jni);
        if (self->jvmti && !is_placed) {
            is_placed = true;
            jni = move_to_system_group(jni, self->jvmti);
            continue;
        }
        if (self->jvmti)
            self->serve(jni, self->jvmti);
        (*jni)->ExceptionClear(jni);
        agent_sleep(JVM_LOAD(shared->doorbell), 20);
    }
    if (jni)
        (*java_vm)->DetachCurrentThread(java_vm);
    return NULL;
}

void agent_start_services(void) {
    pthread_mutex_lock(&threads_lock);
    for (jvm_service id = 0; id < JVM_SERVICES; id++) {
        pthread_t thread;
        if (!shared->is_served[id] && agent_is_wanted(id) &&
            pthread_create(&thread, NULL, run_service, &services[id]) == 0) {
            JVM_STORE(shared->is_served[id], 1);
            pthread_detach(thread);
        }
    }
    pthread_mutex_unlock(&threads_lock);
}

bool agent_prepare(JavaVM *vm) {
    java_vm = vm;
    if (shared)
        return true;
    int file = (int)syscall(SYS_memfd_create, JVM_AGENT_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    if (file >= 0 && ftruncate(file, sizeof *shared) == 0 &&
        syscall(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        memory = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        close(file);
        return false;
    }
    /* A core dump would otherwise fill in every page. */
    madvise(memory, sizeof *shared, MADV_DONTDUMP);
    shared = memory;
    memory_file = file;
    return true;
}

__attribute__((visibility("default"))) jint Agent_OnAttach(JavaVM *vm, char *options,
                                                           void *reserved) {
    (void)reserved;
    if (!agent_prepare(vm))
        return JNI_ENOMEM;
    if (options && strcmp(options, JVM_ORDER_RUN) != 0)
        shared->library = (int)syscall(SYS_openat, AT_FDCWD, options, O_RDONLY | O_CLOEXEC);
    else
        agent_start_services();
    return JNI_OK;
}

/* For an agent that is on the JVM's command line: the job is held until Wick is ready for it. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "environment.h"

enum {
    LONGEST_HOLD_MS = 10000
};

#define IMPORTED extern __attribute__((weak, visibility("default")))
IMPORTED char *program_invocation_name, *gHotSpotVMStructs;
IMPORTED uint64_t gHotSpotVMStructEntryArrayStride, gHotSpotVMStructEntryFieldNameOffset,
    gHotSpotVMStructEntryAddressOffset;

static uint32_t awaited;
static pid_t parent;

static void *find_static_field(const char *wanted) {
    for (const char *row = &gHotSpotVMStructs ? gHotSpotVMStructs : NULL; row;
         row += gHotSpotVMStructEntryArrayStride) {
        const char *name = *(char *const *)(row + gHotSpotVMStructEntryFieldNameOffset);
        if (!name)
            break;
        if (strcmp(name, wanted) == 0)
            return *(void *const *)(row + gHotSpotVMStructEntryAddressOffset);
    }
    return NULL;
}

/* Programs such as JMH start further JVMs with their own options, and this one would stop those. It
 * goes from the JVM's list, and on the kernel's command line it becomes a property. */
static void hide_option(void) {
    char ***options = find_static_field("_jvm_args_array");
    int *count = find_static_field("_num_jvm_args");
    for (int i = 0; options && count && i < *count; i++)
        if (jvm_starts_with((*options)[i], JVM_AGENT_OPTION))
            memmove(*options + i, *options + i + 1, (--*count - i) * sizeof **options);
    char *name = &program_invocation_name ? program_invocation_name : NULL;
    char *option = name ? strstr(name + strlen(name) + 1, JVM_AGENT_OPTION) : NULL;
    static const char PROPERTY[sizeof "-agentpath:" - 1] = "-Dwick.jvm=";
    if (option)
        memcpy(option, PROPERTY, sizeof PROPERTY);
}

static void hold(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti, (void)jni, (void)thread;
    JVM_STORE(shared->is_held, 1);
    agent_start_services();
    for (int64_t limit_ms = agent_now_ms() + LONGEST_HOLD_MS;
         awaited & ~JVM_LOAD(shared->released) && getppid() == parent && agent_now_ms() < limit_ms;)
        agent_sleep(JVM_LOAD(shared->doorbell), 5);
    JVM_STORE(shared->is_held, 0);
    JVM_STORE(shared->is_starting, 0);
}

static uint32_t take_number(char **text) {
    uint32_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (**text - '0');
    *text += **text == ',';
    return number;
}

/* The options are the library's descriptor, the services to wait for, and whether the job may be
 * debugged. Whatever fails, it must start. */
JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    hide_option();
    int library = (int)take_number(&options);
    awaited = take_number(&options);
    parent = getppid();
    syscall(SYS_fcntl, library, F_SETFD, FD_CLOEXEC);
    jvmtiEnv *jvmti = environment_new_at_start(vm);
    jvmtiEventCallbacks callbacks = {.VMInit = hold};
    if (!jvmti || !agent_prepare(vm))
        return JNI_OK;
    if (take_number(&options))
        debug_reserve(jvmti);
    shared->library = library;
    shared->is_starting =
        !(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) &&
        !(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    return JNI_OK;
}

/* A thread that has used a period of CPU time gets a SIGTRAP, and copies its registers and stack
 * for Wick to walk. The kernel sends that signal only on the way back to user code, so no system
 * call is ever interrupted. SIGPROF stays free for other profilers. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "agent.h"

enum {
    TRAP_FROM_PERF = 6,
    PERF_DATA_WORD = 3, /* of a siginfo_t, where a timer's value is too */
    PAUSE_MS = 100,
    PAGE = 4096
};

static struct sigaction earlier_action;
static intptr_t jni_offset; /* of the JNIEnv inside a JavaThread */
static struct { uint32_t anchor, state, stack_base, stack_size; } offsets;
static bool is_sampling;
static struct {
    int32_t tid;
    int id;
} timers[JVM_SLOTS];

static void copy_thread(jvm_slot *slot, const char *thread, const greg_t *registers) {
    jvm_moment moment = {
        .top = {registers[REG_RSP], registers[REG_RIP], registers[REG_RBP]},
        .r13 = registers[REG_R13],
        .rax = registers[REG_RAX],
        .anchor = *(const jvm_anchor *)(thread + offsets.anchor),
        .base = *(const uint64_t *)(thread + offsets.stack_base),
        .state = *(const uint32_t *)(thread + offsets.state),
    };
    /* Native code may run on a stack of its own. The anchor's return address lies just below it. */
    uint64_t stack_size = *(const uint64_t *)(thread + offsets.stack_size);
    bool has_left_java = moment.anchor.sp && moment.state != JVM_THREAD_IN_JAVA;
    moment.start = has_left_java ? moment.anchor.sp - 16 : moment.top.sp;
    uint64_t size = moment.base - moment.start;
    if (size <= stack_size && (has_left_java || moment.state == JVM_THREAD_IN_JAVA))
        moment.size = size < JVM_STACK_BYTES ? size : JVM_STACK_BYTES;

    uint32_t sequence = slot->sequence | 1;
    JVM_STORE(slot->sequence, sequence);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    slot->moment = moment;
    /* Unlike memcpy, this is not bound lazily and leaves the vector registers alone. */
    void *to = slot->stack;
    size = moment.size;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(moment.start), "+c"(size) : : "memory");
    JVM_STORE(slot->sequence, sequence + 1);
}

static void pass_on(int number, siginfo_t *info, void *context) {
    if (earlier_action.sa_handler == SIG_DFL) {
        sigaction(number, &earlier_action, NULL);
        raise(number);
    } else if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(number, info, context);
    } else if (earlier_action.sa_handler != SIG_IGN) {
        earlier_action.sa_handler(number);
    }
}

static void on_trap(int number, siginfo_t *info, void *context) {
    uint64_t slot = ((const uint64_t *)info)[PERF_DATA_WORD] - JVM_SIGNAL_TAG;
    if ((info->si_code != TRAP_FROM_PERF && info->si_code != SI_TIMER) || slot >= JVM_SLOTS) {
        pass_on(number, info, context);
        return;
    }
    int saved = errno;
    char *jni = NULL;
    if (JVM_LOAD(is_sampling) &&
        (*java_vm)->GetEnv(java_vm, (void **)&jni, JNI_VERSION_1_8) == JNI_OK)
        copy_thread(&shared->stacks.slots[slot], jni - jni_offset,
                    ((ucontext_t *)context)->uc_mcontext.gregs);
    errno = saved;
}

/* The handler stays for good, since a signal may be under way when sampling stops. */
static bool handle_traps(void) {
    struct sigaction now, action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (sigaction(SIGTRAP, NULL, &now) != 0)
        return false;
    /* Whoever has come after may pass signals on to here, and they must not go round. */
    static bool is_installed;
    if (is_installed)
        return now.sa_sigaction == on_trap;
    earlier_action = now;
    return is_installed = sigaction(SIGTRAP, &action, NULL) == 0;
}

/* Compilers describe only safepoints unless they are told otherwise. A JVM answers the first
 * retransformation by a late agent by discarding all compiled code, which then gets compiled again
 * with full descriptions. */
static void describe_all_code(JNIEnv *jni, jvmtiEnv *jvmti, bool *option) {
    if (!option || *option)
        return;
    *option = true;
    jvmtiCapabilities wanted = {.can_retransform_classes = 1};
    jclass any = (*jni)->FindClass(jni, "java/lang/Void");
    if (any && (*jvmti)->AddCapabilities(jvmti, &wanted) == JVMTI_ERROR_NONE) {
        (*jvmti)->RetransformClasses(jvmti, 1, &any);
        (*jvmti)->RelinquishCapabilities(jvmti, &wanted);
    }
}

static void list_names(JNIEnv *jni, jvmtiEnv *jvmti, jfieldID native_thread) {
    jvm_shared_stacks *stacks = &shared->stacks;
    jint count = 0;
    jthread *threads = NULL;
    if ((*jni)->PushLocalFrame(jni, 16) != JNI_OK)
        return;
    (*jvmti)->GetAllThreads(jvmti, &count, &threads);
    JVM_STORE(stacks->names_sequence, stacks->names_sequence | 1);
    uint32_t listed = 0;
    for (jint i = 0; i < count && listed < JVM_NAMES; i++) {
        jvmtiThreadInfo info;
        if ((*jvmti)->GetThreadInfo(jvmti, threads[i], &info) != JVMTI_ERROR_NONE)
            continue;
        jvm_thread_name *row = &stacks->names[listed++];
        row->thread = (*jni)->GetLongField(jni, threads[i], native_thread);
        strncpy(row->name, info.name, sizeof row->name - 1);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)info.name);
    }
    stacks->name_count = listed;
    JVM_STORE(stacks->names_sequence, stacks->names_sequence + 1);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)threads);
    (*jni)->PopLocalFrame(jni, NULL);
}

static void set_timer(uint32_t slot, int32_t tid) {
    if (timers[slot].tid == tid)
        return;
    if (timers[slot].tid)
        syscall(SYS_timer_delete, timers[slot].id);
    timers[slot].tid = 0;
    struct {
        uint64_t value;
        int signal, notify, tid, padding[11];
    } event = {JVM_SIGNAL_TAG + slot, SIGTRAP, SIGEV_THREAD_ID, tid, {0}};
    int thread_clock = (int)(~(uint32_t)tid << 3 | 6);
    if (!tid || syscall(SYS_timer_create, thread_clock, &event, &timers[slot].id) != 0)
        return;
    timers[slot].tid = tid;
    struct timespec period = {.tv_nsec = shared->stacks.timer_period_ns % 1000000000};
    syscall(SYS_timer_settime, timers[slot].id, 0, &(struct itimerspec){period, period}, NULL);
}

static jfieldID find_native_thread_field(JNIEnv *jni, jvmtiEnv *jvmti) {
    jthread self = NULL;
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    jfieldID field = class ? (*jni)->GetFieldID(jni, class, "eetop", "J") : NULL;
    if (!field || (*jvmti)->GetCurrentThread(jvmti, &self) != JVMTI_ERROR_NONE)
        return NULL;
    jni_offset = (intptr_t)jni - (*jni)->GetLongField(jni, self, field);
    return field;
}

void stacks_serve(JNIEnv *jni, jvmtiEnv *jvmti) {
    jvm_shared_stacks *stacks = &shared->stacks;
    jfieldID native_thread = find_native_thread_field(jni, jvmti);
    if (!JVM_LOAD(stacks->is_wanted) || !native_thread || !handle_traps())
        return;
    offsets.anchor = stacks->anchor_offset;
    offsets.state = stacks->state_offset;
    offsets.stack_base = stacks->stack_base_offset;
    offsets.stack_size = stacks->stack_size_offset;
    list_names(jni, jvmti, native_thread);
    JVM_STORE(is_sampling, true);
    JVM_STORE(stacks->is_ready, 1);
    describe_all_code(jni, jvmti, (bool *)stacks->debug_option);

    for (uint32_t listed = 0; agent_is_wanted(JVM_SERVICE_STACKS);) {
        uint32_t rung = JVM_LOAD(shared->doorbell), asked = JVM_LOAD(stacks->names_asked);
        JVM_STORE(stacks->is_ready, 1); /* another Wick may have taken over between two looks */
        for (uint32_t slot = 0; slot < JVM_SLOTS; slot++)
            set_timer(slot, JVM_LOAD(stacks->timer_tids[slot]));
        if (asked != listed)
            list_names(jni, jvmti, native_thread);
        listed = asked;
        agent_sleep(rung, PAUSE_MS);
    }

    JVM_STORE(stacks->is_ready, 0);
    JVM_STORE(is_sampling, false);
    for (uint32_t slot = 0; slot < JVM_SLOTS; slot++)
        set_timer(slot, 0);
    uintptr_t first_page = ((uintptr_t)stacks->slots + PAGE - 1) / PAGE * PAGE;
    madvise((void *)first_page, (uintptr_t)(shared + 1) - first_page, MADV_REMOVE);
}

#include "threads.h"

#include "values.h"

/* What the headers of Java 17 lack. Functions count from 1. */
enum {
    VIRTUAL_THREADS_CAPABILITY = 44,
    SUSPEND_ALL_VIRTUAL_THREADS = 118,
    RESUME_ALL_VIRTUAL_THREADS = 119,
    FRAMES_TO_CHOOSE_BY = 64
};

static jvmtiExtensionFunction get_mounted; /* NULL without virtual threads */
static writer suspended;                   /* global references */

void threads_prepare(task *self) {
    jvmtiCapabilities wanted = {0};
    ((uint8_t *)&wanted)[VIRTUAL_THREADS_CAPABILITY / 8] = 1 << VIRTUAL_THREADS_CAPABILITY % 8;
    jint count = 0;
    jvmtiExtensionFunctionInfo *functions = NULL;
    if (get_mounted || TI(AddCapabilities, &wanted) ||
        TI(GetExtensionFunctions, &count, &functions))
        return;
    task_keep(self, functions);
    for (jint i = 0; i < count; i++)
        if (strcmp(functions[i].id, "com.sun.hotspot.functions.GetVirtualThread") == 0)
            get_mounted = functions[i].func;
}

static void for_all_virtual(task *self, int function) {
    typedef jvmtiError for_all(jvmtiEnv *, jint count, const jthread *except);
    jthread current = NULL;
    if (!get_mounted || TI(GetCurrentThread, &current))
        return;
    bool is_virtual =
        !JNI(self, GetLongField, current, JNI(self, GetFieldID, known.thread, "eetop", "J"));
    ((for_all *const *)*debug_jvmti)[function - 1](debug_jvmti, is_virtual, &current);
}

static bool is_the_jobs(task *self, jthread thread) {
    jvmtiThreadInfo info = {0};
    jvmtiThreadGroupInfo group = {0};
    if (TI(GetThreadInfo, thread, &info))
        return false;
    task_keep(self, info.name);
    if (!info.thread_group || TI(GetThreadGroupInfo, info.thread_group, &group))
        return false;
    task_keep(self, group.name);
    return group.parent && strcmp(info.name, "wick-agent") != 0;
}

static bool is_carrier(task *self, jthread thread) {
    return get_mounted && strcmp(descriptor_of(self, JNI(self, GetObjectClass, thread)),
                                 "Ljdk/internal/misc/CarrierThread;") == 0;
}

static void remember(task *self, jthread thread) {
    thread = JNI(self, NewGlobalRef, thread);
    put_bytes(&suspended, (const void *)&thread, sizeof(jthread));
}

/* Returns whether it found any that ran, since those may have started more. */
static bool suspend_round(task *self, bool lists_mounted) {
    jint count = 0;
    jthread *threads = NULL, current = NULL;
    TI(GetCurrentThread, &current);
    TI(GetAllThreads, &count, &threads);
    task_keep(self, (void *)threads);
    bool any = false;
    for (jint i = 0; i < count; i++) {
        jthread mounted = NULL;
        if (is_carrier(self, threads[i])) {
            if (lists_mounted && !get_mounted(debug_jvmti, threads[i], &mounted) && mounted &&
                !JNI(self, IsSameObject, mounted, current))
                remember(self, mounted);
        } else if (!JNI(self, IsSameObject, threads[i], current) && is_the_jobs(self, threads[i]) &&
                   !TI(SuspendThread, threads[i])) {
            remember(self, threads[i]);
            any = true;
        }
    }
    return any;
}

void threads_suspend(task *self) {
    for_all_virtual(self, SUSPEND_ALL_VIRTUAL_THREADS);
    for (bool is_first = true; suspend_round(self, is_first);)
        is_first = false;
}

const jthread *threads_list(jint *count) {
    *count = (jint)(suspended.size / sizeof(jthread));
    return (const jthread *)suspended.data;
}

void threads_resume(task *self) {
    jint count = 0;
    const jthread *threads = threads_list(&count);
    for_all_virtual(self, RESUME_ALL_VIRTUAL_THREADS);
    for (jint i = 0; i < count; i++) {
        TI(ResumeThread, threads[i]);
        JNI(self, DeleteGlobalRef, threads[i]);
    }
    free(suspended.data);
    suspended = (writer){0};
}

/* One that works comes before one that waits, and one in the job's code before any other. */
static int rank(task *outer, jthread thread) {
    scoped_task self = task_begin(outer->jni);
    jvmtiFrameInfo frames[FRAMES_TO_CHOOSE_BY];
    jint count = 0, state = 0;
    if (TI(GetStackTrace, thread, 0, FRAMES_TO_CHOOSE_BY, frames, &count) || !count)
        return 0;
    TI(GetThreadState, thread, &state);
    bool is_own = false, works = state & JVMTI_THREAD_STATE_RUNNABLE && frames[0].location >= 0;
    for (jint i = 0; i < count && !is_own; i++)
        is_own = !is_jdk_method(&self, frames[i].method);
    return 1 + works + 2 * is_own;
}

jthread threads_choose(task *self) {
    jint count = 0;
    const jthread *threads = threads_list(&count);
    jthread best = NULL;
    for (int i = 0, best_rank = 0; i < count; i++) {
        int each = rank(self, threads[i]);
        best = each > best_rank ? threads[i] : best;
        best_rank = each > best_rank ? each : best_rank;
    }
    return best;
}

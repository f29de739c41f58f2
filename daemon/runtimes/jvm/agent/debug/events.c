#include "events.h"

#include "steps.h"
#include "stops.h"

static uint32_t exceptions;

static void stop_for(task *self, jthread thread, stop_cause cause) {
    set_mark(MARK_IS_OURS, true);
    stops_stop_here(self, thread, cause);
    set_mark(MARK_IS_OURS, false);
}

static void stop_at(task *self, jthread thread, jmethodID method, jlocation location,
                    bool ends_step) {
    set_mark(MARK_IS_OURS, true);
    hits hit = stops_test(self, thread, method, location);
    if (hit.count || ends_step)
        stops_stop_here(self, thread, (stop_cause){hit.count ? "breakpoint" : "step", .hit = hit});
    set_mark(MARK_IS_OURS, false);
}

static jvm_step step_of(task *self, jthread thread) {
    debug_lock();
    jvm_step kind = steps_of(self, thread);
    debug_unlock();
    return kind;
}

static void on_step(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                    jlocation location) {
    (void)jvmti;
    if (has_mark(MARK_IS_OURS))
        return;
    scoped_task self = task_begin(jni);
    debug_lock();
    bool has_arrived = steps_of(&self, thread) && steps_arrive(&self, method, location);
    bool has_popped = steps_of(&self, thread) >= JVM_STEP_POP;
    debug_unlock();
    if (!has_arrived)
        return;
    if (has_popped)
        stop_for(&self, thread, (stop_cause){.reason = "step"});
    else
        stop_at(&self, thread, method, location, true);
    /* The JVM reports a breakpoint after a step to the same place. */
    set_mark(MARK_SKIPS_BREAKPOINT,
             breakpoints_have(0, method, location) && step_of(&self, thread) < JVM_STEP_POP);
}

static void on_breakpoint(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                          jlocation location) {
    (void)jvmti;
    if (has_mark(MARK_IS_OURS))
        return;
    if (has_mark(MARK_SKIPS_BREAKPOINT)) {
        set_mark(MARK_SKIPS_BREAKPOINT, false);
        return;
    }
    scoped_task self = task_begin(jni);
    if (breakpoints_have(FOR_START, method, location)) {
        breakpoints_remove(FOR_START);
        stop_for(&self, thread, (stop_cause){.reason = "start"});
        return;
    }
    debug_lock();
    jvm_step kind = steps_of(&self, thread);
    bool ends_step = kind && breakpoints_have(FOR_STEP, method, location) && steps_return() &&
                     steps_arrive(&self, method, location);
    debug_unlock();
    if (kind < JVM_STEP_POP)
        stop_at(&self, thread, method, location, ends_step);
}

static void on_method_entry(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method) {
    (void)jvmti;
    if (has_mark(MARK_IS_OURS))
        return;
    scoped_task self = task_begin(jni);
    debug_lock();
    if (steps_of(&self, thread))
        steps_enter(&self, method);
    debug_unlock();
}

/* The JDK throws and catches a great deal on its own, as in loading any class. */
static void on_exception(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                         jlocation location, jobject exception, jmethodID catcher,
                         jlocation handler) {
    (void)jvmti, (void)location;
    if (has_mark(MARK_IS_OURS))
        return;
    scoped_task self = task_begin(jni);
    debug_lock();
    if (catcher && steps_of(&self, thread))
        steps_throw(catcher, handler);
    debug_unlock();
    if (!(JVM_LOAD(exceptions) & (catcher ? JVM_CAUGHT : JVM_UNCAUGHT)))
        return;
    if (!catcher || !is_jdk_method(&self, method) || !is_jdk_method(&self, catcher))
        stop_for(&self, thread, (stop_cause){"exception", .exception = exception});
}

static void on_class(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class) {
    (void)jvmti, (void)thread;
    scoped_task self = task_begin(jni);
    breakpoints_on_class(&self, class);
}

bool events_prepare(void) {
    jvmtiEventCallbacks callbacks = {.SingleStep = on_step,
                                     .Breakpoint = on_breakpoint,
                                     .MethodEntry = on_method_entry,
                                     .Exception = on_exception,
                                     .ClassPrepare = on_class};
    return !TI(SetEventCallbacks, &callbacks, sizeof callbacks) &&
           !TI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_BREAKPOINT, NULL);
}

void events_choose_exceptions(uint32_t choice) {
    JVM_STORE(exceptions, choice);
    TI(SetEventNotificationMode, choice ? JVMTI_ENABLE : JVMTI_DISABLE, JVMTI_EVENT_EXCEPTION,
       NULL);
}

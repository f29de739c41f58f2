/* The debugger's own thread. It runs none of the job's code, so it can always let the job go. */
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "evaluate.h"
#include "events.h"
#include "message.h"
#include "stops.h"
#include "threads.h"

enum {
    PAUSE_MS = 100,
    GRACE_MS = 1000
};

static const jvmtiCapabilities CAPABILITIES = {.can_generate_breakpoint_events = 1,
                                               .can_generate_single_step_events = 1,
                                               .can_generate_method_entry_events = 1,
                                               .can_generate_exception_events = 1,
                                               .can_access_local_variables = 1,
                                               .can_get_line_numbers = 1,
                                               .can_get_source_file_name = 1,
                                               .can_get_bytecodes = 1,
                                               .can_pop_frame = 1,
                                               .can_suspend = 1,
                                               .can_signal_thread = 1};

/* HotSpot grants these later only if an agent had them at its start. Some are for one agent at a
 * time, and JDWP would end the JVM without them, so they are given back. */
void debug_reserve(jvmtiEnv *jvmti) {
    if (!(*jvmti)->AddCapabilities(jvmti, &CAPABILITIES))
        (*jvmti)->RelinquishCapabilities(jvmti, &CAPABILITIES);
}

static void *work(void *unused) {
    JNIEnv *jni = agent_attach_thread();
    if (!jni)
        return unused;
    set_mark(MARK_IS_OURS, true);
    stops_work(jni);
    (*java_vm)->DetachCurrentThread(java_vm);
    return unused;
}

static jvm_debug_failure turn_on(JNIEnv *jni) {
    scoped_task self = task_begin(jni);
    jvmtiCapabilities possible = {0};
    TI(GetPotentialCapabilities, &possible);
    if (TI(AddCapabilities, &CAPABILITIES))
        return possible.can_access_local_variables && !possible.can_suspend ? JVM_HAS_DEBUGGER
                                                                            : JVM_NOT_PREPARED;
    set_mark(MARK_IS_OURS, true);
    if (!debug_lock_create() || !values_prepare(&self) || !events_prepare())
        return JVM_LACKS_ROOM;
    threads_prepare(&self);
    stops_allow(&self, true);
    pthread_t worker;
    if (pthread_create(&worker, NULL, work, NULL) != 0)
        return JVM_LACKS_ROOM;
    pthread_detach(worker);
    if (shared->debug.stops_at_start)
        breakpoints_await_start();
    return JVM_DEBUGGABLE;
}

static void turn_off(JNIEnv *jni) {
    scoped_task self = task_begin(jni);
    events_choose_exceptions(0);
    breakpoints_clear();
    stops_allow(&self, false);
    /* An Error could leave the job's data half changed, so it is for those that do not end. */
    for (int64_t end_ms = agent_now_ms() + GRACE_MS;
         evaluations_limit(&self, 0) && agent_now_ms() < end_ms;)
        usleep(1000);
    evaluations_limit(&self, INT64_MAX);
}

static void take_request(JNIEnv *jni) {
    static jvm_request request;
    request = shared->debug.request;
    JVM_STORE(shared->debug.has_request, 0);
    syscall(SYS_futex, &shared->debug.has_request, FUTEX_WAKE, INT32_MAX);
    scoped_task self = task_begin(jni);
    writer answer = {0};
    if (request.verb == JVM_DO_PAUSE)
        stops_pause(&self, request.id);
    /* The reply must come before any stop that follows from it. */
    debug_lock();
    if (request.verb == JVM_DO_BREAK)
        say(&answer, "\"line\":%d", breakpoints_add(&self, &request));
    else if (request.verb == JVM_DO_UNBREAK)
        breakpoints_remove(request.breakpoint);
    else if (request.verb == JVM_DO_EXCEPTIONS)
        events_choose_exceptions(request.choice);
    else if (request.verb == JVM_DO_RESUME)
        stops_resume(&self, request.choice);
    else if (request.verb != JVM_DO_PAUSE)
        stops_ask(&self, &request);
    if (self.error || (request.verb <= JVM_DO_RESUME && request.verb != JVM_DO_PAUSE))
        message_reply(&self, request.id, &answer);
    debug_unlock();
}

static void look_after(JNIEnv *jni, uint32_t *retransformations) {
    scoped_task self = task_begin(jni);
    evaluations_limit(&self, agent_now_ms());
    uint32_t now = JVM_LOAD(agent_retransformations);
    if (now != *retransformations)
        breakpoints_bind_again(&self);
    *retransformations = now;
}

void debug_serve(JNIEnv *jni, jvmtiEnv *jvmti) {
    jvm_shared_debug *debug = &shared->debug;
    debug_jvmti = jvmti;
    bool is_on = false;
    for (uint32_t retransformations = 0; agent_is_wanted(JVM_SERVICE_DEBUG);) {
        uint32_t rung = JVM_LOAD(shared->doorbell), asked = JVM_LOAD(debug->asked);
        if (asked != debug->answered) {
            if (is_on)
                turn_off(jni);
            debug->has_request = debug->message_size = 0;
            bool is_wanted = JVM_LOAD(debug->is_wanted);
            debug->failure = is_wanted ? turn_on(jni) : JVM_DEBUGGABLE;
            is_on = is_wanted && !debug->failure;
            JVM_STORE(debug->answered, asked);
        }
        if (is_on && JVM_LOAD(debug->has_request))
            take_request(jni);
        if (is_on)
            look_after(jni, &retransformations);
        agent_sleep(rung, PAUSE_MS);
    }
    if (is_on)
        turn_off(jni);
}

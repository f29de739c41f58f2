#include "stops.h"

#include <unistd.h>

#include "inspect.h"
#include "message.h"
#include "steps.h"
#include "threads.h"

enum {
    LONGEST_DRAIN_MS = 3000
};

typedef struct question {
    struct question *next;
    jvm_request request;
} question;

static uint32_t debugger; /* a number for each, and 0 while there is none */
static uint32_t stop;     /* likewise */
static uint32_t last_number;
static position stopped;
static bool is_hosted; /* by the stopped thread */
static question *questions;
static bool is_stopping;
static int tests_under_way;

hits stops_test(task *self, jthread thread, jmethodID method, jlocation location) {
    debug_lock();
    while (stop || is_stopping)
        debug_wait();
    tests_under_way++;
    debug_unlock();
    hits hit = breakpoints_test(self, thread, method, location);
    debug_lock();
    tests_under_way--;
    debug_unlock();
    return hit;
}

/* A thread that was held inside a condition would keep its locks, such as a class loader's, from
 * the expressions of the stop. This lets go of the debugger's lock meanwhile. */
static void drain_tests(void) {
    is_stopping = true;
    for (int64_t end_ms = agent_now_ms() + LONGEST_DRAIN_MS;
         tests_under_way && agent_now_ms() < end_ms;) {
        debug_unlock();
        usleep(200);
        debug_lock();
    }
    is_stopping = false;
    debug_notify();
}

static void begin_stop(task *self, jthread thread, const stop_cause *cause) {
    steps_end(self);
    stop = ++last_number;
    stopped =
        (position){JNI(self, NewGlobalRef, thread), .is_chosen = is_hosted && !cause->exception};
    TI(GetFrameLocation, thread, 0, &stopped.method, &stopped.location);
    TI(GetFrameCount, thread, &stopped.depth);
    writer event = {0};
    say(&event, "{\"event\":\"stopped\",\"reason\":\"%s\",\"breakpoints\":[", cause->reason);
    for (uint32_t i = 0; i < cause->hit.count; i++)
        say(&event, "%u", cause->hit.numbers[i]);
    say(&event, "],\"thread\":");
    say_thread(self, &event, thread);
    if (cause->exception) {
        say(&event, "\"exception\":");
        say_value(self, &event, reference(cause->exception));
    }
    message_send(&event);
}

static void end_stop(task *self) {
    inspect_forget(self);
    if (!stop)
        return;
    JNI(self, DeleteGlobalRef, stopped.thread);
    threads_resume(self);
    stop = 0;
    is_hosted = false;
    debug_notify();
}

void stops_resume(task *self, jvm_step step) {
    debug_lock();
    steps_begin(self, &stopped, stop ? step : JVM_STEP_NONE);
    end_stop(self);
    debug_unlock();
}

void stops_allow(task *self, bool is_allowed) {
    debug_lock();
    stops_resume(self, JVM_STEP_NONE);
    debugger = is_allowed ? ++last_number : 0;
    for (question *each; (each = questions); free(each))
        questions = each->next;
    debug_notify();
    debug_unlock();
}

void stops_pause(task *self, int64_t request) {
    debug_lock();
    jthread chosen = NULL;
    if (!stop && !is_stopping) {
        drain_tests();
        threads_suspend(self);
        chosen = threads_choose(self);
    }
    if (stop || is_stopping || chosen) {
        message_reply(self, request, &(writer){0});
    } else {
        threads_resume(self);
        task_fail(self, "no thread of the JVM runs Java code now; try again");
    }
    if (chosen)
        begin_stop(self, chosen, &(stop_cause){.reason = "pause"});
    debug_unlock();
}

void stops_ask(task *self, const jvm_request *request) {
    question *made = malloc(sizeof *made), **link = &questions;
    if (!made) {
        task_fail(self, "the JVM is out of memory");
        return;
    }
    made->next = NULL;
    made->request = *request;
    debug_lock();
    while (*link)
        link = &(*link)->next;
    *link = made;
    debug_notify();
    debug_unlock();
}

static void say_threads(task *self, writer *to) {
    jint count = 0;
    const jthread *threads = threads_list(&count);
    say(to, "\"threads\":[");
    say_thread(self, to, stopped.thread);
    for (jint i = 0; i < count; i++) {
        scoped_task each = task_begin(self->jni);
        if (!JNI(self, IsSameObject, threads[i], stopped.thread))
            say_thread(&each, to, threads[i]);
    }
    say(to, "]");
}

/* Takes the lock as it is held, and lets go of it while Java code may run. */
static void answer_next(JNIEnv *jni) {
    scoped_task self = task_begin(jni);
    question *next = questions;
    const jvm_request *request = &next->request;
    uint32_t asker = debugger;
    questions = next->next;
    writer answer = {0};
    if (request->verb > JVM_DO_THREADS) {
        debug_unlock();
        inspect_answer(&self, request, &answer);
        debug_lock();
    } else if (!stop) {
        task_fail(&self, "the job is not stopped");
    } else if (request->verb == JVM_DO_THREADS) {
        say_threads(&self, &answer);
    } else if (inspect_enter_frame(&self, request->handle) &&
               steps_begin_popping(&self, &stopped, request->verb == JVM_DO_RESTART)) {
        end_stop(&self);
    }
    if (asker == debugger)
        message_reply(&self, request->id, &answer);
    else
        free(answer.data);
    free(next);
}

void stops_work(JNIEnv *jni) {
    debug_lock();
    for (uint32_t ours = debugger; ours && debugger == ours;) {
        if (questions && !is_hosted)
            answer_next(jni);
        else
            debug_wait();
    }
    debug_unlock();
}

/* A breakpoint may have been removed while its thread waited for its turn. */
static bool still_holds(jthread thread, stop_cause *cause) {
    jmethodID method = NULL;
    jlocation location = 0;
    TI(GetFrameLocation, thread, 0, &method, &location);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < cause->hit.count; i++)
        if (breakpoints_have(cause->hit.numbers[i], method, location))
            cause->hit.numbers[kept++] = cause->hit.numbers[i];
    cause->hit.count = kept;
    return kept || strcmp(cause->reason, "breakpoint") != 0;
}

void stops_stop_here(task *self, jthread thread, stop_cause cause) {
    debug_lock();
    uint32_t ours = debugger;
    while ((stop || is_stopping) && debugger == ours)
        debug_wait();
    if (debugger == ours)
        drain_tests();
    if (ours && debugger == ours && still_holds(thread, &cause)) {
        is_hosted = true;
        threads_suspend(self);
        begin_stop(self, thread, &cause);
        for (ours = stop; stop == ours;) {
            if (questions)
                answer_next(self->jni);
            else
                debug_wait();
        }
    }
    debug_unlock();
}

/* A thread that takes single steps is interpreted, and slow. So a call that is of no interest runs
 * freely, to a breakpoint just after it or at the handler of what it throws. A request for a
 * frame's pop would do, but cannot be taken back, and the job would stay slow after Wick has left.
 */
#include "steps.h"

#include "breakpoints.h"

static struct {
    jvm_step kind;
    position from;
    jint line;
    jint return_depth; /* while a call runs freely */
} step;

static void listen(jvmtiEvent event, bool is_on) {
    TI(SetEventNotificationMode, is_on ? JVMTI_ENABLE : JVMTI_DISABLE, event, step.from.thread);
}

static void follow(bool closely) {
    if (step.return_depth)
        breakpoints_remove(FOR_STEP);
    step.return_depth = 0;
    listen(JVMTI_EVENT_SINGLE_STEP, closely);
    listen(JVMTI_EVENT_METHOD_ENTRY, false);
    listen(JVMTI_EVENT_EXCEPTION, false);
}

void steps_end(task *self) {
    if (!step.kind)
        return;
    follow(false);
    JNI(self, DeleteGlobalRef, step.from.thread);
    step.kind = JVM_STEP_NONE;
}

void steps_begin(task *self, const position *from, jvm_step kind) {
    steps_end(self);
    if (!kind)
        return;
    step.kind = kind;
    step.from = *from;
    step.from.thread = JNI(self, NewGlobalRef, from->thread);
    step.from.is_chosen &= is_jdk_method(self, from->method);
    step.line = line_at(self, from->method, from->location);
    follow(true);
}

bool steps_begin_popping(task *self, const position *from, bool restarts) {
    position goal = *from;
    goal.depth -= self->depth + 1;
    if (!JNI(self, IsSameObject, self->thread, from->thread))
        return task_fail(self, "only a frame of the thread that has stopped can be left");
    for (jint depth = 0; depth <= self->depth + 1; depth++) {
        jmethodID method = NULL;
        jlocation location = -1;
        if (TI(GetFrameLocation, from->thread, depth, &method, &location) || location < 0)
            return task_fail(self, "the JVM cannot leave a frame that is a thread's first, or has "
                                   "a native method above it or for its caller");
        goal.method = depth == self->depth ? method : goal.method;
    }
    jvmtiError error = TI(PopFrame, from->thread);
    if (error)
        return task_fail(self, "the JVM cannot leave this frame (JVMTI error %d)", error);
    steps_begin(self, &goal, restarts ? JVM_STEP_RESTART : JVM_STEP_POP);
    return true;
}

jvm_step steps_of(task *self, jthread thread) {
    return step.kind && JNI(self, IsSameObject, thread, step.from.thread) ? step.kind
                                                                          : JVM_STEP_NONE;
}

static bool is_of_interest(task *self, jmethodID method) {
    jint count = 0, modifiers = 0;
    if (!step.from.is_chosen && is_jdk_method(self, method))
        return false;
    lines_of(self, method, &count);
    TI(GetMethodModifiers, method, &modifiers);
    return count && !(modifiers & JVM_ACC_BRIDGE);
}

/* The bytecode after the one that a frame is at, or 0. */
static jlocation after_call(task *self, jmethodID method, jlocation location) {
    jint size = 0;
    unsigned char *code = NULL;
    if (TI(GetBytecodes, method, &size, &code) || !task_keep(self, code) || location >= size)
        return 0;
    static const uint8_t LENGTHS[JVM_OPC_MAX + 1] = JVM_OPCODE_LENGTH_INITIALIZER;
    uint8_t length = code[location] <= JVM_OPC_MAX ? LENGTHS[code[location]] : 0;
    return length && location + length < size ? location + length : 0;
}

/* Lets the thread run until it is in a frame of interest with at most `depth` under and in it. */
static void run_freely(task *self, jint now, jint depth) {
    jmethodID method = NULL;
    jlocation location = 0, next = 0;
    for (; depth > 0; depth--)
        if (!TI(GetFrameLocation, NULL, now - depth, &method, &location) && location >= 0 &&
            is_of_interest(self, method) && (next = after_call(self, method, location)))
            break;
    follow(false);
    step.return_depth = depth ? depth : -1;
    if (depth)
        breakpoints_mark(FOR_STEP, method, next);
    listen(JVMTI_EVENT_EXCEPTION, true);
    listen(JVMTI_EVENT_METHOD_ENTRY, step.kind == JVM_STEP_INTO);
}

static bool go_on_popping(jmethodID method, jint depth) {
    if (step.kind == JVM_STEP_ENTER)
        return method == step.from.method && depth > step.from.depth ? true
                                                                     : depth < step.from.depth;
    if (depth > step.from.depth)
        return TI(PopFrame, step.from.thread) != JVMTI_ERROR_NONE;
    if (step.kind == JVM_STEP_POP)
        return true;
    step.kind = JVM_STEP_ENTER;
    return false;
}

bool steps_arrive(task *self, jmethodID method, jlocation location) {
    jint depth = 0;
    TI(GetFrameCount, NULL, &depth);
    if (step.kind >= JVM_STEP_POP)
        return go_on_popping(method, depth);
    jint deepest =
        step.kind == JVM_STEP_INTO ? depth : step.from.depth - (step.kind == JVM_STEP_OUT);
    if (depth > deepest) {
        run_freely(self, depth, deepest);
        return false;
    }
    if (is_of_interest(self, method))
        return depth != step.from.depth || method != step.from.method ||
               line_at(self, method, location) != step.line;
    /* Code of the JDK's may call the job's again, as forEach does. */
    if (step.kind == JVM_STEP_OVER && depth < step.from.depth)
        step.kind = JVM_STEP_INTO;
    if (depth < step.from.depth)
        step.from.method = NULL;
    run_freely(self, depth, depth - 1);
    return false;
}

bool steps_return(void) {
    jint depth = 0;
    if (TI(GetFrameCount, NULL, &depth) || depth > step.return_depth)
        return false;
    follow(true);
    return true;
}

/* The event for a catch would come too late for the handler's first bytecode, which has its line.
 */
void steps_throw(jmethodID catcher, jlocation handler) {
    if (step.return_depth > 0)
        breakpoints_mark(FOR_STEP, catcher, handler);
}

void steps_enter(task *self, jmethodID method) {
    if (step.return_depth && is_of_interest(self, method))
        follow(true);
}

#include "evaluate.h"

#include "names.h"

/* What an expression's part stands for. */
typedef struct {
    value value;
    place from;
    jclass class;        /* if it names a class */
    const char *package; /* if it names nothing that is known */
} operand;

typedef struct {
    task *task;
    operand *stack;
    int size;
} machine;

typedef struct evaluation {
    struct evaluation *next;
    jthread thread;
    int64_t began_ms, limit_ms;
    bool was_ended;
} evaluation;

static evaluation *under_way;

static bool push(machine *self, value result) {
    self->stack[self->size++] = (operand){.value = result};
    return !self->task->error;
}

static bool push_place(machine *self, const place *from) {
    operand *top = &self->stack[self->size++];
    *top = (operand){.from = *from};
    return place_load(self->task, from, &top->value) ||
           task_fail(self->task, "%s is not available here", from->name);
}

static bool push_class_or_package(machine *self, jclass class, const char *name) {
    self->stack[self->size++] =
        (operand){{.type = 'V'}, .class = class, .package = class ? NULL : name};
    return !self->task->error;
}

static bool fail_unknown(task *self, const char *name) {
    return task_fail(self, "there is no variable, field or class named %.*s here",
                     (int)strcspn(name, "."), name);
}

/* After a failure it gives nothing, which no operation accepts. */
static value pop(machine *self) {
    operand top = self->stack[--self->size];
    if (top.package)
        fail_unknown(self->task, top.package);
    else if (top.class)
        task_fail(self->task, "a class is no value; add .class or a member");
    return top.value;
}

static bool push_name(machine *self, const char *name) {
    const place *variable = find_variable(self->task, name);
    return variable ? push_place(self, variable)
                    : push_class_or_package(self, find_class(self->task, name), name);
}

static bool is_array(task *self, value of) {
    jboolean answer = false;
    if (of.type == 'L' && of.object)
        TI(IsArrayClass, JNI(self, GetObjectClass, of.object), &answer);
    return answer;
}

/* The class and object that a member is sought in. */
static bool open_target(task *self, operand target, const char *name, enclosure *result) {
    if (target.package)
        return fail_unknown(self, target.package);
    if (!target.class && (target.value.type != 'L' || !target.value.object))
        return task_fail(self, "%s has no member %s",
                         target.value.type == 'L' ? "null" : "a primitive", name);
    *result = target.class ? (enclosure){target.class, NULL}
                           : (enclosure){JNI(self, GetObjectClass, target.value.object),
                                         target.value.object};
    return true;
}

static bool push_member(machine *self, const char *name) {
    task *work = self->task;
    operand target = self->stack[--self->size];
    enclosure of = {0};
    if (target.package) {
        name = task_format(work, "%s.%s", target.package, name);
        return push_class_or_package(self, find_class(work, name), name);
    }
    if (!open_target(work, target, name, &of))
        return false;
    if (target.class && strcmp(name, "class") == 0)
        return push(self, reference(target.class));
    if (is_array(work, target.value) && strcmp(name, "length") == 0)
        return push(self, (value){'I', .integer = JNI(work, GetArrayLength, of.object)});
    const place *field = find_field(work, of, name);
    if (field)
        return push_place(self, field);
    jclass nested = target.class ? find_nested_class(work, target.class, name) : NULL;
    return nested ? push_class_or_package(self, nested, name)
                  : task_fail(work, "there is no field named %s", name);
}

static jclass need_class(task *self, const char *name) {
    jclass class = find_class(self, name);
    if (!class)
        task_fail(self, "there is no class named %s", name);
    return class;
}

static bool push_call(machine *self, jvm_operation operation, const char *name, jint count) {
    task *work = self->task;
    value arguments[JVM_MOST_ARGUMENTS], result = {0};
    for (jint i = count; i-- > 0;)
        arguments[i] = pop(self);
    enclosure targets[MOST_ENCLOSURES] = {0};
    int target_count = 1;
    if (operation == JVM_CALL)
        target_count = list_enclosures(work, targets);
    else if (operation == JVM_NEW)
        targets[0].class = need_class(work, name);
    else
        open_target(work, self->stack[--self->size], name, targets);
    for (int i = 0; i < target_count && !work->error; i++) {
        call wanted = {targets[i].class, targets[i].object, operation == JVM_NEW ? "<init>" : name,
                       arguments, count};
        if (make_call(work, &wanted, &result))
            return push(self, result);
    }
    return task_fail(work, "there is no %s %s for those arguments",
                     operation == JVM_NEW ? "constructor of" : "method", name);
}

static bool push_element(machine *self) {
    value index = unbox(self->task, pop(self)), array = pop(self);
    if (!is_array(self->task, array) || !strchr("BCSI", index.type))
        return task_fail(self->task, "[] takes an array and an int");
    place element = element_of(self->task, array.object, (jint)index.integer);
    return push_place(self, &element);
}

static bool push_cast(machine *self, char type) {
    value from = unbox(self->task, pop(self));
    if (type == 'Z' ? from.type != 'Z' : !is_number(from))
        return task_fail(self->task, type == 'Z' ? "a boolean is needed" : "a number is needed");
    return push(self, cast_number(from, type));
}

static bool push_class_test(machine *self, const char *name, bool is_cast) {
    value tested = pop(self);
    jclass class = need_class(self->task, name);
    if (!class)
        return false;
    if (tested.type != 'V')
        tested = convert(self->task, tested, "Ljava/lang/Object;");
    bool passes = is_instance(self->task, tested, class);
    if (is_cast && !passes && tested.object)
        return task_fail(self->task, "the value is no %s", name);
    return push(self, is_cast ? tested : (value){'Z', .integer = passes});
}

static bool assign(machine *self) {
    value given = pop(self);
    place to = self->stack[self->size - 1].from;
    pop(self);
    return !self->task->error && place_store(self->task, &to, given) && push_place(self, &to);
}

static bool operate(machine *self, const char *sign, bool is_binary) {
    value right = pop(self), left = is_binary ? pop(self) : right, result = {0};
    return !self->task->error &&
           (is_binary ? apply_binary(self->task, sign, left, right, &result)
                      : apply_unary(self->task, *sign, right, &result)) &&
           push(self, result);
}

/* Literals are interned, as Java's are. */
static bool push_string(machine *self, const char *text) {
    jstring made = JNI(self->task, NewStringUTF, text);
    if (!task_check(self->task))
        return false;
    jmethodID intern = JNI(self->task, GetMethodID, known.string, "intern", "()Ljava/lang/String;");
    value result = reference(JNI(self->task, CallObjectMethod, made, intern));
    return task_check(self->task) && push(self, result);
}

static bool execute(machine *self, jvm_instruction now, const char *text, uint32_t *next) {
    switch (now.operation) {
    case JVM_PUSH:
        return push(self, (value){*text, .integer = now.number});
    case JVM_PUSH_STRING:
        return push_string(self, text);
    case JVM_NAME:
        return push_name(self, text);
    case JVM_MEMBER:
        return push_member(self, text);
    case JVM_INDEX:
        return push_element(self);
    case JVM_UNARY:
    case JVM_BINARY:
        return operate(self, text, now.operation == JVM_BINARY);
    case JVM_CAST:
        return push_cast(self, *text);
    case JVM_CHECK_CAST:
    case JVM_INSTANCE_OF:
        return push_class_test(self, text, now.operation == JVM_CHECK_CAST);
    case JVM_ASSIGN:
        return assign(self);
    case JVM_JUMP:
        *next = now.number;
        return true;
    case JVM_JUMP_UNLESS:
        if (push_cast(self, 'Z') && !pop(self).integer)
            *next = now.number;
        return !self->task->error;
    default:
        return push_call(self, now.operation, text, (jint)now.number);
    }
}

static bool run(task *work, const jvm_request *request, const jvm_program *program, value *result) {
    machine self = {work, .stack = task_allocate(work, program->count * sizeof(operand))};
    for (uint32_t next = 0; self.stack && next < program->count;) {
        jvm_instruction now = program->instructions[next++];
        if (!execute(&self, now, request->text + now.text, &next))
            return false;
    }
    if (self.stack)
        *result = pop(&self);
    return !work->error;
}

/* The Error may not have arrived yet, and must not reach the job. Nor must the interrupt that came
 * with it. */
static void absorb_ending(task *self, jthread thread, bool was_interrupted) {
    jmethodID holds =
        JNI(self, GetStaticMethodID, known.thread, "holdsLock", "(Ljava/lang/Object;)Z");
    if (holds)
        JNI(self, CallStaticBooleanMethod, known.thread, holds, thread);
    JNI(self, ExceptionClear);
    jmethodID clear = JNI(self, GetStaticMethodID, known.thread, "interrupted", "()Z");
    if (clear && !was_interrupted)
        JNI(self, CallStaticBooleanMethod, known.thread, clear);
    JNI(self, ExceptionClear);
    self->thrown = NULL;
    self->error = "it took too long, and was ended";
}

bool evaluate(task *self, const jvm_request *request, const jvm_program *program, value *result) {
    jthread thread = NULL;
    jint state = 0;
    TI(GetCurrentThread, &thread);
    TI(GetThreadState, thread, &state);
    debug_lock();
    evaluation ours = {under_way, JNI(self, NewGlobalRef, thread), agent_now_ms(),
                       .limit_ms = request->timeout_ms};
    under_way = &ours;
    debug_unlock();

    run(self, request, program, result);

    debug_lock();
    evaluation **link = &under_way;
    while (*link != &ours)
        link = &(*link)->next;
    *link = ours.next;
    debug_unlock();
    if (ours.was_ended)
        absorb_ending(self, thread, state & JVMTI_THREAD_STATE_INTERRUPTED);
    JNI(self, DeleteGlobalRef, ours.thread);
    return !self->error;
}

bool evaluations_limit(task *self, int64_t now_ms) {
    debug_lock();
    for (evaluation *each = under_way; each; each = each->next) {
        jint state = 0;
        TI(GetThreadState, each->thread, &state);
        /* A condition that another thread's stop has held is not slow. */
        if (state & JVMTI_THREAD_STATE_SUSPENDED)
            each->began_ms = agent_now_ms();
        if (each->was_ended || now_ms - each->began_ms < each->limit_ms)
            continue;
        /* With no constructor, since no Java code may run under the lock. */
        jobject error = JNI(self, AllocObject, known.error);
        each->was_ended = error && !TI(StopThread, each->thread, error);
    }
    bool any = under_way != NULL;
    debug_unlock();
    return any;
}

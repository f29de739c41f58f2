#include "evaluate.h"

enum {
    VARIABLE_ARITY_COST = 10000
};

typedef struct {
    jmethodID method;
    jclass class;
    const char *descriptor;
    jint modifiers, fixed; /* the arguments after so many go into an array */
    bool collects;
    int cost;
} candidate;

static jint count_parameters(const char *descriptor) {
    jint count = 0;
    for (const char *next = descriptor + 1; *next != ')'; next = skip_type(next))
        count++;
    return count;
}

static const char *parameter_for(const candidate *of, jint argument) {
    const char *next = of->descriptor + 1;
    for (jint i = 0; i < argument && i < of->fixed; i++)
        next = skip_type(next);
    return next + (argument >= of->fixed);
}

static void consider(task *self, const call *wanted, candidate each, candidate *best) {
    each.cost = each.collects ? VARIABLE_ARITY_COST : 0;
    for (jint i = 0; i < wanted->count; i++) {
        int cost = conversion_cost(self, wanted->arguments[i], parameter_for(&each, i), each.class);
        if (cost < 0)
            return;
        each.cost += cost;
    }
    if (!best->method || each.cost < best->cost)
        *best = each;
}

static void search_class(task *self, const call *wanted, jclass class, candidate *best) {
    jint count = 0;
    jmethodID *methods = NULL;
    TI(GetClassMethods, class, &count, &methods);
    task_keep(self, (void *)methods);
    for (jint i = 0; i < count; i++) {
        candidate each = {methods[i], .class = class};
        if (strcmp(name_of(self, each.method, &each.descriptor), wanted->name) != 0 ||
            TI(GetMethodModifiers, each.method, &each.modifiers) ||
            (!wanted->object && !(each.modifiers & JVM_ACC_STATIC) && *wanted->name != '<'))
            continue;
        each.fixed = count_parameters(each.descriptor);
        if (each.fixed == wanted->count)
            consider(self, wanted, each, best);
        each.collects = true;
        if (each.modifiers & JVM_ACC_VARARGS && --each.fixed <= wanted->count &&
            *parameter_for(&each, each.fixed) == 'L')
            consider(self, wanted, each, best);
    }
}

static jobject collect_rest(task *self, const call *wanted, const candidate *chosen) {
    const char *descriptor = parameter_for(chosen, chosen->fixed);
    const char *name = task_format(self, "%.*s", (int)strcspn(descriptor + 1, ";"), descriptor + 1);
    jclass class = load_class(self, name, chosen->class, false);
    jobject array =
        class ? JNI(self, NewObjectArray, wanted->count - chosen->fixed, class, NULL) : NULL;
    for (jint i = chosen->fixed; array && i < wanted->count && task_check(self); i++)
        JNI(self, SetObjectArrayElement, array, i - chosen->fixed,
            convert(self, wanted->arguments[i], descriptor).object);
    return array;
}

static value invoke(task *self, const call *wanted, const candidate *chosen, const jvalue *given) {
    char type = letter_of(strchr(chosen->descriptor, ')') + 1);
    bool is_static = chosen->modifiers & JVM_ACC_STATIC;
    jobject target = is_static ? chosen->class : wanted->object;
    JNIEnv *jni = self->jni;
    jvalue raw = {0};
    if (*wanted->name == '<')
        return reference(JNI(self, NewObjectA, chosen->class, chosen->method, given));
    switch (type) {
#define X(letter, name, member, ours)                                                              \
    case letter:                                                                                   \
        raw.member =                                                                               \
            (is_static ? (*jni)->CallStatic##name##MethodA                                         \
                       : (*jni)->Call##name##MethodA)(jni, target, chosen->method, given);         \
        break;
        ALL_TYPES(X)
#undef X
    default:
        (is_static ? (*jni)->CallStaticVoidMethodA
                   : (*jni)->CallVoidMethodA)(jni, target, chosen->method, given);
    }
    return from_jvalue(type, raw);
}

bool make_call(task *self, const call *wanted, value *result) {
    jint count = 0;
    const jclass *types = list_supertypes(self, wanted->class, &count);
    candidate best = {0};
    for (jint i = 0; i < count && (i == 0 || *wanted->name != '<'); i++)
        search_class(self, wanted, types[i], &best);
    if (!best.method)
        return false;
    jvalue given[JVM_MOST_ARGUMENTS + 1] = {0};
    for (jint i = 0; i < best.fixed; i++)
        given[i] = to_jvalue(convert(self, wanted->arguments[i], parameter_for(&best, i)));
    if (best.collects)
        given[best.fixed].l = collect_rest(self, wanted, &best);
    if (task_check(self))
        *result = invoke(self, wanted, &best, given);
    return task_check(self);
}

jstring string_of(task *self, value of) {
    if (self->error || (of.type == 'V' && !task_fail(self, "a void method has no value")))
        return NULL;
    jmethodID method = JNI(self, GetStaticMethodID, known.string, "valueOf",
                           "(Ljava/lang/Object;)Ljava/lang/String;");
    jobject object = convert(self, of, "Ljava/lang/Object;").object;
    jstring text = JNI(self, CallStaticObjectMethod, known.string, method, object);
    return !task_check(self) ? NULL : text ? text : JNI(self, NewStringUTF, "null");
}

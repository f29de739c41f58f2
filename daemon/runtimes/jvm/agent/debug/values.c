#include "values.h"

enum {
    MOST_SUPERTYPES = 256,
    BOXING_COST = 100
};

static const char LETTERS[] = "ZBCSIJFD";
static const char *const BOXES[] = {"Boolean", "Byte", "Character", "Short",
                                    "Integer", "Long", "Float",     "Double"};

known_classes known;

static jclass find_for_good(task *self, const char *name) {
    jclass class =
        self->error ? NULL : JNI(self, FindClass, task_format(self, "java/lang/%s", name));
    return task_check(self) ? JNI(self, NewGlobalRef, class) : NULL;
}

bool values_prepare(task *self) {
    if (known.error)
        return true;
    for (size_t i = 0; i < sizeof BOXES / sizeof *BOXES; i++)
        known.boxes[i] = find_for_good(self, BOXES[i]);
    known.string = find_for_good(self, "String");
    known.class = find_for_good(self, "Class");
    known.enumeration = find_for_good(self, "Enum");
    known.throwable = find_for_good(self, "Throwable");
    known.thread = find_for_good(self, "Thread");
    known.error = find_for_good(self, "Error");
    return known.error != NULL;
}

bool is_instance(task *self, value of, jclass class) {
    return of.type == 'L' && of.object && JNI(self, IsInstanceOf, of.object, class);
}

jvalue to_jvalue(value from) {
    jvalue result = {0};
#define X(letter, name, member, ours)                                                              \
    if (from.type == (letter))                                                                     \
        result.member = (__typeof__(result.member))from.ours;
    ALL_TYPES(X)
#undef X
    return result;
}

value from_jvalue(char type, jvalue from) {
    value result = {.type = type};
#define X(letter, name, member, ours)                                                              \
    if (type == (letter))                                                                          \
        result.ours = (__typeof__(result.ours))from.member;
    ALL_TYPES(X)
#undef X
    return result;
}

value cast_number(value from, char type) {
    value result = {.type = type};
    if (type == 'F') {
        result.real = is_real(from) ? (float)from.real : (float)from.integer;
    } else if (type == 'D') {
        result.real = is_real(from) ? from.real : (double)from.integer;
    } else if (is_real(from)) {
        jlong most = type == 'J' ? INT64_MAX : INT32_MAX;
        result.integer = __builtin_isnan(from.real)  ? 0
                         : from.real >= (double)most ? most
                         : from.real < -(double)most ? -most - 1
                                                     : (jlong)from.real;
        result.integer = from.real <= -0x1p63 ? -most - 1 : result.integer;
    } else {
        result.integer = from.integer;
    }
    return from_jvalue(type, to_jvalue(result));
}

value unbox(task *self, value from) {
    for (size_t i = 0; LETTERS[i]; i++) {
        if (!is_instance(self, from, known.boxes[i]))
            continue;
        const char descriptor[] = {LETTERS[i], 0};
        place content = {FIELD, .descriptor = descriptor, .holder = from.object,
                         .field = JNI(self, GetFieldID, known.boxes[i], "value", descriptor)};
        place_load(self, &content, &from);
    }
    return from;
}

static jclass box_for(char type) {
    return known.boxes[strchr(LETTERS, type) - LETTERS];
}

static value box(task *self, value from) {
    jclass class = box_for(from.type);
    const char *descriptor = task_format(self, "(%c)%s", from.type, descriptor_of(self, class));
    jmethodID method = JNI(self, GetStaticMethodID, class, "valueOf", descriptor);
    jvalue argument = to_jvalue(from);
    jobject made = method ? JNI(self, CallStaticObjectMethodA, class, method, &argument) : NULL;
    return reference(task_check(self) ? made : NULL);
}

jclass load_class(task *self, const char *name, jclass context, bool initialize) {
    char *dotted = task_format(self, "%s", name);
    for (char *slash; (slash = strchr(dotted, '/'));)
        *slash = '.';
    jobject loader = NULL;
    if (context)
        TI(GetClassLoader, context, &loader);
    jmethodID for_name = JNI(self, GetStaticMethodID, known.class, "forName",
                             "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;");
    jstring text = for_name ? JNI(self, NewStringUTF, dotted) : NULL;
    jclass class =
        text ? JNI(self, CallStaticObjectMethod, known.class, for_name, text, initialize, loader)
             : NULL;
    JNI(self, ExceptionClear);
    return class;
}

static int widening_cost(char from, char to) {
    static const char ORDER[] = "BSIJFD";
    if (from == to)
        return 0;
    const char *start = strchr(ORDER, from == 'C' ? 'S' : from), *end = strchr(ORDER, to);
    return start && end && end > start ? (int)(end - start) : -1;
}

/* A nearer supertype has more supertypes of its own. */
static int reference_cost(task *self, jclass from, const char *descriptor, jclass context) {
    int length = (int)(skip_type(descriptor) - descriptor), is_plain = *descriptor == 'L';
    const char *name = task_format(self, "%.*s", length - 2 * is_plain, descriptor + is_plain);
    jclass wanted = load_class(self, name, context, false);
    if (!wanted || (from && !JNI(self, IsAssignableFrom, from, wanted)))
        return -1;
    jint count = 0;
    list_supertypes(self, wanted, &count);
    return strcmp(name, "java/lang/Object") == 0 ? BOXING_COST / 2 : BOXING_COST / 2 / (count + 1);
}

int conversion_cost(task *self, value from, const char *descriptor, jclass context) {
    bool is_primitive = from.type != 'L', wants_primitive = letter_of(descriptor) != 'L';
    if (from.type == 'V')
        return -1;
    int cost = 0;
    if (wants_primitive)
        cost = widening_cost(unbox(self, from).type, *descriptor);
    else if (is_primitive)
        cost = reference_cost(self, box_for(from.type), descriptor, context);
    else
        cost = reference_cost(self, from.object ? JNI(self, GetObjectClass, from.object) : NULL,
                              descriptor, context);
    return cost < 0 || is_primitive == wants_primitive ? cost : cost + BOXING_COST;
}

value convert(task *self, value from, const char *descriptor) {
    if (letter_of(descriptor) == 'L')
        return from.type == 'L' ? from : box(self, from);
    return cast_number(unbox(self, from), *descriptor);
}

static void add_type(task *self, jclass *types, jint *count, jclass class) {
    for (jint i = 0; i < *count && class; i++)
        class = JNI(self, IsSameObject, types[i], class) ? NULL : class;
    if (class && *count < MOST_SUPERTYPES)
        types[(*count)++] = class;
}

jclass *list_supertypes(task *self, jclass class, jint *count) {
    jclass *types = task_allocate(self, MOST_SUPERTYPES * sizeof(jclass));
    *count = 0;
    for (; types && class; class = JNI(self, GetSuperclass, class))
        add_type(self, types, count, class);
    for (jint i = 0; i < *count; i++) {
        jint more = 0;
        jclass *interfaces = NULL;
        TI(GetImplementedInterfaces, types[i], &more, &interfaces);
        task_keep(self, interfaces);
        for (jint j = 0; j < more; j++)
            add_type(self, types, count, interfaces[j]);
    }
    return types;
}

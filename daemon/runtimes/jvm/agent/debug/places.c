#include "values.h"

enum {
    MOST_PARAMETERS = 256
};

/* For a class that was compiled without -g. */
static places list_parameters(task *self, jmethodID method, place blank) {
    places list = {.at = task_allocate(self, MOST_PARAMETERS * sizeof(place))};
    jint modifiers = 0;
    const char *next = NULL;
    name_of(self, method, &next);
    if (!list.at || TI(GetMethodModifiers, method, &modifiers) || modifiers & JVM_ACC_NATIVE)
        return list;
    if (!(modifiers & JVM_ACC_STATIC)) {
        blank.name = "this";
        blank.descriptor = descriptor_of(self, blank.class);
        list.at[list.count++] = blank;
        blank.index++;
    }
    next++;
    for (int number = 0; *next != ')'; next = skip_type(next), number++) {
        blank.name = task_format(self, "arg%d", number);
        blank.descriptor = task_format(self, "%.*s", (int)(skip_type(next) - next), next);
        list.at[list.count++] = blank;
        blank.index += *next == 'J' || *next == 'D' ? 2 : 1;
    }
    return list;
}

static void insert_by_slot(places *list, place variable) {
    jint at = list->count++;
    for (; at > 0 && list->at[at - 1].index > variable.index; at--)
        list->at[at] = list->at[at - 1];
    list->at[at] = variable;
}

/* A class file has no blocks, but the variables of one all end at the same place. */
places list_locals(task *self, jthread thread, jint depth) {
    jmethodID method = NULL;
    jlocation location = 0, first = 0, last = 0;
    if (TI(GetFrameLocation, thread, depth, &method, &location))
        return (places){0};
    place blank = {LOCAL, .holder = thread, .class = class_of(method), .depth = depth};
    jint count = 0;
    jvmtiLocalVariableEntry *table = NULL;
    if (TI(GetLocalVariableTable, method, &count, &table))
        return list_parameters(self, method, blank);
    task_keep(self, table);
    TI(GetMethodLocation, method, &first, &last);
    places list = {.at = task_allocate(self, count * sizeof(place))};
    for (jint i = 0; i < count; i++) {
        jlocation end = table[i].start_location + table[i].length;
        blank.name = task_keep(self, table[i].name);
        blank.descriptor = task_keep(self, table[i].signature);
        task_keep(self, table[i].generic_signature);
        blank.index = table[i].slot;
        blank.block_end = end > last ? 0 : end;
        blank.is_final = strcmp(blank.name, "this") == 0;
        if (list.at && location >= table[i].start_location && location < end)
            insert_by_slot(&list, blank);
    }
    return list;
}

static void add_fields(task *self, jclass class, jobject object, writer *to) {
    jint count = 0;
    jfieldID *fields = NULL;
    TI(GetClassFields, class, &count, &fields);
    task_keep(self, (void *)fields);
    for (jint i = 0; i < count; i++) {
        jint modifiers = 0;
        char *name = NULL, *descriptor = NULL;
        if (TI(GetFieldModifiers, class, fields[i], &modifiers) ||
            !(modifiers & JVM_ACC_STATIC) == !object ||
            TI(GetFieldName, class, fields[i], &name, &descriptor, NULL))
            continue;
        place field = {object ? FIELD : STATIC,
                       task_keep(self, name),
                       task_keep(self, descriptor),
                       object ? object : class,
                       class,
                       .field = fields[i],
                       .is_final = modifiers & JVM_ACC_FINAL};
        put_bytes(to, &field, sizeof field);
    }
}

places list_fields(task *self, jclass class, jobject object) {
    jint count = 0;
    const jclass *types = list_supertypes(self, class, &count);
    writer found = {0};
    for (jint i = 0; i < count; i++)
        add_fields(self, types[i], object, &found);
    places list = {.at = task_allocate(self, found.size)};
    if (list.at && found.size) {
        memcpy(list.at, found.data, found.size);
        list.count = (jint)(found.size / sizeof(place));
    }
    free(found.data);
    return list;
}

place element_of(task *self, jobject array, jint index) {
    jclass class = JNI(self, GetObjectClass, array);
    return (place){ELEMENT,
                   task_format(self, "[%d]", index),
                   descriptor_of(self, class) + 1,
                   array,
                   class,
                   .index = index};
}

const place *find_place(places among, const char *name) {
    for (jint i = 0; i < among.count; i++)
        if (strcmp(among.at[i].name, name) == 0)
            return &among.at[i];
    return NULL;
}

static bool load_local(const place *from, value *result) {
    char type = letter_of(from->descriptor);
    jvalue raw = {0};
    jvmtiError error =
        type == 'L'   ? TI(GetLocalObject, from->holder, from->depth, from->index, &raw.l)
        : type == 'J' ? TI(GetLocalLong, from->holder, from->depth, from->index, &raw.j)
        : type == 'F' ? TI(GetLocalFloat, from->holder, from->depth, from->index, &raw.f)
        : type == 'D' ? TI(GetLocalDouble, from->holder, from->depth, from->index, &raw.d)
                      : TI(GetLocalInt, from->holder, from->depth, from->index, &raw.i);
    *result = from_jvalue(type, raw);
    return !error;
}

static bool store_local(const place *to, value given) {
    jthread thread = to->holder;
    return !(given.type == 'L'   ? TI(SetLocalObject, thread, to->depth, to->index, given.object)
             : given.type == 'J' ? TI(SetLocalLong, thread, to->depth, to->index, given.integer)
             : given.type == 'F' ? TI(SetLocalFloat, thread, to->depth, to->index, given.real)
             : given.type == 'D' ? TI(SetLocalDouble, thread, to->depth, to->index, given.real)
                                 : TI(SetLocalInt, thread, to->depth, to->index, given.integer));
}

static jvalue load_element(task *self, const place *from) {
    jvalue raw = {0};
#define X(letter, name, member, ours)                                                              \
    if (*from->descriptor == (letter))                                                             \
        JNI(self, Get##name##ArrayRegion, from->holder, from->index, 1, &raw.member);
    PRIMITIVES(X)
#undef X
    if (letter_of(from->descriptor) == 'L')
        raw.l = JNI(self, GetObjectArrayElement, from->holder, from->index);
    return raw;
}

static void store_element(task *self, const place *to, jvalue raw) {
#define X(letter, name, member, ours)                                                              \
    if (*to->descriptor == (letter))                                                               \
        JNI(self, Set##name##ArrayRegion, to->holder, to->index, 1, &raw.member);
    PRIMITIVES(X)
#undef X
    if (letter_of(to->descriptor) == 'L')
        JNI(self, SetObjectArrayElement, to->holder, to->index, raw.l);
}

static jvalue load_field(task *self, const place *from) {
    jvalue raw = {0};
    switch (letter_of(from->descriptor)) {
#define X(letter, name, member, ours)                                                              \
    case letter:                                                                                   \
        raw.member = (from->kind == FIELD ? (*self->jni)->Get##name##Field                         \
                                          : (*self->jni)->GetStatic##name##Field)(                 \
            self->jni, from->holder, from->field);                                                 \
        break;
        ALL_TYPES(X)
#undef X
    default:
        break;
    }
    return raw;
}

static void store_field(task *self, const place *to, jvalue raw) {
    switch (letter_of(to->descriptor)) {
#define X(letter, name, member, ours)                                                              \
    case letter:                                                                                   \
        (to->kind == FIELD ? (*self->jni)->Set##name##Field                                        \
                           : (*self->jni)->SetStatic##name##Field)(self->jni, to->holder,          \
                                                                   to->field, raw.member);         \
        break;
        ALL_TYPES(X)
#undef X
    default:
        break;
    }
}

bool place_load(task *self, const place *from, value *result) {
    if (from->kind == LOCAL)
        return load_local(from, result);
    *result =
        from_jvalue(letter_of(from->descriptor),
                    from->kind == ELEMENT ? load_element(self, from) : load_field(self, from));
    return task_check(self);
}

/* An int may go into anything smaller that holds it, as a constant may in Java. */
static bool fits(value given, char type) {
    return given.type == 'I' && strchr("BSC", type) &&
           cast_number(given, type).integer == given.integer;
}

bool place_store(task *self, const place *to, value given) {
    if (to->kind == NOWHERE)
        return task_fail(self, "only a variable, a field or an element can be set");
    if (to->is_final)
        return task_fail(self, "%s is final", to->name);
    if (!fits(given, *to->descriptor) &&
        conversion_cost(self, given, to->descriptor, to->class) < 0)
        return task_fail(self, "%s cannot hold a value of that type", to->name);
    given = convert(self, given, to->descriptor);
    if (self->error)
        return false;
    if (to->kind == LOCAL)
        return store_local(to, given) ||
               task_fail(self, "the JVM cannot set %s in this frame", to->name);
    (to->kind == ELEMENT ? store_element : store_field)(self, to, to_jvalue(given));
    return task_check(self);
}

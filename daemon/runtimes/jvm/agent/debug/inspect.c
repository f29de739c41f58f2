#include "inspect.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "evaluate.h"
#include "message.h"

enum {
    LONGEST_STRING = 10000,
    LONGEST_MEMBER_STRING = 1000
};

typedef enum {
    VARIABLES, /* also stands for the frame */
    STATICS,
    OBJECT
} handle_kind;

typedef struct {
    handle_kind kind;
    jobject target; /* a thread, class or object */
    jint depth;
    jlocation block_end;
} handle;

static writer handles;
static int64_t first_number = 1;

static long long add_handle(task *self, handle added) {
    added.target = JNI(self, NewGlobalRef, added.target);
    debug_lock();
    long long number = first_number + (long long)(handles.size / sizeof added);
    put_bytes(&handles, &added, sizeof added);
    debug_unlock();
    return number;
}

static bool find_handle(task *self, int64_t number, handle *result) {
    debug_lock();
    uint64_t index = number - first_number;
    bool is_known = index < handles.size / sizeof *result;
    if (is_known) {
        *result = ((const handle *)handles.data)[index];
        result->target = JNI(self, NewLocalRef, result->target);
    }
    debug_unlock();
    return is_known || task_fail(self, "that frame or value is gone, since the job has run on");
}

void inspect_forget(task *self) {
    debug_lock();
    for (size_t i = 0; i < handles.size / sizeof(handle); i++, first_number++)
        JNI(self, DeleteGlobalRef, ((const handle *)handles.data)[i].target);
    free(handles.data);
    handles = (writer){0};
    debug_unlock();
}

static void say_string(task *self, writer *to, const char *key, jstring string, jint longest) {
    jint length = JNI(self, GetStringLength, string), shown = length < longest ? length : longest;
    char *text = task_allocate(self, 3 * (size_t)shown);
    if (text)
        JNI(self, GetStringUTFRegion, string, 0, shown, text);
    say_text(to, key, text ? text : "");
    if (shown < length)
        say(to, "\"is_cut\":true");
}

/* What tells one object of a class from another at a glance. */
static void say_summary(task *self, writer *to, value of, jclass class, const char *descriptor) {
    const char *name = NULL;
    if (is_instance(self, of, known.enumeration)) {
        name = "name";
        class = known.enumeration;
    } else if (is_instance(self, of, known.throwable)) {
        name = "detailMessage";
        class = known.throwable;
    } else if (jvm_starts_with(descriptor, "Ljava/util/")) {
        name = "size";
    }
    const place *field = name ? find_place(list_fields(self, class, of.object), name) : NULL;
    value summary = {0};
    if (!field || !place_load(self, field, &summary))
        return;
    if (summary.type == 'I')
        say(to, "\"size\":%lld", (long long)summary.integer);
    else if (is_instance(self, summary, known.string))
        say_string(self, to, "label", summary.object, LONGEST_MEMBER_STRING);
}

static void say_object(task *self, writer *to, value shown, jint longest) {
    jclass class = JNI(self, GetObjectClass, shown.object);
    const char *descriptor = descriptor_of(self, class);
    value content = unbox(self, shown);
    say_text(to, "descriptor", descriptor);
    if (content.type != 'L') {
        say(to, "\"boxed\":\"%c\",\"bits\":%lld", content.type, (long long)content.integer);
    } else if (is_instance(self, shown, known.string)) {
        say_string(self, to, "string", shown.object, longest);
    } else {
        say(to, "\"handle\":%lld", add_handle(self, (handle){OBJECT, .target = shown.object}));
        if (*descriptor == '[')
            say(to, "\"length\":%d", JNI(self, GetArrayLength, shown.object));
        else
            say_summary(self, to, shown, class, descriptor);
    }
}

static void say_content(task *self, writer *to, value shown, const char *declared, jint longest) {
    if (shown.type != 'L') {
        say(to, "\"descriptor\":\"%c\",\"bits\":%lld", shown.type, (long long)shown.integer);
    } else if (shown.object) {
        say_object(self, to, shown, longest);
    } else {
        say_text(to, "descriptor", declared);
        say(to, "\"null\":true");
    }
}

void say_value(task *self, writer *to, value shown) {
    say(to, "{");
    say_content(self, to, shown, "", LONGEST_STRING);
    say(to, "}");
}

static void say_place(task *self, writer *to, const place *from) {
    value shown = {0};
    say(to, "{");
    say_text(to, "name", from->name);
    if (place_load(self, from, &shown)) {
        say_content(self, to, shown, from->descriptor, LONGEST_MEMBER_STRING);
    } else {
        say_text(to, "descriptor", from->descriptor);
        say(to, "\"unavailable\":true");
    }
    say(to, "}");
}

static void say_scope(task *self, writer *to, const char *kind, handle scope) {
    say(to, "{\"kind\":\"%s\",\"handle\":%lld}", kind, add_handle(self, scope));
}

static void say_frame(task *outer, writer *to, jthread thread, jint depth, jvmtiFrameInfo frame) {
    scoped_task self = task_begin(outer->jni);
    jclass class = class_of(frame.method);
    const char *source = source_of(&self, class);
    if (!*source && frame.location >= 0 && strchr(descriptor_of(&self, class), '.'))
        return; /* a hidden class, such as the one behind a lambda */
    handle variables = {VARIABLES, thread, .depth = depth};
    say(to, "{\"handle\":%lld", add_handle(&self, variables));
    say_text(to, "class", descriptor_of(&self, class));
    say_text(to, "method", name_of(&self, frame.method, NULL));
    say_text(to, "source", source);
    say(to, "\"line\":%d,\"scopes\":[", line_at(&self, frame.method, frame.location));
    places locals = list_locals(&self, thread, depth);
    for (;;) { /* an inner block ends sooner */
        jlocation nearest = INT64_MAX;
        for (jint i = 0; i < locals.count; i++)
            if (locals.at[i].block_end > variables.block_end && locals.at[i].block_end < nearest)
                nearest = locals.at[i].block_end;
        if (nearest == INT64_MAX)
            break;
        variables.block_end = nearest;
        say_scope(&self, to, "block", variables);
    }
    say_scope(&self, to, "local", (handle){VARIABLES, thread, .depth = depth});
    say_scope(&self, to, "global", (handle){STATICS, .target = class});
    say(to, "]}");
}

void say_thread(task *self, writer *to, jthread thread) {
    jvmtiThreadInfo info = {0};
    jthread current = NULL;
    TI(GetThreadInfo, thread, &info);
    TI(GetCurrentThread, &current);
    say(to, "{");
    say_text(to, "name", info.name ? task_keep(self, info.name) : "");
    if (JNI(self, IsSameObject, thread, current))
        say(to, "\"id\":%ld", syscall(SYS_gettid));
    else
        say(to, "\"address\":%lld",
            (long long)JNI(self, GetLongField, thread,
                           JNI(self, GetFieldID, known.thread, "eetop", "J")));
    jint count = 0;
    jvmtiFrameInfo *frames = task_allocate(self, JVM_MOST_FRAMES * sizeof *frames);
    if (frames)
        TI(GetStackTrace, thread, 0, JVM_MOST_FRAMES, frames, &count);
    say(to, "\"frames\":[");
    for (jint depth = 0; depth < count; depth++)
        say_frame(self, to, thread, depth, frames[depth]);
    say(to, "]}");
}

static bool is_array(task *self, handle of) {
    return of.kind == OBJECT && *descriptor_of(self, JNI(self, GetObjectClass, of.target)) == '[';
}

static places list_members(task *self, handle of) {
    if (of.kind == STATICS)
        return list_fields(self, of.target, NULL);
    if (of.kind == OBJECT)
        return list_fields(self, JNI(self, GetObjectClass, of.target), of.target);
    places all = list_locals(self, of.target, of.depth), kept = {.at = all.at};
    for (jint i = 0; i < all.count; i++)
        if (all.at[i].block_end == of.block_end)
            kept.at[kept.count++] = all.at[i];
    return kept;
}

static void answer_members(task *self, const jvm_request *request, handle of, writer *to) {
    bool has_elements = is_array(self, of);
    places members = has_elements ? (places){.count = JNI(self, GetArrayLength, of.target)}
                                  : list_members(self, of);
    say(to, "\"total\":%d,\"members\":[", members.count);
    for (int64_t i = request->start; i < members.count && i - request->start < request->count;
         i++) {
        scoped_task each = task_begin(self->jni);
        place member = has_elements ? element_of(&each, of.target, (jint)i) : members.at[i];
        say_place(&each, to, &member);
    }
    say(to, "]");
}

static void enter(task *self, handle frame) {
    jmethodID method = NULL;
    jlocation location = 0;
    if (TI(GetFrameLocation, frame.target, frame.depth, &method, &location))
        return;
    self->thread = frame.target;
    self->depth = frame.depth;
    self->class = class_of(method);
}

bool inspect_enter_frame(task *self, int64_t number) {
    handle frame = {0};
    if (find_handle(self, number, &frame) && frame.kind == VARIABLES)
        enter(self, frame);
    return self->thread || task_fail(self, "there is no such frame");
}

static bool find_member(task *self, handle of, const char *name, place *result) {
    if (is_array(self, of)) {
        const char *digit = name + (*name == '[');
        int64_t index = *digit >= '0' && *digit <= '9' ? 0 : INT32_MAX;
        for (; *digit >= '0' && *digit <= '9' && index < INT32_MAX; digit++)
            index = 10 * index + (*digit - '0');
        if (index >= JNI(self, GetArrayLength, of.target))
            return task_fail(self, "there is no element %s", name);
        *result = element_of(self, of.target, (jint)index);
        return true;
    }
    const place *found = find_place(list_members(self, of), name);
    if (found)
        *result = *found;
    return found || task_fail(self, "there is no member named %s", name);
}

static void answer_set(task *self, const jvm_request *request, handle of, writer *to) {
    place member = {.descriptor = ""};
    handle source = {0};
    value given = {0};
    if (of.kind == VARIABLES)
        enter(self, of);
    if (!find_member(self, of, request->text + request->name, &member))
        return;
    if (request->source && find_handle(self, request->source, &source))
        given = reference(source.target);
    else if (self->error || !evaluate(self, request, &request->expression, &given))
        return;
    /* A JSON literal has only one kind of fraction. */
    if (given.type == 'D' && *member.descriptor == 'F')
        given = cast_number(given, 'F');
    if (!place_store(self, &member, given))
        return;
    say(to, "\"value\":");
    say_place(self, to, &member);
}

static void answer_evaluate(task *self, const jvm_request *request, writer *to) {
    value result = {0};
    if (request->handle && !inspect_enter_frame(self, request->handle))
        return;
    if (!evaluate(self, request, &request->expression, &result) && self->thrown) {
        self->error = NULL;
        result = reference(self->thrown);
        say(to, "\"threw\":true");
    }
    if (self->error)
        return;
    say(to, "\"value\":");
    say_value(self, to, result);
}

void inspect_answer(task *self, const jvm_request *request, writer *to) {
    handle of = {0};
    if (request->verb == JVM_DO_EVALUATE)
        answer_evaluate(self, request, to);
    else if (find_handle(self, request->handle, &of))
        (request->verb == JVM_DO_SET ? answer_set : answer_members)(self, request, of, to);
}

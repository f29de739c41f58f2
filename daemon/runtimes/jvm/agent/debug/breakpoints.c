#include "breakpoints.h"

#include "evaluate.h"
#include "message.h"

typedef struct breakpoint {
    struct breakpoint *next;
    jint bound_line;
    jvm_request request;
} breakpoint;

typedef struct site {
    struct site *next;
    uint32_t owner;
    jmethodID method;
    jlocation location;
} site;

static breakpoint *breakpoints;
static site *sites;
static bool awaits_start;
static _Atomic bool is_frozen;
static bool is_in_new_class; /* whose first lines could not wait for a thaw */

static void listen_for_classes(void) {
    TI(SetEventNotificationMode, breakpoints || awaits_start ? JVMTI_ENABLE : JVMTI_DISABLE,
       JVMTI_EVENT_CLASS_PREPARE, NULL);
}

bool breakpoints_have(uint32_t owner, jmethodID method, jlocation location) {
    debug_lock();
    const site *each = sites;
    while (each && !(each->method == method && each->location == location &&
                     (!owner || each->owner == owner)))
        each = each->next;
    debug_unlock();
    return each != NULL;
}

void breakpoints_mark(uint32_t owner, jmethodID method, jlocation location) {
    debug_lock();
    bool is_barred = is_frozen && !is_in_new_class;
    site *made =
        is_barred || breakpoints_have(owner, method, location) ? NULL : malloc(sizeof *made);
    if (made) {
        *made = (site){sites, owner, method, location};
        sites = made;
        TI(SetBreakpoint, method, location);
    }
    debug_unlock();
}

static void unmark(uint32_t owner) {
    for (site **link = &sites, *each; (each = *link);) {
        if (each->owner != owner || is_frozen) {
            each->owner = each->owner == owner ? FOR_NOBODY : each->owner;
            link = &each->next;
            continue;
        }
        *link = each->next;
        if (!breakpoints_have(0, each->method, each->location))
            TI(ClearBreakpoint, each->method, each->location);
        free(each);
    }
}

/* The lock is not held in between, since a retransformation may wait for a thread that is paused.
 */
void debug_freeze_breakpoints(bool frozen) {
    if (frozen)
        is_frozen = true;
    bool has_lock = debug_lock_exists();
    if (has_lock)
        debug_lock();
    is_frozen = frozen;
    if (has_lock) {
        unmark(FOR_NOBODY);
        debug_unlock();
    }
}

void breakpoints_remove(uint32_t owner) {
    debug_lock();
    unmark(owner);
    for (breakpoint **link = &breakpoints, *each; (each = *link); link = &each->next) {
        if (each->request.breakpoint == owner) {
            *link = each->next;
            free(each);
            break;
        }
    }
    awaits_start &= owner != FOR_START;
    if (owner != FOR_STEP)
        listen_for_classes();
    debug_unlock();
}

void breakpoints_clear(void) {
    debug_lock();
    while (breakpoints)
        breakpoints_remove(breakpoints->request.breakpoint);
    breakpoints_remove(FOR_STEP);
    breakpoints_remove(FOR_START);
    debug_unlock();
}

static bool ends_with_path(const char *path, const char *end) {
    size_t length = strlen(path), end_length = strlen(end);
    return end_length && length >= end_length && strcmp(path + length - end_length, end) == 0 &&
           (length == end_length || path[length - end_length - 1] == '/');
}

static bool is_in_source(const breakpoint *wanted, const char *source) {
    const char *file = wanted->request.text + wanted->request.name;
    return ends_with_path(file, source) || ends_with_path(source, file);
}

static const jmethodID *methods_of(task *self, jclass class, jint *count) {
    jmethodID *methods = NULL;
    if (TI(GetClassMethods, class, count, &methods))
        *count = 0;
    return task_keep(self, (void *)methods);
}

/* The line, or else the next one with code, if that is inside the method or follows its heading.
 * INT32_MAX if there is none. Further down may be another class's, which has yet to be loaded. */
static jint nearest_line(task *self, jmethodID method, jint line) {
    jint count = 0, first = INT32_MAX, nearest = INT32_MAX;
    const jvmtiLineNumberEntry *lines = lines_of(self, method, &count);
    for (jint i = 0; i < count; i++) {
        first = lines[i].line_number < first ? lines[i].line_number : first;
        if (lines[i].line_number >= line && lines[i].line_number < nearest)
            nearest = lines[i].line_number;
    }
    return line >= first - 1 && nearest - line <= 1 + (line > first) ? nearest : INT32_MAX;
}

static void mark_line(task *self, uint32_t owner, jmethodID method, jint line) {
    jint count = 0, modifiers = 0;
    const jvmtiLineNumberEntry *lines = lines_of(self, method, &count);
    jlocation first = INT64_MAX;
    for (jint i = 0; i < count; i++)
        if (lines[i].line_number == line && lines[i].start_location < first)
            first = lines[i].start_location;
    TI(GetMethodModifiers, method, &modifiers);
    if (first != INT64_MAX && !(modifiers & JVM_ACC_BRIDGE))
        breakpoints_mark(owner, method, first);
}

/* True if its line has changed. One that had moved comes back when a class has its own line. */
static bool bind_in_class(task *self, breakpoint *wanted, jclass class) {
    jint count = 0, line = INT32_MAX, old = wanted->bound_line;
    const jmethodID *methods = methods_of(self, class, &count);
    for (jint i = 0; i < count; i++) {
        jint nearest = nearest_line(self, methods[i], (jint)wanted->request.line);
        line = nearest < line ? nearest : line;
    }
    if (line == INT32_MAX || (old && line > old))
        return false;
    if (line != old)
        unmark(wanted->request.breakpoint);
    wanted->bound_line = line;
    for (jint i = 0; i < count; i++)
        mark_line(self, wanted->request.breakpoint, methods[i], line);
    return line != old;
}

static void bind_in_loaded(task *self, breakpoint *wanted) {
    jint count = 0;
    jclass *classes = NULL;
    TI(GetLoadedClasses, &count, &classes);
    task_keep(self, (void *)classes);
    for (jint i = 0; i < count; i++) {
        scoped_task each = task_begin(self->jni);
        if (is_in_source(wanted, source_of(&each, classes[i])))
            bind_in_class(&each, wanted, classes[i]);
    }
}

jint breakpoints_add(task *self, const jvm_request *request) {
    breakpoint *made = malloc(sizeof *made);
    if (!made)
        return task_fail(self, "the JVM is out of memory");
    debug_lock();
    made->next = breakpoints;
    made->bound_line = 0;
    made->request = *request;
    breakpoints = made;
    listen_for_classes();
    bind_in_loaded(self, made);
    jint line = made->bound_line;
    debug_unlock();
    return line;
}

void breakpoints_bind_again(task *self) {
    debug_lock();
    for (breakpoint *each = breakpoints; each; each = each->next)
        unmark(each->request.breakpoint);
    for (breakpoint *each = breakpoints; each; each = each->next)
        bind_in_loaded(self, each);
    debug_unlock();
}

void breakpoints_await_start(void) {
    awaits_start = true;
    listen_for_classes();
}

static void mark_start(task *self, jclass class) {
    jint count = 0, line_count = 0;
    const jmethodID *methods = methods_of(self, class, &count);
    jmethodID initializer = NULL;
    bool has_main = false;
    for (jint i = 0; i < count && !is_jdk_method(self, methods[i]); i++) {
        const char *name = name_of(self, methods[i], NULL);
        initializer = strcmp(name, "<clinit>") == 0 ? methods[i] : initializer;
        if (strcmp(name, "main") != 0)
            continue;
        const jvmtiLineNumberEntry *lines = lines_of(self, methods[i], &line_count);
        breakpoints_mark(FOR_START, methods[i], line_count ? lines[0].start_location : 0);
        has_main = true;
    }
    if (has_main && initializer)
        breakpoints_mark(FOR_START, initializer, 0);
}

void breakpoints_on_class(task *self, jclass class) {
    const char *source = source_of(self, class);
    debug_lock();
    is_in_new_class = true;
    if (awaits_start)
        mark_start(self, class);
    for (breakpoint *each = breakpoints; each; each = each->next) {
        if (!is_in_source(each, source) || !bind_in_class(self, each, class))
            continue;
        writer event = {0};
        say(&event, "{\"event\":\"bound\",\"breakpoint\":%u,\"line\":%d", each->request.breakpoint,
            each->bound_line);
        message_send(&event);
    }
    is_in_new_class = false;
    debug_unlock();
}

static void write_log(task *self, const jvm_request *request) {
    value result = {0};
    const char *text = evaluate(self, request, &request->log, &result)
                           ? JNI(self, GetStringUTFChars, result.object, NULL)
                           : NULL;
    writer event = {0};
    say(&event, "{\"event\":\"output\",\"breakpoint\":%u", request->breakpoint);
    say_text(&event, "text", text ? text : task_format(self, "<%s>", self->error ?: ""));
    message_send(&event);
    if (text)
        JNI(self, ReleaseStringUTFChars, result.object, text);
}

static bool passes(task *self, const jvm_request *request) {
    value result = {0};
    self->error = NULL;
    if (request->expression.count && evaluate(self, request, &request->expression, &result)) {
        result = unbox(self, result);
        if (result.type == 'Z' && !result.integer)
            return false;
    }
    self->error = NULL;
    if (request->log.count)
        write_log(self, request);
    self->error = NULL;
    return !request->log.count;
}

hits breakpoints_test(task *self, jthread thread, jmethodID method, jlocation location) {
    jvm_request *copies[MOST_HITS]; /* a breakpoint may go while its condition runs */
    uint32_t count = 0;
    debug_lock();
    for (const breakpoint *each = breakpoints; each && count < MOST_HITS; each = each->next)
        if (breakpoints_have(each->request.breakpoint, method, location) &&
            (copies[count] = task_allocate(self, sizeof each->request)))
            *copies[count++] = each->request;
    debug_unlock();
    self->thread = thread;
    self->depth = 0;
    self->class = class_of(method);
    hits result = {0};
    while (count-- > 0)
        if (passes(self, copies[count]))
            result.numbers[result.count++] = copies[count]->breakpoint;
    return result;
}

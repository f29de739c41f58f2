#include "task.h"

#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOCAL_REFERENCES = 60000, /* it only keeps -Xcheck:jni quiet */
    LONGEST_TEXT = 1024
};

jvmtiEnv *debug_jvmti;
static jrawMonitorID monitor;
static uint32_t changes;

task task_begin(JNIEnv *jni) {
    return (task){jni, .has_frame = (*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) == JNI_OK};
}

void task_end(task *self) {
    for (size_t i = 0; i < self->owned.size / sizeof(void *); i++)
        TI(Deallocate, ((unsigned char **)self->owned.data)[i]);
    free(self->owned.data);
    JNI(self, ExceptionClear);
    if (self->has_frame)
        JNI(self, PopLocalFrame, NULL);
}

void *task_keep(task *self, void *memory) {
    if (memory)
        put_bytes(&self->owned, (const void *)&memory, sizeof memory);
    return memory;
}

void *task_allocate(task *self, size_t size) {
    unsigned char *memory = NULL;
    if (TI(Allocate, (jlong)size + 1, &memory) == JVMTI_ERROR_NONE)
        return memset(task_keep(self, memory), 0, size + 1);
    self->error = "the JVM is out of memory";
    return NULL;
}

__attribute__((format(printf, 2, 0))) static char *format_list(task *self, const char *format,
                                                               va_list arguments) {
    static char nothing[1];
    char text[LONGEST_TEXT];
    (void)vsnprintf(text, sizeof text, format, arguments);
    char *copy = task_allocate(self, strlen(text));
    return copy ? memcpy(copy, text, strlen(text) + 1) : nothing;
}

char *task_format(task *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(self, format, arguments);
    va_end(arguments);
    return text;
}

bool task_fail(task *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    self->error = self->error ? self->error : format_list(self, format, arguments);
    va_end(arguments);
    return false;
}

bool task_check(task *self) {
    if (JNI(self, ExceptionCheck)) {
        self->thrown = JNI(self, ExceptionOccurred);
        JNI(self, ExceptionClear);
        task_fail(self, "it threw %s",
                  descriptor_of(self, JNI(self, GetObjectClass, self->thrown)));
    }
    return !self->error;
}

const char *descriptor_of(task *self, jclass class) {
    char *descriptor = NULL;
    return TI(GetClassSignature, class, &descriptor, NULL) ? "" : task_keep(self, descriptor);
}

const char *source_of(task *self, jclass class) {
    char *file = NULL;
    if (TI(GetSourceFileName, class, &file))
        return "";
    task_keep(self, file);
    const char *descriptor = descriptor_of(self, class), *slash = strrchr(descriptor, '/');
    return slash ? task_format(self, "%.*s%s", (int)(slash - descriptor), descriptor + 1, file)
                 : file;
}

const char *name_of(task *self, jmethodID method, const char **descriptor) {
    char *name = NULL, *signature = NULL;
    bool is_known = !TI(GetMethodName, method, &name, &signature, NULL);
    task_keep(self, signature);
    if (descriptor)
        *descriptor = is_known ? signature : "()V";
    return is_known ? task_keep(self, name) : "";
}

jclass class_of(jmethodID method) {
    jclass class = NULL;
    TI(GetMethodDeclaringClass, method, &class);
    return class;
}

bool is_jdk_method(task *self, jmethodID method) {
    const char *descriptor = descriptor_of(self, class_of(method));
    return !*descriptor || jvm_is_jdk_class(descriptor + 1);
}

const jvmtiLineNumberEntry *lines_of(task *self, jmethodID method, jint *count) {
    jvmtiLineNumberEntry *lines = NULL;
    if (TI(GetLineNumberTable, method, count, &lines))
        *count = 0;
    return task_keep(self, lines);
}

jint line_at(task *self, jmethodID method, jlocation location) {
    jint count = 0;
    const jvmtiLineNumberEntry *lines = lines_of(self, method, &count), *best = NULL;
    for (jint i = 0; i < count; i++)
        if (lines[i].start_location <= location &&
            (!best || lines[i].start_location >= best->start_location))
            best = &lines[i];
    return best ? best->line_number : count ? lines[0].line_number : 0;
}

const char *skip_type(const char *descriptor) {
    descriptor += strspn(descriptor, "[");
    return (*descriptor == 'L' ? strchr(descriptor, ';') : descriptor) + 1;
}

bool debug_lock_create(void) {
    return monitor || !TI(CreateRawMonitor, "wick", &monitor);
}

bool debug_lock_exists(void) {
    return __atomic_load_n(&monitor, __ATOMIC_SEQ_CST) != NULL;
}

void debug_lock(void) {
    TI(RawMonitorEnter, monitor);
}

void debug_unlock(void) {
    TI(RawMonitorExit, monitor);
}

void debug_wait(void) {
    uint32_t seen = JVM_LOAD(changes);
    debug_unlock();
    syscall(SYS_futex, &changes, FUTEX_WAIT_PRIVATE, seen, NULL);
    debug_lock();
}

void debug_notify(void) {
    __atomic_fetch_add(&changes, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &changes, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

static uintptr_t marks(void) {
    void *data = NULL;
    TI(GetThreadLocalStorage, NULL, &data);
    return (uintptr_t)data;
}

bool has_mark(uintptr_t mark) {
    return marks() & mark;
}

void set_mark(uintptr_t mark, bool is_set) {
    TI(SetThreadLocalStorage, NULL, (void *)(is_set ? marks() | mark : marks() & ~mark));
}

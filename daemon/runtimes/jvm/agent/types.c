/* Puts probes into classes and takes them out again.
 *
 * A probe that is not armed costs a load and a branch. When sampling, each is disarmed after a few
 * hits, and all are armed again after a pause that grows with what the last round cost. */
#include <pthread.h>

#include "journal.h"
#include "loaders.h"

enum {
    PAUSE_MS = 100,
    HITS_PER_PAUSE = 1500, /* about half a millisecond */
    MOST_HITS_OF_A_PROBE = 32,
    CLASSES_AT_ONCE = 1024
};

typedef struct {
    bool is_on, internal;
    char include[JVM_INCLUDE_BYTES];
} choice;

static jvmtiEnv *environment;
static jbyteArray armed;
static pthread_mutex_t choice_lock = PTHREAD_MUTEX_INITIALIZER;
static choice chosen;

/* Threads race on these, which at worst lets a few more hits through. */
static uint8_t hits[JVM_PROBES];
static volatile uint32_t hit_limit; /* 0 for none */

static void note(JNIEnv *jni, jclass class, jobject value, jint probe) {
    (void)class;
    if (!probe || (uint32_t)probe >= journal_probe_count())
        return;
    journal_count(jni, environment, probe, value);
    if (hit_limit && ++hits[probe] >= hit_limit)
        (*jni)->SetByteArrayRegion(jni, armed, probe, 1, &(jbyte){0});
}

static bool is_chosen(const choice *by, const char *name) {
    /* The JVM depends on the exact frames and code of these. */
    if (!by->is_on || jvm_starts_with(name, "java/lang/") || jvm_starts_with(name, "sun/invoke/") ||
        jvm_starts_with(name, "jdk/internal/") || jvm_starts_with(name, PROBE_CLASS))
        return false;
    for (const char *package = by->include, *end; (end = strchr(package, ' ')); package = end + 1)
        if (strncmp(name, package, end - package) == 0 && strchr("/$;", name[end - package]))
            return true;
    return by->internal || !jvm_is_jdk_class(name);
}

static void count_left_out(void) {
    __atomic_fetch_add(&shared->types.classes_left_out, 1, __ATOMIC_RELAXED);
}

static void on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, jobject loader,
                          const char *name, jobject domain, jint size, const unsigned char *data,
                          jint *new_size, unsigned char **new_data) {
    (void)class, (void)domain;
    pthread_mutex_lock(&choice_lock);
    bool is_wanted = name && is_chosen(&chosen, name);
    pthread_mutex_unlock(&choice_lock);
    if (is_wanted && !loaders_admit(jni, jvmti, loader, name)) {
        count_left_out();
        return;
    }
    writer result = {0};
    if (is_wanted && rewrite_class((reader){data, .size = size}, journal_number_probes, &result) &&
        (*jvmti)->Allocate(jvmti, result.size, new_data) == JVMTI_ERROR_NONE) {
        memcpy(*new_data, result.data, result.size);
        *new_size = (jint)result.size;
    }
    free(result.data);
}

static jvmtiError prepare(JNIEnv *jni, jvmtiEnv *jvmti) {
    environment = jvmti;
    jvmtiCapabilities wanted = {.can_retransform_classes = 1, .can_tag_objects = 1};
    jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = on_class_file};
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &wanted);
    jbyteArray array = armed ? NULL : (*jni)->NewByteArray(jni, JVM_PROBES);
    armed = array ? (*jni)->NewGlobalRef(jni, array) : armed;
    if (!error && !(armed && loaders_prepare(jni, jvmti, armed, note)))
        error = JVMTI_ERROR_OUT_OF_MEMORY;
    (*jni)->ExceptionClear(jni);
    return error ? error : (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
}

/* A JVM takes all of a batch or none, so one that fails is tried in halves. */
static void retransform(jvmtiEnv *jvmti, const jclass *classes, jint count) {
    for (jint done = 0, batch = CLASSES_AT_ONCE; done < count;) {
        batch = batch < count - done ? batch : count - done;
        jvmtiError error = (*jvmti)->RetransformClasses(jvmti, batch, classes + done);
        if (error && batch > 1) {
            batch /= 2;
            continue;
        }
        shared->types.classes_refused += error != JVMTI_ERROR_NONE;
        done += batch;
        batch = batch < CLASSES_AT_ONCE ? 2 * batch : batch;
    }
}

static bool needs_retransforming(JNIEnv *jni, jvmtiEnv *jvmti, jclass class, const choice *old) {
    char *descriptor = NULL;
    jboolean is_modifiable = false;
    (*jvmti)->IsModifiableClass(jvmti, class, &is_modifiable);
    if (!is_modifiable || (*jvmti)->GetClassSignature(jvmti, class, &descriptor, NULL))
        return false;
    bool is_wanted = is_chosen(&chosen, descriptor + 1);
    bool differs = is_wanted != is_chosen(old, descriptor + 1);
    bool can = differs && loaders_can_retransform(jni, jvmti, class);
    jobject loader = NULL;
    /* Now, since taking a loader's lock in the middle of a retransformation could deadlock. */
    if (can && is_wanted && !(*jvmti)->GetClassLoader(jvmti, class, &loader))
        can = loaders_admit(jni, jvmti, loader, descriptor + 1);
    if (differs && is_wanted && !can)
        count_left_out();
    (*jni)->DeleteLocalRef(jni, loader);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)descriptor);
    return can;
}

/* Retransforming starts from a class's original bytes, so it also takes probes out. */
static jvmtiError choose(JNIEnv *jni, jvmtiEnv *jvmti, const choice *wanted) {
    choice old = chosen;
    pthread_mutex_lock(&choice_lock);
    chosen = *wanted;
    pthread_mutex_unlock(&choice_lock);
    jvmtiError error =
        (*jvmti)->SetEventNotificationMode(jvmti, wanted->is_on ? JVMTI_ENABLE : JVMTI_DISABLE,
                                           JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
    if (error || (*jni)->PushLocalFrame(jni, 16) != JNI_OK)
        return error ? error : JVMTI_ERROR_OUT_OF_MEMORY;
    jint count = 0, kept = 0;
    jclass *classes = NULL;
    error = (*jvmti)->GetLoadedClasses(jvmti, &count, &classes);
    (*jni)->EnsureLocalCapacity(jni, count + 16); /* or -Xcheck:jni warns */
    for (jint i = 0; i < count; i++)
        if (needs_retransforming(jni, jvmti, classes[i], &old))
            classes[kept++] = (*jni)->NewGlobalRef(jni, classes[i]);
    /* -Xcheck:jni would count local references against the hook, and warn on the job's output. */
    (*jni)->PopLocalFrame(jni, NULL);
    debug_freeze_breakpoints(true);
    retransform(jvmti, classes, kept);
    debug_freeze_breakpoints(false);
    JVM_STORE(agent_retransformations, agent_retransformations + 1);
    for (jint i = 0; i < kept; i++)
        (*jni)->DeleteGlobalRef(jni, classes[i]);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
    return error;
}

static void set_armed(JNIEnv *jni, uint32_t count, bool value) {
    void *bytes = (*jni)->GetPrimitiveArrayCritical(jni, armed, NULL);
    if (bytes) {
        memset(bytes, value, count);
        (*jni)->ReleasePrimitiveArrayCritical(jni, armed, bytes, 0);
    }
}

/* Returns for how many pauses the round is to last. */
static uint32_t begin_round(JNIEnv *jni) {
    uint32_t count = journal_probe_count(), active = 1;
    for (uint32_t i = 0; i < count; i++)
        active += hits[i] != 0;
    memset(hits, 0, count);
    uint32_t limit = HITS_PER_PAUSE / active;
    hit_limit = limit > MOST_HITS_OF_A_PROBE ? MOST_HITS_OF_A_PROBE : limit ? limit : 1;
    set_armed(jni, count, true);
    return 1 + active / HITS_PER_PAUSE;
}

static jvmtiError configure(JNIEnv *jni, jvmtiEnv *jvmti) {
    const jvm_shared_types *types = &shared->types;
    choice wanted = {.is_on = JVM_LOAD(types->is_wanted), .internal = types->internal};
    memcpy(wanted.include, types->include, sizeof wanted.include - 1);
    jvmtiError error = prepare(jni, jvmti);
    if (error)
        return error;
    hit_limit = types->every_call ? 0 : MOST_HITS_OF_A_PROBE;
    set_armed(jni, JVM_PROBES, wanted.is_on);
    return choose(jni, jvmti, &wanted);
}

void types_serve(JNIEnv *jni, jvmtiEnv *jvmti) {
    jvm_shared_types *types = &shared->types;
    for (int64_t due_ms = 0; agent_is_wanted(JVM_SERVICE_TYPES);) {
        uint32_t rung = JVM_LOAD(shared->doorbell), asked = JVM_LOAD(types->asked);
        if (asked != types->answered) {
            types->failure = configure(jni, jvmti);
            JVM_STORE(types->answered, asked);
        } else if (chosen.is_on && hit_limit && agent_now_ms() >= due_ms) {
            due_ms = agent_now_ms() + (int64_t)PAUSE_MS * begin_round(jni);
        }
        agent_sleep(rung, PAUSE_MS);
    }
    if (chosen.is_on) {
        set_armed(jni, JVM_PROBES, false);
        choose(jni, jvmti, &(choice){0});
    }
}

#include "journal.h"

#include <pthread.h>

enum {
    BUCKETS = 1 << 16,
    CALL_SLOT = -4,
    RETURN_SLOT = -1,
    MOST_TYPES_IN_A_SLOT = 256
};

/* Offsets of the first two texts. */
enum {
    NO_TYPE,
    ANY_TYPE
};

typedef struct {
    uint32_t function;
    int32_t slot;
    uint32_t counters; /* one more than the index of the newest, which leads to the others */
} probe;

/* Nothing calls the JVM while holding this, so no holder waits for a safepoint. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static probe probes[JVM_PROBES];
static uint32_t probe_count = 1;
static uint32_t buckets[BUCKETS]; /* one more than a function's index, like `next` */
static struct { uint32_t next, first_probe; } functions[JVM_FUNCTIONS];

static bool has_room(uint32_t text_size) {
    jvm_shared_types *types = &shared->types;
    if (!types->text_size) {
        types->text[ANY_TYPE] = '?';
        types->text_size = ANY_TYPE + 2;
    }
    types->is_full |= text_size >= JVM_TEXT_BYTES - types->text_size;
    return !types->is_full;
}

static uint32_t add_text(reader text, char end) {
    jvm_shared_types *types = &shared->types;
    uint32_t offset = types->text_size;
    if (!has_room(text.size))
        return NO_TYPE;
    memcpy(types->text + offset, text.data, text.size);
    types->text[offset + text.size] = end;
    JVM_STORE(types->text_size, offset + text.size + 1);
    return offset;
}

static uint32_t hash(uint32_t value, reader text) {
    for (uint32_t i = 0; i < text.size; i++)
        value = value * 31 + text.data[i];
    return value;
}

static uint32_t add_function(const method_facts *method, uint32_t *bucket) {
    jvm_shared_types *types = &shared->types;
    uint32_t id = types->function_count, count = PROBE_FIRST_PARAMETER + method->parameter_count;
    types->is_full |= id == JVM_FUNCTIONS || probe_count + count > JVM_PROBES;
    if (!has_room(0))
        return 0;
    jvm_function row = {.first_line = method->first_line, .last_line = method->last_line};
    row.class_name = add_text(method->class_name, 0);
    row.name = add_text(method->name, 0);
    row.descriptor = add_text(method->descriptor, 0);
    row.source = add_text(method->source, 0);
    row.parameter_names = types->text_size;
    for (uint32_t i = 0; i < method->parameter_count; i++)
        add_text(method->parameter_names[i], ' ');
    add_text((reader){method->name.data, .size = 0}, 0);
    if (types->is_full)
        return 0;
    types->functions[id] = row;
    JVM_STORE(types->function_count, id + 1);
    functions[id].next = *bucket;
    functions[id].first_probe = probe_count;
    *bucket = id + 1;
    for (int32_t i = 0; i < (int32_t)count; i++)
        probes[probe_count + i] =
            (probe){id, .slot = i == PROBE_CALL     ? CALL_SLOT
                                : i == PROBE_RETURN ? RETURN_SLOT
                                                    : i - PROBE_FIRST_PARAMETER};
    JVM_STORE(probe_count, probe_count + count);
    return functions[id].first_probe;
}

uint32_t journal_number_probes(const method_facts *method) {
    const char *text = shared->types.text;
    uint32_t *bucket = &buckets[hash(hash(0, method->class_name), method->name) % BUCKETS];
    pthread_mutex_lock(&lock);
    uint32_t found = *bucket;
    for (; found; found = functions[found - 1].next) {
        const jvm_function *row = &shared->types.functions[found - 1];
        if (equals(method->descriptor, text + row->descriptor) &&
            equals(method->name, text + row->name) &&
            equals(method->class_name, text + row->class_name))
            break;
    }
    uint32_t first = found ? functions[found - 1].first_probe : add_function(method, bucket);
    pthread_mutex_unlock(&lock);
    return first;
}

uint32_t journal_probe_count(void) {
    return JVM_LOAD(probe_count);
}

/* A class is tagged with the offset of its name. */
static uint32_t type_of(JNIEnv *jni, jvmtiEnv *jvmti, jobject value) {
    jclass class = (*jni)->GetObjectClass(jni, value);
    jlong tag = 0;
    char *descriptor = NULL;
    if ((*jvmti)->GetTag(jvmti, class, &tag) == JVMTI_ERROR_NONE && !tag &&
        (*jvmti)->GetClassSignature(jvmti, class, &descriptor, NULL) == JVMTI_ERROR_NONE) {
        pthread_mutex_lock(&lock);
        tag = add_text((reader){(uint8_t *)descriptor, .size = strlen(descriptor)}, 0);
        pthread_mutex_unlock(&lock);
        (*jvmti)->SetTag(jvmti, class, tag);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)descriptor);
    }
    return tag ? (uint32_t)tag : ANY_TYPE;
}

static jvm_counter *find_counter(probe *at, uint32_t type, uint32_t *others) {
    *others = 0;
    for (uint32_t next = JVM_LOAD(at->counters); next; ++*others) {
        jvm_counter *counter = &shared->types.counters[next - 1];
        if (counter->type == type)
            return counter;
        next = counter->next;
    }
    return NULL;
}

static jvm_counter *add_counter(probe *at, uint32_t type) {
    jvm_shared_types *types = &shared->types;
    uint32_t others = 0;
    pthread_mutex_lock(&lock);
    jvm_counter *counter = find_counter(at, type, &others);
    types->is_full |= types->counter_count == JVM_COUNTERS;
    if (!counter && !types->is_full) {
        counter = &types->counters[types->counter_count];
        *counter = (jvm_counter){at->function, at->slot, type, at->counters, 0};
        JVM_STORE(types->counter_count, types->counter_count + 1);
        JVM_STORE(at->counters, types->counter_count);
    }
    pthread_mutex_unlock(&lock);
    return counter;
}

void journal_count(JNIEnv *jni, jvmtiEnv *jvmti, uint32_t number, jobject value) {
    uint32_t type = value ? type_of(jni, jvmti, value) : NO_TYPE, others = 0;
    jvm_counter *counter = find_counter(&probes[number], type, &others);
    if (!counter)
        counter = add_counter(&probes[number], others < MOST_TYPES_IN_A_SLOT ? type : ANY_TYPE);
    if (counter)
        __atomic_fetch_add(&counter->count, 1, __ATOMIC_RELAXED);
}

#include "types.h"

#include "link.h"
#include "names.h"
#include "wick/clock.h"

/* Retransforming a large program takes a while. */
#define PATIENCE_NS (60 * WK_SECOND)
#define FAREWELL_PATIENCE_NS (5 * WK_SECOND)

static const int NEVER_CANCELLED = 0;

typedef struct {
    uint32_t id;
    GPtrArray *declared; /* for the result and then each parameter: a primitive type, or NULL */
} function;

typedef struct {
    jvm_vm vm;
    jvm_link link;
    GArray *counts; /* uint64_t: each counter as it was last read */
    GHashTable *functions;
    jvm_sources *sources;
    uint32_t classes_refused, classes_left_out;
    bool told_of_limit, told_of_loaders;
} collection;

static void free_function(void *data) {
    g_ptr_array_unref(((function *)data)->declared);
    g_free(data);
}

static char *text_at(const jvm_shared_types *types, uint32_t offset) {
    offset = MIN(offset, JVM_TEXT_BYTES);
    return g_strndup(types->text + offset,
                     strnlen(types->text + offset, MIN(JVM_TEXT_BYTES - offset, UINT16_MAX)));
}

static GPtrArray *declared_types(const char *descriptor) {
    GPtrArray *declared = g_ptr_array_new();
    const char *end = strchrnul(descriptor, ')');
    g_ptr_array_add(declared, *end ? (void *)jvm_primitive_name(end[1]) : NULL);
    for (const char *next = descriptor + 1; next < end; next++) {
        g_ptr_array_add(declared, (void *)jvm_primitive_name(*next));
        next += strspn(next, "[");
        next = *next == 'L' ? strchrnul(next, ';') : next;
    }
    return declared;
}

static function *read_function(const jvm_shared_types *types, jvm_function row,
                               jvm_sources *sources, wk_stack_table *table) {
    g_autofree char *class_name = text_at(types, row.class_name);
    g_autofree char *name = text_at(types, row.name);
    g_autofree char *source = text_at(types, row.source);
    g_autofree char *descriptor = text_at(types, row.descriptor);
    g_autofree char *joined_names = text_at(types, row.parameter_names);
    g_autofree char *module = jvm_class_name(class_name);
    function *result = g_new(function, 1);
    result->declared = declared_types(descriptor);
    uint32_t count = MIN(result->declared->len - 1, WK_MAX_PARAMETERS);
    g_ptr_array_set_size(result->declared, (int)count + 1);
    g_auto(GStrv) names = g_strsplit(joined_names, " ", WK_MAX_PARAMETERS + 1);
    g_autoptr(GStringChunk) made_up = g_string_chunk_new(64);
    wk_parameter parameters[WK_MAX_PARAMETERS];
    for (uint32_t i = 0, known = g_strv_length(names); i < count; i++) {
        g_autofree char *numbered = g_strdup_printf("arg%u", i);
        parameters[i] = (wk_parameter){
            i < known && *names[i] ? names[i] : g_string_chunk_insert(made_up, numbered),
            WK_PARAMETER_ORDINARY};
    }
    wk_function interned = {
        jvm_intern_method(table, sources, class_name, name, source, row.first_line),
        module,
        WK_FUNCTION_PLAIN,
        row.last_line,
        count,
        parameters};
    result->id = wk_intern_function(table, &interned);
    return result;
}

static void add_rows(collection *self, jvm_counter counter, wk_type_row row,
                     wk_recording *recording) {
    const jvm_shared_types *types = &self->link.shared->types;
    if (counter.function >= JVM_FUNCTIONS)
        return;
    function *known = g_hash_table_lookup(self->functions, GUINT_TO_POINTER(counter.function));
    if (!known) {
        known = read_function(types, types->functions[counter.function], self->sources,
                              wk_recording_table(recording));
        g_hash_table_insert(self->functions, GUINT_TO_POINTER(counter.function), known);
    }
    bool is_call = counter.slot == WK_SLOT_CALL;
    if (known->id == WK_NO_FUNCTION ||
        (!is_call && (uint32_t)counter.slot + 1 >= known->declared->len))
        return;
    g_autofree char *descriptor = text_at(types, counter.type);
    g_autofree char *type = jvm_type_name(descriptor);
    row.function = known->id;
    row.slot = counter.slot;
    row.type = is_call ? "" : type;
    wk_recording_add_type(recording, &row);
    for (guint i = 0; is_call && i < known->declared->len; i++) {
        row.slot = WK_SLOT_RETURN + (int32_t)i;
        row.type = known->declared->pdata[i];
        if (row.type)
            wk_recording_add_type(recording, &row);
    }
}

/* With no recording, it only takes note of what earlier collections have counted. */
static void read_counters(collection *self, wk_recording *recording, bool sampled) {
    const jvm_shared_types *types = &self->link.shared->types;
    uint32_t count = JVM_LOAD(types->counter_count);
    g_array_set_size(self->counts, CLAMP(count, self->counts->len, JVM_COUNTERS));
    for (guint i = 0; i < self->counts->len; i++) {
        jvm_counter counter = *(const volatile jvm_counter *)&types->counters[i];
        uint64_t *last = &g_array_index(self->counts, uint64_t, i);
        if (counter.count <= *last || counter.count > UINT64_C(1) << 48)
            continue;
        wk_type_row row = {.count = (int64_t)(counter.count - *last), .sampled = sampled};
        *last = counter.count;
        if (recording)
            add_rows(self, counter, row, recording);
    }
}

static void tell_of_loaders(collection *self, wk_recording *recording) {
    if (self->told_of_loaders ||
        JVM_LOAD(self->link.shared->types.classes_left_out) == self->classes_left_out)
        return;
    self->told_of_loaders = true;
    g_autofree char *notice =
        g_strdup_printf("some types of process %d are missing, because probing their classes "
                        "would make the job's own class loaders load others",
                        self->vm.pid);
    wk_recording_add_notice(recording, notice);
}

void jvm_types_read(void *data, wk_recording *recording, bool sampled) {
    collection *self = data;
    const jvm_shared_types *types = &self->link.shared->types;
    bool is_full = JVM_LOAD(types->is_full);
    bool is_partial = is_full || JVM_LOAD(types->classes_refused) != self->classes_refused;
    read_counters(self, recording, sampled || is_full);
    tell_of_loaders(self, recording);
    if (!is_partial || self->told_of_limit)
        return;
    self->told_of_limit = true;
    g_autofree char *notice = g_strdup_printf(
        "some types of process %d are missing, because %s", self->vm.pid,
        is_full ? "the agent's tables are full" : "its JVM would not retransform some classes");
    wk_recording_add_notice(recording, notice);
}

void *jvm_types_connect(const jvm_vm *vm, GError **error) {
    jvm_link link = {JVM_SERVICE_TYPES, .way = JVM_BY_SAMPLER};
    if (!jvm_link_open(&link, vm, &NEVER_CANCELLED, error))
        return NULL;
    collection *self = g_new(collection, 1);
    *self = (collection){*vm,
                         link,
                         g_array_new(false, true, sizeof(uint64_t)),
                         g_hash_table_new_full(NULL, NULL, NULL, free_function),
                         jvm_sources_new(vm->pid),
                         .classes_refused = link.shared->types.classes_refused,
                         .classes_left_out = link.shared->types.classes_left_out};
    jvm_sources_prepare(self->sources);
    read_counters(self, NULL, false);
    JVM_STORE(link.shared->types.is_wanted, 0);
    if (jvm_link_start(&self->link, vm, &NEVER_CANCELLED, error))
        return self;
    jvm_types_free(self);
    return NULL;
}

static bool ask(collection *self, bool is_wanted, int64_t patience_ns, GError **error) {
    jvm_shared_types *types = &self->link.shared->types;
    JVM_STORE(types->is_wanted, is_wanted);
    uint32_t asked = __atomic_add_fetch(&types->asked, 1, __ATOMIC_RELEASE);
    if (!jvm_link_await(&self->link, &self->vm, &types->answered, asked, patience_ns, error))
        return false;
    return !types->failure ||
           wk_fail(error, WK_ERROR_UNSUPPORTED,
                   "cannot collect types from process %d: its JVM gave JVMTI error %d",
                   self->vm.pid, types->failure);
}

bool jvm_types_configure(void *data, const wk_types_options *options, bool *script_has_begun,
                         GError **error) {
    collection *self = data;
    jvm_shared_types *types = &self->link.shared->types;
    g_autoptr(GString) include = g_string_new(NULL);
    for (char *const *package = options->include; package && *package; package++)
        g_string_append_printf(include, "%s ", *package);
    if (include->len >= sizeof types->include)
        return wk_fail(error, WK_ERROR_INVALID, "too many packages to include; use --internal");
    memcpy(types->include, g_strdelimit(include->str, ".", '/'), include->len + 1);
    types->every_call = options->every_call;
    types->internal = options->internal;
    bool is_done = ask(self, true, PATIENCE_NS, error);
    *script_has_begun = !JVM_LOAD(self->link.shared->is_held);
    jvm_link_release(&self->link);
    return is_done;
}

void jvm_types_disconnect(void *data) {
    ask(data, false, FAREWELL_PATIENCE_NS, NULL);
}

void jvm_types_free(void *data) {
    collection *self = data;
    jvm_link_close(&self->link);
    g_array_unref(self->counts);
    jvm_sources_free(self->sources);
    g_hash_table_unref(self->functions);
    g_free(self);
}

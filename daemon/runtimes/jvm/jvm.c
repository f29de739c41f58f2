#include "jvm.h"

#include "names.h"
#include "sampler.h"
#include "types.h"

static void *attach(pid_t pid, const GArray *mappings, wk_stack_table *table, GError **error) {
    jvm_vm vm;
    if (!jvm_locate(pid, mappings, &vm, error))
        return NULL;
    jvm_session *self = g_new0(jvm_session, 1);
    self->vm = vm;
    self->stack = g_byte_array_new();
    jvm_walker_init(&self->walker, &self->vm, table);
    jvm_threads_init(&self->threads, &self->vm);
    return self;
}

static void detach(void *session) {
    jvm_session *self = session;
    jvm_threads_clear(&self->threads);
    jvm_sampler_end(self);
    jvm_walker_clear(&self->walker);
    g_byte_array_unref(self->stack);
    g_free(self);
}

static const char *version(const void *session) {
    return ((const jvm_session *)session)->vm.version;
}

/* The JVM then listens from its start, and needs no signal. An -agentpath would keep every later
 * JVM of the job from starting once Wick and its file had gone. */
static char **prepare_launch(char **environment, const wk_launch_terms *terms) {
    (void)terms;
    static const char VARIABLE[] = "JAVA_TOOL_OPTIONS", OPTION[] = "-XX:+StartAttachListener";
    if (!jvm_agent_is_built(NULL))
        return environment;
    g_autofree char *options =
        g_strjoin(" ", OPTION, g_environ_getenv(environment, VARIABLE), NULL);
    return g_environ_setenv(environment, VARIABLE, options, true);
}

static void *connect_types(void *session, GError **error) {
    return jvm_types_connect(&((const jvm_session *)session)->vm, error);
}

static const wk_types_operations TYPES = {
    .connect = connect_types,
    .configure = jvm_types_configure,
    .read = jvm_types_read,
    .disconnect = jvm_types_disconnect,
    .free = jvm_types_free,
};

const wk_runtime wk_jvm_runtime = {
    .name = "JVM 17 to 25",
    .attach = attach,
    .detach = detach,
    .begin = jvm_sampler_begin,
    .prepare_launch = prepare_launch,
    .version = version,
    .script_name = jvm_script_name,
    .sampler = &jvm_sampler,
    .types = &TYPES,
};

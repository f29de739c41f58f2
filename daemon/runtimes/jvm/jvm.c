#include "jvm.h"

#include "bytecode/view.h"
#include "debugger/debugger.h"
#include "launch.h"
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
    .prepare_command = jvm_prepare_command,
    .version = version,
    .script_name = jvm_script_name,
    .sampler = &jvm_sampler,
    .types = &TYPES,
    .debugger = &jvm_debugger,
    .code = &jvm_code_operations,
};

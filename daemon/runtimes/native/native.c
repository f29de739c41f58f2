/* The runtime's row. It has no stacks of its own to read: see wick/native.h for those. */
#include "native.h"

#include "debugger/debugger.h"
#include "wick/machine_code.h"
#include "wick/procfs.h"

static void *attach(pid_t pid, const GArray *mappings, wk_stack_table *table, GError **error) {
    (void)table, (void)error;
    return mappings->len ? GINT_TO_POINTER(pid) : NULL;
}

static void detach(void *session) {
    (void)session;
}

static const char *version(const void *session) {
    (void)session;
    return WK_NATIVE_VERSION;
}

/* An unknown program's arguments may be anything, a password too. */
static char *script_name(char *const *arguments) {
    (void)arguments;
    return NULL;
}

static const wk_sampler_operations SAMPLER = {0};

const wk_runtime wk_native_runtime = {
    .name = "native code",
    .attach = attach,
    .detach = detach,
    .version = version,
    .script_name = script_name,
    .sampler = &SAMPLER,
    .debugger = &native_debugger,
    .code = &wk_machine_code,
};

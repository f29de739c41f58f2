#include "starter.h"

#include <errno.h>

#include "listener.h"
#include "wick/agent_loader.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/embed.h"

#define PATIENCE_NS (20 * WK_SECOND)

WK_EMBED(starter, "agents/jvm-starter.so");

/* A JVM that is still starting would crash if a thread joined it, or may have no thread to lend. */
static int load_when_ready(const jvm_vm *vm, const wk_agent_request *request, const int *cancelled,
                           GError **error) {
    for (int64_t start_ns = wk_now_ns();
         wk_now_ns() - start_ns < PATIENCE_NS && !g_atomic_int_get(cancelled); g_usleep(1000)) {
        if (!jvm_is_there(vm)) {
            wk_fail_process(error, vm->pid, ESRCH);
            return -1;
        }
        if (!jvm_has_started(vm))
            continue;
        GError *failure = NULL;
        int channel = wk_agent_load(vm->pid, request, &failure);
        if (channel >= 0)
            return channel;
        if (failure->code != WK_ERROR_NOT_READY) {
            g_propagate_error(error, failure);
            return -1;
        }
        g_error_free(failure);
    }
    wk_fail(error, WK_ERROR_NOT_READY,
            "the JVM of process %d is still starting or is stopped; give its pid when it runs",
            vm->pid);
    return -1;
}

bool jvm_starter_load(const jvm_vm *vm, const char *library, const char *order,
                      const int *cancelled, GError **error) {
    g_autoptr(GString) words = g_string_new_len(library, (gssize)strlen(library) + 1);
    g_string_append(words, order);
    wk_agent_request request = {starter, (uintptr_t)starter_end - (uintptr_t)starter, words->str,
                                words->len, .preferred_library = vm->at.major};
    wk_autoclose int channel = load_when_ready(vm, &request, cancelled, error);
    if (channel < 0)
        return false;
    char answer[512];
    size_t size = jvm_receive_reply(channel, cancelled, answer, sizeof answer);
    if (size == 1)
        return true;
    if (!jvm_is_there(vm))
        return wk_fail_process(error, vm->pid, ESRCH);
    g_autofree char *shown = g_strescape(size ? answer : "it does not answer", NULL);
    return wk_fail(error, WK_ERROR_FAILED, "the JVM of process %d did not load the agent: %s",
                   vm->pid, shown);
}

/* Does for a JVM that is not listening what its attach listener would do: opens a library and calls
 * its Agent_OnAttach. The configuration is the library's path and the order, each with a NUL. The
 * answer is what went wrong, with a NUL. */
#include <dlfcn.h>
#include <string.h>

#include "wick/agent.h"

int JNI_GetCreatedJavaVMs(void **vms, int room, int *count);

static const char *attach(const char *path, const char *order) {
    void *vm = NULL;
    int count = 0;
    if (JNI_GetCreatedJavaVMs(&vm, 1, &count) != 0 || !count)
        return "the JVM is not running";
    void *library = dlopen(path, RTLD_NOW);
    int (*on_attach)(void *, const char *, void *) =
        library ? dlsym(library, "Agent_OnAttach") : NULL;
    if (!on_attach)
        return dlerror();
    return on_attach(vm, order, NULL) == 0 ? "" : "it is out of memory or descriptors";
}

void wk_agent_main(const void *configuration, size_t size) {
    (void)size;
    const char *path = configuration, *answer = attach(path, path + strlen(path) + 1);
    wk_agent_send(answer, strlen(answer) + 1);
}

void wk_agent_forked(void) {}

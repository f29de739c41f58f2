#include "handover.h"

/* Every calling convention of a built-in function takes at most five words. */
typedef py_object *any_method(void *, void *, void *, void *, void *);

/* The GIL is not released while either of these is set. */
static py_object *diverted;
static profile_function *successor;

static py_method *original, stand_in;

static py_method **definition_of(py_object *function) {
    return &MEMBER(py_method *, function, object_size);
}

static profile_function **own_hook(void) {
    return &MEMBER(profile_function *, PyThreadState_Get(), thread_profile_function);
}

static int swallow_return(py_object *self __attribute__((unused)),
                          void *frame __attribute__((unused)), int event __attribute__((unused)),
                          py_object *argument __attribute__((unused))) {
    *own_hook() = successor;
    return 0;
}

static py_object *call_and_hand_over(void *self, void *second, void *third, void *fourth,
                                     void *fifth) {
    any_method *method = (any_method *)(void (*)(void))original->function;
    handover_watch(NULL);
    profile_function *before = *own_hook();
    py_object *result = method(self, second, third, fourth, fifth);
    if (*own_hook() && *own_hook() != before) {
        successor = *own_hook();
        *own_hook() = swallow_return;
    }
    return result;
}

void handover_watch(py_object *callee) {
    if (diverted) {
        *definition_of(diverted) = original;
        Py_DecRef(diverted);
        diverted = NULL;
    }
    /* sys.setprofile, and cProfile's. */
    const char *name = callee ? (*definition_of(callee))->name : "";
    if (!(*name == 's' && strcmp(name, "setprofile") == 0) &&
        !(*name == 'e' && strcmp(name, "enable") == 0))
        return;
    Py_IncRef(callee);
    diverted = callee;
    original = *definition_of(callee);
    stand_in = *original;
    stand_in.function = (__typeof__(stand_in.function))(void (*)(void))call_and_hand_over;
    *definition_of(callee) = &stand_in;
}

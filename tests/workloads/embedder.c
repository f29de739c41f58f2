/* Runs its argument as Python. With LIBRARY defined, it loads the interpreter from there. */
#include <dlfcn.h>

/* NOLINTBEGIN(readability-identifier-naming) */
void Py_Initialize(void);
int PyRun_SimpleString(const char *source);
/* NOLINTEND(readability-identifier-naming) */

#ifdef LIBRARY
#define PYTHON(name) ((__typeof__(name) *)dlsym(dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL), #name))
#else
#define PYTHON(name) name
#endif

int main(int count, char **arguments) {
    PYTHON(Py_Initialize)();
    return count < 2 || PYTHON(PyRun_SimpleString)(arguments[1]) != 0;
}

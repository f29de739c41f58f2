/* A static program that loads a library of the machine loads that machine's C library too, and
 * crashes unless it is the one that the program was built with. So the portable program loads none.
 * Its C library has the name services "files" and "dns" built in, and takes any other as absent.
 */
#include <dlfcn.h>
#include <glib.h>

typeof(dlopen) __wrap_dlopen, __wrap___libc_dlopen_mode;

/* For libdebuginfod, which both Wick and libdw do without. */
void *__wrap_dlopen(const char *name G_GNUC_UNUSED, int mode G_GNUC_UNUSED) {
    return NULL;
}

/* The C library's own way to name services and character sets. */
void *__wrap___libc_dlopen_mode(const char *name G_GNUC_UNUSED, int mode G_GNUC_UNUSED) {
    return NULL;
}

/* A static program that loads a library of the machine loads that machine's C library too, and
 * crashes unless it is the one that the program was built with. So the portable program loads none.
 * Its C library has the name services "files" and "dns" built in, and takes any other as absent.
 */
#include <capstone.h>
#include <dlfcn.h>
#include <glib.h>

typeof(dlopen) __wrap_dlopen, __wrap___libc_dlopen_mode;
typeof(dlsym) __wrap_dlsym;

/* Wick loads capstone on first use. Here it is linked in, and this table is its handle. */
static struct {
    const char *name;
    void *address;
} capstone[] = {
    {"cs_open", cs_open},
    {"cs_option", cs_option},
    {"cs_malloc", cs_malloc},
    {"cs_disasm_iter", cs_disasm_iter},
};

/* The other is libdebuginfod, which both Wick and libdw do without. */
void *__wrap_dlopen(const char *name, int mode G_GNUC_UNUSED) {
    return name && g_str_has_prefix(name, "libcapstone.") ? capstone : NULL;
}

void *__wrap_dlsym(void *restrict library, const char *restrict name) {
    for (size_t i = 0; library == capstone && i < G_N_ELEMENTS(capstone); i++)
        if (g_str_equal(capstone[i].name, name))
            return capstone[i].address;
    return NULL;
}

/* The C library's own way to name services and character sets. */
void *__wrap___libc_dlopen_mode(const char *name G_GNUC_UNUSED, int mode G_GNUC_UNUSED) {
    return NULL;
}

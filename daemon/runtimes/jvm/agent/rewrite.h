/* Adds calls of PROBE_CLASS.see(value, probe) to the methods of a class file: at the start for the
 * call and each reference argument, and before each return of a reference. */
#pragma once

#include "bytes.h"

/* It has no package, so no security manager is asked about it. */
#define PROBE_CLASS "WickProbe"
#define PROBE_DESCRIPTOR "(Ljava/lang/Object;I)V"

/* A method's probes have consecutive numbers. */
enum {
    PROBE_CALL,
    PROBE_RETURN,
    PROBE_FIRST_PARAMETER
};

enum {
    MOST_PARAMETERS = 255,
    PROBE_BYTES = 8 /* of the code for one call, which comes last */
};

typedef struct {
    reader class_name, source, name, descriptor;
    uint32_t first_line, last_line;
    uint32_t parameter_count;
    reader parameter_names[MOST_PARAMETERS]; /* empty where unknown */
} method_facts;

/* Returns the number of a method's first probe, or 0 to leave it alone. */
typedef uint32_t probe_numberer(const method_facts *method);

/* False if nothing was changed. The caller frees `result->data` either way. */
bool rewrite_class(reader class_file, probe_numberer *number, writer *result);

/* The class that probes call:
 *
 *     public static final byte[] armed;
 *     public static native void note(Object value, int probe);
 *     public static void see(Object value, int probe) {
 *         if (armed[probe] != 0) note(value, probe);
 *     }
 */
void write_probe_class(writer *result);

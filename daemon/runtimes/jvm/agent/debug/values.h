/* Java's values, and the places that hold them. */
#pragma once

#include "task.h"

/* X(letter, name in JNI's functions, member of a jvalue, member of a `value`) */
#define PRIMITIVES(X)                                                                              \
    X('Z', Boolean, z, integer)                                                                    \
    X('B', Byte, b, integer)                                                                       \
    X('C', Char, c, integer)                                                                       \
    X('S', Short, s, integer)                                                                      \
    X('I', Int, i, integer)                                                                        \
    X('J', Long, j, integer)                                                                       \
    X('F', Float, f, real)                                                                         \
    X('D', Double, d, real)
#define ALL_TYPES(X) PRIMITIVES(X) X('L', Object, l, object)

typedef struct {
    char type; /* a descriptor's letter: L for any reference, and V for nothing */
    union {
        jlong integer;
        double real;
        jobject object;
    };
} value;

typedef enum {
    NOWHERE,
    LOCAL,
    FIELD,
    STATIC,
    ELEMENT
} place_kind;

typedef struct {
    place_kind kind;
    const char *name, *descriptor;
    jobject holder; /* a thread, object, class or array */
    jclass class;   /* whose loader gives meaning to the descriptor */
    jint depth, index;
    jfieldID field;
    jlocation block_end; /* of a variable of an inner block, and otherwise 0 */
    bool is_final;
} place;

typedef struct {
    place *at;
    jint count;
} places;

typedef struct {
    jclass string, class, enumeration, throwable, thread, error, boxes[8];
} known_classes;
extern known_classes known;

/* On a thread of the agent's, before the rest. */
bool values_prepare(task *self);

static inline char letter_of(const char *descriptor) {
    return *descriptor == '[' ? (char)'L' : *descriptor;
}

static inline bool is_real(value of) {
    return of.type == 'F' || of.type == 'D';
}

static inline bool is_number(value of) {
    return !strchr("ZLV", of.type);
}

static inline value reference(jobject object) {
    return (value){'L', .object = object};
}

bool is_instance(task *self, value of, jclass class); /* false for null */
jvalue to_jvalue(value from);
value from_jvalue(char type, jvalue from);

/* As Java's casts between numbers do. */
value cast_number(value from, char type);

/* Anything but a box stays as it is. */
value unbox(task *self, value from);

/* Through the loader of `context`, or the system's. NULL if there is none. It runs Java code. */
jclass load_class(task *self, const char *name, jclass context, bool initialize);

/* How far it is from the value's type to that one, or -1 if Java would not convert it. */
int conversion_cost(task *self, value from, const char *descriptor, jclass context);

/* Only for what has a cost, or for a number that is to be narrowed. */
value convert(task *self, value from, const char *descriptor);

/* The variables that a frame has now, the innermost last. */
places list_locals(task *self, jthread thread, jint depth);

/* Those of an object, its own class's first; or if that is NULL, the static ones of `class`. */
places list_fields(task *self, jclass class, jobject object);

place element_of(task *self, jobject array, jint index);
const place *find_place(places among, const char *name);

/* False for a variable that the JVM has not kept. It runs no Java code. */
bool place_load(task *self, const place *from, value *result);
bool place_store(task *self, const place *to, value given);

/* A class and all that it extends or implements, nearest first and each once. */
jclass *list_supertypes(task *self, jclass class, jint *count);

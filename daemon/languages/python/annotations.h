/* Recorded types as annotations for one stub file, with the imports that they need.
 *
 * Types are untrusted text. An annotation is built only from names that were checked, and whatever
 * cannot be named becomes Any.
 */
#pragma once

#include "wick/signature.h"

/* A name that Python source can have, and no keyword. */
bool py_is_identifier(const char *text);

/* Its parts, if each is an identifier and they are not absurdly many or long; otherwise NULL. */
char **py_split_name(const char *text, const char *separator);

/* Called for each class that has a module. If that module gets a stub, it sees to it that the stub
 * declares the class, and returns the module's name there. Otherwise it returns NULL. */
typedef const char *py_class_finder(const char *module, char *const *path, void *data);

typedef struct py_annotator py_annotator;

/* `globals` and `members` are sets of the names that the file defines, at its top and in classes.
 */
py_annotator *py_annotator_new(const char *module, GHashTable *globals, GHashTable *members,
                               py_class_finder *find_class, void *data);
void py_annotator_free(py_annotator *annotator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(py_annotator, py_annotator_free)

/* How the file spells a name that is sure to exist, such as "typing" and "Any". The annotator owns
 * the result. */
const char *py_annotator_name(py_annotator *annotator, const char *module, const char *name);

/* The union of the types of some slots, without mocks, for the caller to free. */
char *py_annotate(py_annotator *annotator, const wk_slot_types *slots, size_t count);

void py_append_imports(const py_annotator *annotator, GString *text);

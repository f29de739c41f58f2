/* Recorded types as annotations for one stub file, with the imports that they need.
 *
 * Types are untrusted text. An annotation is built only from names that were checked, and whatever
 * cannot be named becomes Any.
 */
#pragma once

#include "outline.h"
#include "wick/signature.h"

enum {
    PY_MAX_NAME_PARTS = 32
};

/* Whether a checker would reject the observed types of a method with this name. */
bool py_has_fixed_signature(const char *method);

/* Whether the module's name is one that a script runs under. */
bool py_is_script(const char *module);

/* A name that Python source can have, and no keyword. */
bool py_is_identifier(const char *text);

/* Its parts, if each is an identifier and they are not absurdly many or long; otherwise NULL. */
char **py_split_name(const char *text, const char *separator);

/* Called for each class that has a module. If that module gets a stub, it sees to it that the stub
 * declares the class, and returns the module's name there. Otherwise it returns NULL. */
typedef const char *py_class_finder(const char *module, char *const *path, void *data);

typedef struct py_annotator py_annotator;

/* `globals` and `members` are sets of the names that the file defines, at its top and in classes.
 * `outline` is that of its source, or NULL. */
py_annotator *py_annotator_new(const char *module, GHashTable *globals, GHashTable *members,
                               const py_outline *outline, py_class_finder *find_class, void *data);
void py_annotator_free(py_annotator *annotator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(py_annotator, py_annotator_free)

/* How the file spells a name that is sure to exist, such as "typing" and "Any". The annotator owns
 * the result. */
const char *py_annotator_name(py_annotator *annotator, const char *module, const char *name);

/* What a spelling stands for, as "module name"; NULL for any other word. */
const char *py_annotator_meaning(const py_annotator *annotator, const char *spelling);

/* Imports a name that the source imports too, for the file's users. Returns whether it now has the
 * name. A NULL module only asks. */
bool py_annotator_export(py_annotator *annotator, const char *module, const char *name);

/* How the file spells a definition of its own, which `text` gives with a ? for that spelling. */
const char *py_annotator_helper(py_annotator *annotator, const char *name, const char *text);

/* The union of the types of some slots, without mocks, for the caller to free. `also` is one more
 * type in the recorded notation, or NULL. */
char *py_annotate(py_annotator *annotator, const wk_slot_types *slots, size_t count,
                  const char *also);

/* Imports and helpers go in `text`, and star imports in `ending`, which ends the file. */
void py_append_imports(const py_annotator *annotator, GString *text, GString *ending);

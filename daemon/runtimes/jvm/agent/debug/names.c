#include "names.h"

static char *internal_name(task *self, jclass class) {
    const char *descriptor = descriptor_of(self, class);
    return *descriptor == 'L'
               ? task_format(self, "%.*s", (int)strlen(descriptor) - 2, descriptor + 1)
               : task_format(self, "%s", descriptor);
}

static jobject read_reference(task *self, const place *from) {
    value found = {0};
    return from && place_load(self, from, &found) && found.type == 'L' ? found.object : NULL;
}

static jobject outer_instance(task *self, enclosure inner) {
    places fields = inner.object ? list_fields(self, inner.class, inner.object) : (places){0};
    for (jint i = 0; i < fields.count; i++)
        if (jvm_starts_with(fields.at[i].name, "this$"))
            return read_reference(self, &fields.at[i]);
    return NULL;
}

int list_enclosures(task *self, enclosure result[MOST_ENCLOSURES]) {
    if (!self->thread)
        return 0;
    places locals = list_locals(self, self->thread, self->depth);
    result[0] = (enclosure){self->class, read_reference(self, find_place(locals, "this"))};
    char *name = internal_name(self, self->class);
    int count = 1;
    for (char *dollar; count < MOST_ENCLOSURES && (dollar = strrchr(name, '$'));) {
        *dollar = '\0';
        jclass class = load_class(self, name, self->class, false);
        value outer = reference(outer_instance(self, result[count - 1]));
        if (class)
            result[count++] =
                (enclosure){class, is_instance(self, outer, class) ? outer.object : NULL};
    }
    return count;
}

const place *find_field(task *self, enclosure of, const char *name) {
    const place *field =
        of.object ? find_place(list_fields(self, of.class, of.object), name) : NULL;
    return field ? field : find_place(list_fields(self, of.class, NULL), name);
}

const place *find_variable(task *self, const char *name) {
    if (!self->thread)
        return NULL;
    const place *found = find_place(list_locals(self, self->thread, self->depth), name);
    enclosure around[MOST_ENCLOSURES];
    int count = found ? 0 : list_enclosures(self, around);
    for (int i = 0; i < count && !found; i++) {
        found = find_field(self, around[i], name);
        /* javac's name for a variable that an inner class has captured. */
        found = found ? found : find_field(self, around[i], task_format(self, "val$%s", name));
    }
    return found;
}

jclass find_nested_class(task *self, jclass outer, const char *name) {
    return load_class(self, task_format(self, "%s$%s", internal_name(self, outer), name), outer,
                      true);
}

/* Whether the descriptor ends with the name, where a dot stands for a slash or a dollar. */
static bool is_named(const char *descriptor, const char *name) {
    size_t length = strlen(name), whole = strlen(descriptor);
    if (*descriptor != 'L' || whole < length + 2)
        return false;
    const char *start = descriptor + whole - 1 - length;
    for (size_t i = 0; i < length; i++)
        if (name[i] == '.' ? !strchr("/$", start[i]) : name[i] != start[i])
            return false;
    return start == descriptor + 1 || strchr("/$", start[-1]);
}

/* A class file keeps no imports. The job's own classes come before the JDK's. */
static jclass find_loaded(task *self, const char *name, bool is_jdk) {
    jint count = 0;
    jclass *classes = NULL, found = NULL;
    TI(GetLoadedClasses, &count, &classes);
    task_keep(self, (void *)classes);
    for (jint i = 0; i < count; i++) {
        const char *descriptor = descriptor_of(self, classes[i]);
        if (!is_named(descriptor, name) || jvm_is_jdk_class(descriptor + 1) != is_jdk)
            JNI(self, DeleteLocalRef, classes[i]);
        else if (found && !JNI(self, IsSameObject, found, classes[i]) &&
                 strcmp(descriptor, descriptor_of(self, found)) != 0)
            task_fail(self, "several classes are named %s; write its package too", name);
        else
            found = classes[i];
    }
    return found && !self->error ? load_class(self, internal_name(self, found), found, true) : NULL;
}

jclass find_class(task *self, const char *name) {
    enclosure around[MOST_ENCLOSURES];
    jclass found = NULL;
    for (int i = 0, count = list_enclosures(self, around); i < count && !found; i++)
        found = find_nested_class(self, around[i].class, name);
    char *package = self->class ? internal_name(self, self->class) : task_format(self, "%s", "");
    char *slash = strrchr(package, '/');
    *(slash ? slash + 1 : package) = '\0';
    const char *const prefixes[] = {package, "", "java.lang.", "java.util."};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes && !found; i++)
        found = load_class(self, task_format(self, "%s%s", prefixes[i], name), self->class, true);
    found = found ? found : find_loaded(self, name, false);
    return found || self->error ? found : find_loaded(self, name, true);
}

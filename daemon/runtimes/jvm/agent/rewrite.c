#include "rewrite.h"

#include <classfile_constants.h>

#include "relocate.h"

enum {
    MOST_CONSTANTS = 65535,
    PROBE_OPERANDS = 2,
    /* Which the headers of older JDKs lack. */
    CONSTANT_DYNAMIC = 17,
    CONSTANT_MODULE = 19,
    CONSTANT_PACKAGE = 20
};

typedef struct {
    reader file;
    uint32_t *constants; /* the offset of each */
    uint32_t old_count, count;
    writer new_constants;
    uint32_t see; /* the constant for that method */
    probe_numberer *number;
    method_facts method;
    uint8_t slots[MOST_PARAMETERS]; /* of its parameters */
    bool is_reference[MOST_PARAMETERS];
    bool has_changed;
} rewriter;

static void put_text_constant(writer *to, const char *text) {
    put(to, JVM_CONSTANT_Utf8, 1);
    put(to, strlen(text), 2);
    put_bytes(to, text, strlen(text));
}

static void put_pair(writer *to, uint32_t tag, uint32_t first, uint32_t second) {
    put(to, tag, 1);
    put(to, first << 16 | second, 4);
}

/* Writes six constants: the probe class's name, the class, the method's name, its descriptor, those
 * two together, and the method. */
static void put_probe_method(writer *to, uint32_t first, const char *name) {
    put_text_constant(to, PROBE_CLASS);
    put(to, JVM_CONSTANT_Class << 16 | first, 3);
    put_text_constant(to, name);
    put_text_constant(to, PROBE_DESCRIPTOR);
    put_pair(to, JVM_CONSTANT_NameAndType, first + 2, first + 3);
    put_pair(to, JVM_CONSTANT_Methodref, first + 1, first + 4);
}

static void put_member(writer *to, uint32_t flags, uint32_t name, uint32_t type, bool has_code) {
    put(to, JVM_ACC_PUBLIC | JVM_ACC_STATIC | flags, 2);
    put(to, name << 16 | type, 4);
    put(to, has_code, 2);
}

void write_probe_class(writer *result) {
    /* clang-format off */
    enum { CLASS = 2, NOTE_NAME, DESCRIPTOR, NOTE = 6, OBJECT_NAME, OBJECT, ARMED_NAME, BYTES,
           ARMED_TYPE, ARMED, SEE_NAME, CODE, STACK_MAP, COUNT };
    static const uint8_t SEE[] = {
        JVM_OPC_getstatic, 0, ARMED, JVM_OPC_iload_1, JVM_OPC_baload, JVM_OPC_ifeq, 0, 8,
        JVM_OPC_aload_0, JVM_OPC_iload_1, JVM_OPC_invokestatic, 0, NOTE, JVM_OPC_return};
    /* clang-format on */
    put(result, 0xcafebabe, 4);
    put(result, 52, 4); /* the verifier of older versions loads classes */
    put(result, COUNT, 2);
    put_probe_method(result, 1, "note");
    put_text_constant(result, "java/lang/Object");
    put(result, JVM_CONSTANT_Class << 16 | OBJECT_NAME, 3);
    put_text_constant(result, "armed");
    put_text_constant(result, "[B");
    put_pair(result, JVM_CONSTANT_NameAndType, ARMED_NAME, BYTES);
    put_pair(result, JVM_CONSTANT_Fieldref, CLASS, ARMED_TYPE);
    put_text_constant(result, "see");
    put_text_constant(result, "Code");
    put_text_constant(result, "StackMapTable");
    put(result, JVM_ACC_PUBLIC | JVM_ACC_FINAL | JVM_ACC_SUPER, 2);
    put(result, CLASS << 16 | OBJECT, 4);
    put(result, 1, 4); /* no interface, and one field */
    put_member(result, JVM_ACC_FINAL, ARMED_NAME, BYTES, false);
    put(result, 2, 2);
    put_member(result, JVM_ACC_NATIVE, NOTE_NAME, DESCRIPTOR, false);
    put_member(result, 0, SEE_NAME, DESCRIPTOR, true);
    put(result, CODE, 2);
    put(result, 21 + sizeof SEE, 4);
    put(result, 2 << 16 | 2, 4); /* operands and variables */
    put(result, sizeof SEE, 4);
    put_bytes(result, SEE, sizeof SEE);
    put(result, 1, 4); /* no handler, and one attribute */
    put(result, STACK_MAP, 2);
    put(result, 3, 4);
    put(result, 1 << 8 | (sizeof SEE - 1), 3); /* one frame, like the first, at the return */
    put(result, 0, 2);                         /* the class has no attribute */
}

static void index_constants(rewriter *self, reader *from) {
    static const uint8_t SIZES[] = {
        [JVM_CONSTANT_Integer] = 4,      [JVM_CONSTANT_Float] = 4,
        [JVM_CONSTANT_Long] = 8,         [JVM_CONSTANT_Double] = 8,
        [JVM_CONSTANT_Class] = 2,        [JVM_CONSTANT_String] = 2,
        [JVM_CONSTANT_Fieldref] = 4,     [JVM_CONSTANT_Methodref] = 4,
        [JVM_CONSTANT_NameAndType] = 4,  [JVM_CONSTANT_InterfaceMethodref] = 4,
        [JVM_CONSTANT_MethodHandle] = 3, [JVM_CONSTANT_MethodType] = 2,
        [CONSTANT_DYNAMIC] = 4,          [JVM_CONSTANT_InvokeDynamic] = 4,
        [CONSTANT_MODULE] = 2,           [CONSTANT_PACKAGE] = 2};
    for (uint32_t i = 1; i < self->old_count && !from->failed; i++) {
        self->constants[i] = from->at;
        uint32_t tag = take(from, 1), size = tag < sizeof SIZES ? SIZES[tag] : 0;
        from->failed |= !size && tag != JVM_CONSTANT_Utf8;
        take_part(from, size ? size : take(from, 2));
        i += size == 8;
    }
}

static reader constant_at(const rewriter *self, uint32_t index) {
    reader from = self->file;
    from.failed = index >= self->old_count;
    from.at = from.failed ? 0 : self->constants[index] + 1;
    return from;
}

static reader text_at(const rewriter *self, uint32_t index) {
    reader from = constant_at(self, index);
    return take_part(&from, take(&from, 2));
}

typedef struct {
    uint32_t name_index;
    reader name, body;
} attribute;

static attribute take_attribute(const rewriter *self, reader *from) {
    uint32_t name = take(from, 2);
    return (attribute){name, text_at(self, name), take_part(from, take(from, 4))};
}

static void skip_members(const rewriter *self, reader *from) {
    for (uint32_t count = take(from, 2); count > 0 && !from->failed; count--) {
        take_part(from, 6);
        for (uint32_t attributes = take(from, 2); attributes > 0; attributes--)
            take_attribute(self, from);
    }
}

/* Returns whether the method takes or returns any reference. */
static bool read_parameters(rewriter *self, bool is_static) {
    reader from = self->method.descriptor;
    uint32_t slot = !is_static, count = 0, letter = 0;
    bool any = false;
    for (take(&from, 1); (letter = take(&from, 1)) != ')'; count++) {
        if (from.failed || slot >= MOST_PARAMETERS)
            return false;
        self->slots[count] = slot;
        self->method.parameter_names[count] = (reader){from.data, .size = 0};
        any |= self->is_reference[count] = letter == 'L' || letter == '[';
        slot += letter == 'J' || letter == 'D' ? 2 : 1;
        while (letter == '[')
            letter = take(&from, 1);
        while (letter == 'L' && take(&from, 1) != ';' && !from.failed)
            continue;
    }
    self->method.parameter_count = count;
    letter = take(&from, 1);
    return any || letter == 'L' || letter == '[';
}

static void read_debug_tables(rewriter *self, reader from) {
    method_facts *method = &self->method;
    method->first_line = method->last_line = 0;
    take_part(&from, 8 * take(&from, 2));
    for (uint32_t count = take(&from, 2); count > 0; count--) {
        attribute table = take_attribute(self, &from);
        bool has_lines = equals(table.name, "LineNumberTable");
        bool has_variables = equals(table.name, "LocalVariableTable");
        for (uint32_t rows = take(&table.body, 2); rows > 0 && (has_lines || has_variables);
             rows--) {
            uint32_t start = take(&table.body, 2), line = take(&table.body, 2);
            if (has_lines) {
                if (!method->first_line || line < method->first_line)
                    method->first_line = line;
                method->last_line = line > method->last_line ? line : method->last_line;
                continue;
            }
            uint32_t name = take(&table.body, 4) >> 16, slot = take(&table.body, 2);
            for (uint32_t i = 0; !start && i < method->parameter_count; i++)
                if (self->slots[i] == slot)
                    method->parameter_names[i] = text_at(self, name);
        }
    }
}

/* `load` is two bytes of code that push the value. */
static void put_probe(rewriter *self, writer *to, uint32_t load, uint32_t probe) {
    put(&self->new_constants, JVM_CONSTANT_Integer, 1);
    put(&self->new_constants, probe, 4);
    put(to, load, 2);
    put(to, JVM_OPC_ldc_w << 16 | (self->count++ & 0xffff), 3);
    put(to, JVM_OPC_invokestatic << 16 | self->see, 3);
}

/* Any other attribute of code, such as a type annotation, is not used at run time. */
static void relocate_attributes(const rewriter *self, const relocation *map, reader *from,
                                writer *to) {
    writer kept = {0};
    uint32_t kept_count = 0;
    for (uint32_t count = take(from, 2); count > 0; count--) {
        attribute table = take_attribute(self, from);
        void (*relocate)(const relocation *, reader *, writer *) =
            equals(table.name, "StackMapTable")            ? relocate_stack_map
            : equals(table.name, "LineNumberTable")        ? relocate_lines
            : equals(table.name, "LocalVariableTable")     ? relocate_variables
            : equals(table.name, "LocalVariableTypeTable") ? relocate_variables
                                                           : NULL;
        if (!relocate)
            continue;
        kept_count++;
        put(&kept, table.name_index, 2);
        put(&kept, 0, 4);
        uint32_t start = kept.size;
        relocate(map, &table.body, &kept);
        put_length(&kept, start);
        from->failed |= table.body.failed || kept.failed;
    }
    put(to, kept_count, 2);
    put_bytes(to, kept.data, kept.size);
    free(kept.data);
}

static bool rewrite_code(rewriter *self, reader from, writer *to) {
    put(to, take(&from, 2) + PROBE_OPERANDS, 2);
    copy(to, &from, 2);
    reader code = take_part(&from, take(&from, 4));
    read_debug_tables(self, from);
    if (from.failed ||
        self->count + PROBE_FIRST_PARAMETER + self->method.parameter_count > MOST_CONSTANTS)
        return false;
    uint32_t first = self->number(&self->method);
    if (!first)
        return false;
    writer start = {0}, end = {0};
    put_probe(self, &start, JVM_OPC_aconst_null << 8, first + PROBE_CALL);
    for (uint32_t i = 0; i < self->method.parameter_count; i++)
        if (self->is_reference[i])
            put_probe(self, &start, JVM_OPC_aload << 8 | self->slots[i],
                      first + PROBE_FIRST_PARAMETER + i);
    put_probe(self, &end, JVM_OPC_dup << 8, first + PROBE_RETURN);
    insertions added = {{start.data, .size = start.size}, {end.data, .size = end.size}};
    relocation map = {0};
    bool fits = !start.failed && !end.failed && relocate_code(code, &added, to, &map);
    if (fits) {
        relocate_handlers(&map, &from, to);
        relocate_attributes(self, &map, &from, to);
    }
    free(map.moved);
    free(start.data);
    free(end.data);
    return fits && !from.failed;
}

static void rewrite_method(rewriter *self, reader *from, writer *to) {
    uint32_t flags = copy(to, from, 2);
    self->method.name = text_at(self, copy(to, from, 2));
    self->method.descriptor = text_at(self, copy(to, from, 2));
    bool is_wanted = !(flags & JVM_ACC_BRIDGE) && read_parameters(self, flags & JVM_ACC_STATIC);
    for (uint32_t count = copy(to, from, 2); count > 0 && !from->failed; count--) {
        attribute each = take_attribute(self, from);
        put(to, each.name_index, 2);
        put(to, 0, 4);
        uint32_t start = to->size;
        if (is_wanted && equals(each.name, "Code") && rewrite_code(self, each.body, to)) {
            self->has_changed = true;
        } else {
            to->size = start;
            put_bytes(to, each.body.data, each.body.size);
        }
        put_length(to, start);
    }
}

static reader find_source(const rewriter *self, reader at_methods) {
    skip_members(self, &at_methods);
    for (uint32_t count = take(&at_methods, 2); count > 0; count--) {
        attribute each = take_attribute(self, &at_methods);
        if (equals(each.name, "SourceFile"))
            return text_at(self, take(&each.body, 2));
    }
    return (reader){at_methods.data, .size = 0};
}

/* All that follows the constants. */
static void rewrite_body(rewriter *self, reader *from, writer *to) {
    uint32_t start = from->at;
    take(from, 2);
    reader class = constant_at(self, take(from, 2));
    self->method.class_name = text_at(self, take(&class, 2));
    take(from, 2);
    take_part(from, 2 * take(from, 2));
    skip_members(self, from);
    put_bytes(to, from->data + start, from->at - start);
    self->method.source = find_source(self, *from);
    for (uint32_t count = copy(to, from, 2); count > 0 && !from->failed; count--)
        rewrite_method(self, from, to);
    put_bytes(to, from->data + from->at, from->size - from->at);
}

bool rewrite_class(reader class_file, probe_numberer *number, writer *result) {
    /* Classes load on threads that may have little stack left. */
    rewriter *self = calloc(1, sizeof *self);
    reader from = class_file, header = take_part(&from, 8);
    uint32_t count = take(&from, 2), *constants = calloc(count + 1, sizeof *constants);
    writer body = {0};
    bool has_changed = false;
    if (self && constants) {
        self->file = class_file;
        self->constants = constants;
        self->old_count = count;
        self->count = count + 6;
        self->see = count + 5;
        self->number = number;
        put_probe_method(&self->new_constants, count, "see");
        uint32_t start = from.at;
        index_constants(self, &from);
        uint32_t end = from.at;
        rewrite_body(self, &from, &body);
        put_bytes(result, header.data, header.size);
        put(result, self->count, 2);
        put_bytes(result, from.data + start, end - start);
        put_bytes(result, self->new_constants.data, self->new_constants.size);
        put_bytes(result, body.data, body.size);
        has_changed = self->has_changed && !from.failed && !body.failed && !result->failed &&
                      !self->new_constants.failed;
        free(self->new_constants.data);
    }
    free(body.data);
    free(constants);
    free(self);
    return has_changed;
}

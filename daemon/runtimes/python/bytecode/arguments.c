#include "arguments.h"

#include <inttypes.h>

#include "../scalar_text.h"
#include "../value_text.h"

enum {
    MOST_LISTED_VARIABLES = 4
};

struct py_arguments {
    const py_interpreter *python;
    GArray *constants, *names, *locals, *cells; /* uint64_t */
    GHashTable *texts;                          /* by object */
};

static GArray *read_table(const py_interpreter *python, uint64_t code, int32_t offset) {
    return py_read_tuple(python, offset == PY_ABSENT ? 0 : py_read_word(python, code + offset));
}

py_arguments *py_arguments_new(const py_interpreter *python, uint64_t code) {
    const py_layout *layout = &python->layout;
    py_arguments *self = g_new(py_arguments, 1);
    *self = (py_arguments){python,
                           read_table(python, code, layout->code_constants),
                           read_table(python, code, layout->code_names),
                           read_table(python, code, layout->code_local_names),
                           read_table(python, code, layout->code_cell_names),
                           g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_autoptr(GArray) free_names = read_table(python, code, layout->code_free_names);
    g_array_append_vals(self->cells, free_names->data, free_names->len);
    return self;
}

void py_arguments_free(py_arguments *self) {
    g_array_unref(self->constants);
    g_array_unref(self->names);
    g_array_unref(self->locals);
    g_array_unref(self->cells);
    g_hash_table_unref(self->texts);
    g_free(self);
}

static char *read_name(const py_interpreter *python, uint64_t object) {
    g_autofree char *name = py_read_string(python, object, NULL);
    GString *text = g_string_new(NULL);
    py_write_name(text, name ? name : "?");
    return g_string_free(text, false);
}

/* Its key is the place in the table, since one string may be both a name and a constant. */
static const char *item(py_arguments *self, const GArray *table, uint32_t index) {
    if (index >= table->len)
        return "?";
    uint64_t *object = &g_array_index(table, uint64_t, index);
    char *text = g_hash_table_lookup(self->texts, object);
    if (!text) {
        text = (table == self->constants ? py_constant_text : read_name)(self->python, *object);
        g_hash_table_insert(self->texts, object, text);
    }
    return text;
}

char *py_list_variables(py_arguments *self) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(self->locals->len, MOST_LISTED_VARIABLES); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "with ", item(self, self->locals, i));
    g_string_append(text, self->locals->len > MOST_LISTED_VARIABLES ? ", ..." : "");
    return g_string_free(text, false);
}

static char *pick(const py_opcode *opcode, uint32_t index) {
    g_auto(GStrv) texts = g_strsplit(opcode->texts, "\t", 0);
    return g_strdup(texts[index % g_strv_length(texts)]);
}

char *py_argument_text(py_arguments *self, const py_instruction *instruction) {
    const py_opcode *opcode = instruction->base;
    uint32_t argument = instruction->argument;
    switch (opcode->operand) {
    case PY_OPERAND_CONSTANT:
        return g_strdup(item(self, self->constants, argument));
    case PY_OPERAND_NAME: {
        g_autofree char *form = pick(opcode, argument);
        GString *text = g_string_new(form);
        g_string_replace(text, "@", item(self, self->names, argument >> opcode->scale), 1);
        return g_string_free(text, false);
    }
    case PY_OPERAND_LOCAL:
        return g_strdup(item(self, self->locals, argument));
    case PY_OPERAND_LOCAL_PAIR:
        return g_strconcat(item(self, self->locals, argument >> 4), ", ",
                           item(self, self->locals, argument & 0xf), NULL);
    case PY_OPERAND_CELL:
        return g_strdup(item(self, self->cells, argument));
    case PY_OPERAND_CHOICE:
        return pick(opcode, argument >> opcode->scale);
    case PY_OPERAND_RELATIVE:
    case PY_OPERAND_ABSOLUTE:
        return g_strdup_printf("%s %" PRId64, opcode->flow == PY_FLOW_POINTS_BACK ? "from" : "to",
                               instruction->target);
    default:
        return NULL;
    }
}

#include "java.h"

static void append_types(GString *line, wk_slot_types slot) {
    for (uint32_t i = 0; i < slot.count; i++)
        g_string_append_printf(line, "%s%s", i ? " | " : "", slot.rows[i].type);
    g_string_append(line, slot.count ? " " : "? ");
}

static char *format_signature(const wk_signature *signature) {
    GString *line = g_string_new(NULL);
    if (!g_str_has_suffix(signature->frame->name, ".<init>"))
        append_types(line, signature->returns);
    g_string_append_printf(line, "%s(", signature->frame->name);
    for (uint32_t i = 0; i < signature->function->parameter_count; i++) {
        g_string_append(line, i ? ", " : "");
        append_types(line, signature->parameters[i]);
        g_string_append(line, signature->function->parameters[i].name);
    }
    return g_string_free(g_string_append_c(line, ')'), false);
}

const wk_language wk_java_language = {.name = "java", .format_signature = format_signature};

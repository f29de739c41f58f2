#include "describe.h"

/* Hyphens and quotes are kept as they are typed, so that they can be searched for and copied. */
static void append_text(GString *out, const char *text) {
    static const char *const ESCAPES[][2] = {
        {"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n.", "\n\\&."}};
    g_autoptr(GString) escaped = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(ESCAPES); i++)
        g_string_replace(escaped, ESCAPES[i][0], ESCAPES[i][1], 0);
    g_string_append_printf(out, "\\&%s", escaped->str);
}

/* `term` is bold, and `value` follows it. */
static void append_term(GString *out, const char *term, const char *value) {
    g_string_append(out, "\\fB");
    append_text(out, term);
    g_string_append(out, "\\fR");
    append_text(out, value);
    g_string_append_c(out, '\n');
}

static void append_item(GString *out, const char *term, const char *value, const char *meaning) {
    g_string_append(out, ".TP\n");
    append_term(out, term, value);
    append_text(out, meaning);
    g_string_append_c(out, '\n');
}

static void append_option(GString *out, const cli_option_row *row) {
    g_autofree char *names = row->letter ? g_strdup_printf("-%c, --%s", row->letter, row->name)
                                         : g_strdup_printf("--%s", row->name);
    g_autofree char *value = g_strconcat(cli_option_needs_value(row) ? " " : "", row->value, NULL);
    append_item(out, names, value, row->help);
}

void describe_formats_for_man(GString *out) {
    for (const wk_format *const *format = wk_formats(); *format; format++) {
        g_autofree char *extension = g_strdup_printf(" (%s)", (*format)->extension);
        append_item(out, (*format)->name, extension, (*format)->description);
    }
}

void describe_for_man(const cli_command *command, GString *out) {
    g_string_append_printf(out, ".SS %s\n", command->name);
    g_autofree char *start = g_strdup_printf("wick %s ", command->name);
    g_auto(GStrv) usages = describe_usages(command);
    for (char **usage = usages; *usage; usage++) {
        append_term(out, start, *usage);
        g_string_append(out, usage[1] ? ".br\n" : ".PP\n");
    }
    append_text(out, command->details);
    g_string_append_c(out, '\n');
    g_autoptr(GPtrArray) rows = cli_options_of(&command->syntax);
    for (guint i = 0; i < rows->len; i++) {
        const cli_option_row *row = rows->pdata[i];
        if (row->bit != CLI_HELP)
            append_option(out, row);
    }
}

/* Each command becomes a branch of a `case`. What a value may be is told by its name in the help.
 */
#include <string.h>

#include "describe.h"
#include "wick/bench.h"

/* `bash` is a function of the template, and `zsh` an action of _arguments. */
typedef struct {
    const char *value, *bash, *zsh;
} completer;

static const completer COMPLETERS[] = {
    {"FILE", "_filedir", "_files"},
    {"PATH", "_filedir", "_files"},
    {"DIR", "_filedir -d", "_files -/"},
    {"PID", "_wick_pids", "_pids"},
};

static const completer *completer_of(const char *value) {
    static const completer NOTHING = {"", ":", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(COMPLETERS); i++)
        if (g_str_equal(value, COMPLETERS[i].value))
            return &COMPLETERS[i];
    return &NOTHING;
}

static const completer *operand_completer(const cli_syntax *syntax) {
    if (!syntax->most_operands)
        return completer_of("");
    return completer_of(syntax->operands == CLI_OPERANDS_PIDS ? "PID" : "FILE");
}

/* The words that an option's value may be, between spaces, or NULL if it is no choice. */
static char *choices_of(const cli_option_row *row) {
    if (row->bit == CLI_FORMAT) {
        GString *names = g_string_new(NULL);
        for (const wk_format *const *format = wk_formats(); *format; format++)
            g_string_append_printf(names, "%s ", (*format)->name);
        return g_strchomp(g_string_free(names, false));
    }
    if (row->bit == CLI_METRIC) {
        GString *names = g_string_new(NULL);
        for (const wk_bench_metric *metric = wk_bench_metrics(); metric->name; metric++)
            g_string_append_printf(names, "%s ", metric->name);
        return g_strchomp(g_string_free(names, false));
    }
    if (row->bit == CLI_MODE)
        return g_strjoin(" ", wk_bench_mode_name(false), wk_bench_mode_name(true), NULL);
    if (g_str_has_prefix(row->value, "[="))
        return g_strdelimit(g_strndup(row->value + 2, strlen(row->value) - 3), "|", ' ');
    return strchr(row->value, '|') ? g_strdelimit(g_strdup(row->value), "|", ' ') : NULL;
}

/* The words that must come first, as `check` does after `trace`, between spaces. */
static char *verbs_of(const cli_command *command) {
    GString *verbs = g_string_new(NULL);
    g_auto(GStrv) usages = describe_usages(command);
    for (char **usage = usages; *usage; usage++)
        if (g_ascii_islower(**usage))
            g_string_append_printf(verbs, "%.*s ", (int)strcspn(*usage, " "), *usage);
    return g_strchomp(g_string_free(verbs, false));
}

static void append_bash_option(GString *out, const cli_option_row *row) {
    g_autofree char *choices = row->value ? choices_of(row) : NULL;
    g_autofree char *action = choices ? g_strconcat("_wick_words ", choices, NULL)
                                      : g_strdup(completer_of(row->value ?: "")->bash);
    bool needs_value = cli_option_needs_value(row);
    g_string_append_printf(out, "            [--%s]='%s'", row->name, needs_value ? action : "");
    if (row->value)
        g_string_append_printf(out, " [--%s=]='%s'", row->name, action);
    if (row->letter)
        g_string_append_printf(out, " [-%c]='%s'", row->letter, needs_value ? action : "");
    g_string_append_c(out, '\n');
}

void describe_for_bash(const cli_command *command, GString *out) {
    g_autofree char *verbs = verbs_of(command);
    g_string_append_printf(out,
                           "    commands+=(%s)\n"
                           "    if [[ ${words[1]} == %s ]]; then\n"
                           "        verbs='%s' operands='%s' takes_job=%s options=(\n",
                           command->name, command->name, verbs,
                           operand_completer(&command->syntax)->bash,
                           command->syntax.operands == CLI_OPERANDS_JOB ? "yes" : "");
    g_autoptr(GPtrArray) rows = cli_options_of(&command->syntax);
    for (guint i = 0; i < rows->len; i++)
        append_bash_option(out, rows->pdata[i]);
    g_string_append(out, "        )\n    fi\n");
}

/* `name` ends with the sign that tells _arguments where a value goes. */
static void append_zsh_option(GString *out, const char *name, const cli_option_row *row) {
    g_autoptr(GString) help = g_string_new(row->help);
    g_string_replace(help, "]", "\\]", 0);
    g_autoptr(GString) spec = g_string_new(NULL);
    g_string_printf(spec, "*%s[%s]", name, help->str);
    g_autofree char *choices = row->value ? choices_of(row) : NULL;
    if (choices)
        g_string_append_printf(spec, "%s:%s:(%s)", cli_option_needs_value(row) ? "" : ":",
                               row->name, choices);
    else if (row->value)
        g_string_append_printf(spec, ":%s:%s", row->value, completer_of(row->value)->zsh);
    g_autofree char *quoted = g_shell_quote(spec->str);
    g_string_append_printf(out, "    %s\n", quoted);
}

void describe_for_zsh(const cli_command *command, GString *out) {
    g_autofree char *verbs = verbs_of(command);
    g_autofree char *summary = g_shell_quote(command->summary);
    g_string_append_printf(
        out,
        "names+=(%s:%s)\n"
        "[[ $words[2] == %s ]] && verbs='%s' operands='%s' takes_job=%s specs=(\n",
        command->name, summary, command->name, verbs, operand_completer(&command->syntax)->zsh,
        command->syntax.operands == CLI_OPERANDS_JOB ? "yes" : "");
    g_autoptr(GPtrArray) rows = cli_options_of(&command->syntax);
    for (guint i = 0; i < rows->len; i++) {
        const cli_option_row *row = rows->pdata[i];
        const char *sign = cli_option_needs_value(row) ? "=" : "=-";
        g_autofree char *name = g_strconcat("--", row->name, row->value ? sign : "", NULL);
        append_zsh_option(out, name, row);
        if (row->letter)
            append_zsh_option(out, (char[]){'-', row->letter, row->value ? '+' : '\0', '\0'}, row);
    }
    g_string_append(out, ")\n");
}

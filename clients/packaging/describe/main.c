/* describe TEMPLATE prints the template with @COMMANDS@, @FORMATS@ and @VERSION@ filled in. */
#include <string.h>

#include "describe.h"
#include "wick/version.h"

static const struct {
    const char *suffix;
    void (*describe)(const cli_command *command, GString *out);
} TEMPLATES[] = {
    {".1.in", describe_for_man},
    {".bash.in", describe_for_bash},
    {".zsh.in", describe_for_zsh},
};

GStrv describe_usages(const cli_command *command) {
    return g_regex_split_simple("\\n *wick \\w+ ", command->usage, 0, 0);
}

int main(int count, char **words) {
    g_autofree char *template = NULL;
    if (count != 2 || !g_file_get_contents(words[1], &template, NULL, NULL)) {
        fputs("usage: describe TEMPLATE\n", stderr);
        return 2;
    }
    g_autoptr(GString) commands = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(TEMPLATES); i++)
        for (size_t j = 0; g_str_has_suffix(words[1], TEMPLATES[i].suffix) && cli_commands[j]; j++)
            TEMPLATES[i].describe(cli_commands[j], commands);
    g_autoptr(GString) formats = g_string_new(NULL);
    describe_formats_for_man(formats);
    g_autoptr(GString) text = g_string_new(template);
    g_string_replace(text, "@FORMATS@\n", formats->str, 0);
    g_string_replace(text, "@VERSION@", WK_VERSION, 0);
    g_string_replace(text, "@COMMANDS@\n", commands->str, 0);
    return fputs(text->str, stdout) < 0 || fflush(stdout) != 0;
}

#include "command.h"

#include <fcntl.h>
#include <unistd.h>

#include "../preload.h"
#include "wick/cleanup.h"
#include "wick/compiler_log.h"

#define NODE_NAME "node(?:js)?-?[0-9]*"

enum {
    FIRST_LINE_BYTES = 255 /* as the kernel reads */
};

/* The Node that a script's first line names, as npm's does; or NULL. */
static char *node_of_script(const char *path) {
    wk_autoclose int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char line[FIRST_LINE_BYTES + 1] = "";
    if (file < 0 || pread(file, line, FIRST_LINE_BYTES, 0) <= 0)
        return NULL;
    g_autoptr(GRegex) form = g_regex_new("^#![ \t]*(?|/(?:usr/)?bin/env[ \t]+(" NODE_NAME
                                         ")|(/(?:\\S*/)?" NODE_NAME "))[ \t]*\n",
                                         G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(form, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* The same command with Node as its first word, or NULL if it starts something else. */
static char **as_node_command(char *const *arguments) {
    if (g_regex_match_simple("(^|/)" NODE_NAME "$", arguments[0], G_REGEX_RAW, 0))
        return g_strdupv((char **)arguments);
    g_autofree char *script = g_find_program_in_path(arguments[0]);
    g_autofree char *node = script ? node_of_script(script) : NULL;
    if (!node)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, node, script, NULL);
    g_strv_builder_addv(words, (const char **)arguments + 1);
    return g_strv_builder_end(words);
}

/* A Node that loads no agent would show the flags to the job. */
bool wk_compiler_log_suits(char *const *arguments) {
    g_auto(GStrv) command = as_node_command(arguments);
    return command && !node_restricts_itself(g_getenv("NODE_OPTIONS"), command);
}

/* V8 reads "-" and "~" as negations. */
char *node_turbo_filter(const char *glob) {
    int length = strchr("-~(", *glob) ? 0 : (int)strcspn(glob, "*?[\\");
    return g_strdup_printf("%.*s%s", length, glob, glob[length] ? "*" : "");
}

/* What these flags print would be redirected too. trace-compiler.js asks the same of children. */
static bool asks_for_traces(char **arguments) {
    g_autofree char *words = g_strjoinv(" ", arguments);
    return g_regex_match_simple(
        " --(trace[-_]((de)?opt|osr|turbo|maglev)|print[-_](\\S*code|maglev)|redirect[-_]code)",
        words, G_REGEX_RAW, 0);
}

char **node_traced_command(char *const *arguments, const char *glob, const char *folder) {
    g_auto(GStrv) plain = as_node_command(arguments);
    if (!plain) /* the script has just changed */
        return g_strdupv((char **)arguments);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *pattern = node_turbo_filter(glob);
    g_autofree char *filter = g_strconcat("--trace-turbo-filter=", pattern, NULL);
    g_autofree char *path = g_strconcat("--trace-turbo-path=", folder, NULL);
    g_strv_builder_add_many(words, plain[0], "--no-concurrent-recompilation", filter,
                            "--trace-turbo-cfg-file=/dev/null", NULL);
    if (!asks_for_traces(plain))
        g_strv_builder_add(words, "--redirect-code-traces");
    g_strv_builder_add(words, path);
    g_strv_builder_addv(words, (const char **)plain + 1);
    return g_strv_builder_end(words);
}

/* DevTools wraps what a user types in JavaScript, which no other language would take. */
#include "debugging.h"

static const char LOG_START[] = "/** DEVTOOLS_LOGPOINT */ console.log(";
static const char NAME_COMMENT[] = "\n//# sourceURL=";

/* At the commas that are outside brackets and quotes. */
static char **split_arguments(const char *text) {
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    const char *start = text;
    char quote = '\0';
    int depth = 0;
    for (const char *at = text;; at++) {
        if (!*at || (*at == ',' && !quote && !depth)) {
            g_autofree char *argument = g_strstrip(g_strndup(start, (size_t)(at - start)));
            if (*argument)
                g_strv_builder_add(arguments, argument);
            start = at + 1;
        }
        if (!*at)
            return g_strv_builder_end(arguments);
        if (quote && *at == '\\' && at[1])
            at++;
        else if (quote ? *at == quote : strchr("\"'`", *at) != NULL)
            quote = (char)(quote ? '\0' : *at);
        else if (!quote)
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    }
}

void wk_read_condition(const char *text, char **condition, char ***log) {
    const char *comment = g_strrstr(text, NAME_COMMENT);
    g_autofree char *typed =
        g_strstrip(g_strndup(text, comment ? (size_t)(comment - text) : strlen(text)));
    *condition = NULL;
    *log = NULL;
    if (g_str_has_prefix(typed, LOG_START) && g_str_has_suffix(typed, ")")) {
        typed[strlen(typed) - 1] = '\0';
        *log = split_arguments(typed + strlen(LOG_START));
    } else if (*typed) {
        *condition = g_steal_pointer(&typed);
    }
}

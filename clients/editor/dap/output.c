/* The editor's console: what the job prints, what Wick says, and log messages.
 *
 * The daemon logs the values of expressions with spaces between them, and knows no templates. So a
 * message's text stays here, and a number, which every language prints alike, goes before each of
 * its expressions. That marker says which message a line is, and where each value starts.
 */
#include <string.h>
#include <unistd.h>

#include "session.h"

enum {
    LEAST_MARKER = 1000000000,
    LONGEST_CHARACTER = 4,
};

static void print(dap_adapter *self, const char *category, const char *bytes, size_t length) {
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)length);
    if (length)
        dap_send_event(self, "output", json_pack("{ss ss}", "category", category, "output", text));
}

void dap_print_line(dap_adapter *adapter, const char *category, const char *text) {
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    print(adapter, category, line, strlen(line));
}

static void print_waiting(dap_adapter *self, int descriptor, size_t length) {
    GString *waiting = self->unfinished[descriptor == STDERR_FILENO];
    /* An attached job keeps its own output, so all of this is Wick's. */
    const char *category = !self->is_launch              ? "console"
                           : descriptor == STDERR_FILENO ? "stderr"
                                                         : "stdout";
    print(self, category, waiting->str, MIN(length, waiting->len));
    g_string_erase(waiting, 0, (gssize)MIN(length, waiting->len));
}

/* The daemon shares the job's standard error, which editors show in red. */
static void print_own_lines(dap_adapter *self, GString *bytes) {
    for (const char *end;
         g_str_has_prefix(bytes->str, "wick: ") && (end = strchr(bytes->str, '\n'));) {
        print(self, "console", bytes->str, (size_t)(end + 1 - bytes->str));
        g_string_erase(bytes, 0, end + 1 - bytes->str);
    }
}

static size_t length_of_whole_characters(const GString *bytes) {
    for (size_t back = 1; back < LONGEST_CHARACTER && back <= bytes->len; back++) {
        unsigned char byte = (unsigned char)bytes->str[bytes->len - back];
        if ((size_t)g_utf8_skip[byte] > back)
            return bytes->len - back;
    }
    return bytes->len;
}

void dap_take_output(int descriptor, const char *bytes, size_t length, void *adapter) {
    GString *waiting = ((dap_adapter *)adapter)->unfinished[descriptor == STDERR_FILENO];
    g_string_append_len(waiting, bytes, (gssize)length);
    if (descriptor == STDERR_FILENO)
        print_own_lines(adapter, waiting);
    print_waiting(adapter, descriptor, length_of_whole_characters(waiting));
}

void dap_flush_output(dap_adapter *adapter) {
    print_waiting(adapter, STDOUT_FILENO, SIZE_MAX);
    print_waiting(adapter, STDERR_FILENO, SIZE_MAX);
}

/* The brace that closes the one at `open`, or NULL. */
static const char *closing_brace(const char *open) {
    size_t depth = 0;
    for (const char *at = open; *at; at++) {
        if (*at == '"' || *at == '\'') {
            const char *end = at + 1;
            while (*end && *end != *at)
                end += *end == '\\' && end[1] ? 2 : 1;
            at = *end ? end : at;
        } else if (*at == '{') {
            depth++;
        } else if (*at == '}' && --depth == 0) {
            return at;
        }
    }
    return NULL;
}

char **dap_split_log_message(const char *message) {
    GPtrArray *pieces = g_ptr_array_new();
    const char *text = message, *open = strchr(message, '{');
    for (const char *close; open && (close = closing_brace(open)); open = strchr(close, '{')) {
        if (open + 1 + strspn(open + 1, " ") == close)
            continue;
        g_ptr_array_add(pieces, g_strndup(text, (size_t)(open - text)));
        g_ptr_array_add(pieces, g_strstrip(g_strndup(open + 1, (size_t)(close - open - 1))));
        text = close + 1;
    }
    g_ptr_array_add(pieces, g_strdup(text));
    g_ptr_array_add(pieces, NULL);
    return (char **)g_ptr_array_free(pieces, false);
}

/* A template outlives its breakpoint, whose last lines may still be on their way. */
json_t *dap_log_expressions(dap_adapter *adapter, const char *message) {
    char **pieces = dap_split_log_message(message);
    char *marker = g_strdup_printf("%d", g_random_int_range(LEAST_MARKER, INT32_MAX));
    json_t *expressions = json_pack("[s]", marker);
    for (size_t i = 1; pieces[i]; i += 2) {
        json_array_append_new(expressions, json_string(pieces[i]));
        json_array_append_new(expressions, json_string(marker));
    }
    g_hash_table_insert(adapter->templates, marker, pieces);
    return expressions;
}

/* A line that is no template's, as another client's is, stays as it is. */
static char *fill_template(const dap_adapter *self, const char *line) {
    g_autofree char *marker = g_strndup(line, strcspn(line, " "));
    char **pieces = g_hash_table_lookup(self->templates, marker);
    if (!pieces)
        return g_strdup(line);
    g_autofree char *separator = g_strconcat(" ", marker, NULL);
    GString *text = g_string_new(pieces[0]);
    const char *rest = line + strlen(marker);
    for (size_t i = 1; pieces[i] && *rest; i += 2) {
        const char *value = rest + 1, *end = strstr(value, separator);
        g_string_append_len(text, value, end ? end - value : -1);
        g_string_append(text, pieces[i + 1]);
        rest = end ? end + strlen(separator) : "";
    }
    return g_string_free(text, false);
}

void dap_take_console_line(dap_adapter *adapter, const json_t *parameters) {
    const json_t *argument = json_array_get(json_object_get(parameters, "args"), 0);
    g_autofree char *text = fill_template(adapter, dap_bare_text(argument));
    dap_print_line(adapter, "console", text);
    /* Before the first line, that is why the job has not been held. */
    if (g_str_equal(wk_member_text(parameters, "type"), "warning"))
        dap_ask_for_configuration(adapter);
}

/* Folded stacks: a line `outer;...;inner WEIGHT` for each. Nothing tells the unit. */
#include <string.h>

#include "names.h"

enum {
    HEAD_LINES = 20
};

/* Returns where the stack ends and white space begins, or -1 if the line has no weight. */
static gssize split_line(wk_bytes line, long double *weight) {
    size_t start = line.length;
    while (start && !g_ascii_isspace(line.data[start - 1]))
        start--;
    char number[32], *end = NULL;
    size_t length = line.length - start;
    if (!start || !length || length >= sizeof number)
        return -1;
    memcpy(number, line.data + start, length);
    number[length] = '\0';
    if (!g_ascii_isdigit(number[number[0] == '-']) || strspn(number, "0123456789.eE+-") != length)
        return -1;
    *weight = g_ascii_strtod(number, &end);
    if (*end)
        return -1;
    while (start && g_ascii_isspace(line.data[start - 1]))
        start--;
    return (gssize)start;
}

/* Some end in a number, like Austin's "# duration: 1200". A private method's name starts so too. */
static bool is_comment(wk_bytes line) {
    if (line.data[0] != '#')
        return false;
    return split_line(line, &(long double){0}) < 0 ||
           (line.data[1] == ' ' && !memchr(line.data, ';', line.length));
}

/* Any text may have a line that ends in a number, so it takes a stack or several such lines. */
static bool is_folded(wk_bytes head) {
    if (memchr(head.data, '\0', MIN(head.length, 4096)))
        return false;
    int good = 0, bad = 0;
    for (size_t next = 0; next < head.length && good + bad < HEAD_LINES;) {
        const char *newline = memchr(head.data + next, '\n', head.length - next);
        wk_bytes line = {head.data + next,
                         newline ? newline - head.data - next : head.length - next};
        next += line.length + 1;
        while (line.length && g_ascii_isspace(line.data[line.length - 1]))
            line.length--;
        if (!line.length || is_comment(line))
            continue;
        bool has_weight = split_line(line, &(long double){0}) >= 0;
        bool runs_on = !newline && head.length >= WK_HEAD_BYTES / 2;
        if ((has_weight || runs_on) && memchr(line.data, ';', line.length))
            return true;
        good += has_weight;
        bad += !has_weight && newline;
    }
    return good > bad;
}

static void add_line(wk_import *import, wk_labels *labels, char *frames, long double weight) {
    wk_total total = {0};
    for (char *rest = *frames ? frames : NULL; rest && !import->error;) {
        char *label = strsep(&rest, ";");
        uint32_t frame = wk_label_frame(labels, g_strstrip(label), WK_CATEGORY_UNKNOWN);
        total.stack = wk_import_call(import, total.stack, frame, 0);
    }
    total.wall_ns = total.cpu_ns = wk_import_round(import, weight * WK_UNTIMED_SAMPLE);
    total.count = wk_import_round(import, weight);
    wk_import_total(import, total);
}

static wk_profile *read_folded(wk_input *input, GError **error) {
    g_autoptr(wk_import) import = wk_import_new();
    g_autoptr(wk_labels) labels = wk_labels_new(import);
    wk_recording_mark_untimed(import->recording);
    wk_import_thread(import, wk_import_process(import, 0, NULL, NULL), 0, NULL);
    while (wk_import_count_record(import)) {
        wk_bytes line;
        if (!wk_input_line(input, &line, error))
            return NULL;
        if (!line.length)
            break;
        long double weight = 0;
        gssize length = split_line(line, &weight);
        if (is_comment(line))
            continue;
        if (wk_input_line_is_open(input) && (length < 0 || wk_input_cut_off(input))) {
            import->cut_off = true;
        } else if (length < 0) {
            wk_import_fail(import, "it does not end in a weight, as in `main;work 12`");
        } else {
            g_autofree char *frames = g_strndup(line.data, (size_t)length);
            add_line(import, labels, g_strchug(frames), weight);
        }
    }
    import->cut_off |= wk_input_cut_off(input);
    wk_import_locate(import, "line %zu", wk_input_line_number(input));
    return wk_import_finish(import, error);
}

const wk_reader wk_folded_reader = {"folded stacks", is_folded, read_folded};

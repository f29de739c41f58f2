/* The text of `perf script`: a line for each sample, and then one for each frame, innermost first.
 *
 *     job 4242/4243 [001] 198789.478194:    1001001 cpu-clock:
 *                  63c parse+0x1c (/app/job)
 *
 * Without call chains, the one frame follows on the sample's line. The period of a clock event is
 * time; any other event counts samples.
 */
#include <inttypes.h>
#include <string.h>

#include "names.h"

/* A command's name may have spaces and digits. */
#define COMMAND                                                                                    \
    "^ *+(?<command>\\S.{0,63}?) +(?:(?<pid>-?\\d{1,9})/)?(?<tid>-?\\d{1,9})(?: +\\[\\d+\\])?"
#define TIME " +(?<seconds>\\d{1,10})\\.(?<fraction>\\d{1,9}):"
#define EVENT "(?: +(?<period>\\d{1,18})(?= +\\S+:(?: |$)|\\s*$))?(?: +(?<event>\\S+):(?= |$))?"

static const char TIMED_SAMPLE[] = COMMAND TIME EVENT "(?<rest>.*)";
static const char BARE_SAMPLE[] = COMMAND "(?:" TIME ")?" EVENT "(?<rest> *)$";

typedef struct {
    wk_import *import;
    GRegex *timed_sample, *bare_sample;
    GHashTable *frames;    /* what follows an address -> frame + 1 */
    GHashTable *processes; /* pid -> id + 1 */
    GHashTable *threads;   /* pid and tid -> id + 1 */
    GString *text;
    char *host, *event;
    bool timed;
    int64_t other_events;
    /* The sample whose frames are coming. */
    bool in_sample, wanted;
    uint32_t thread;
    int64_t time_ns, period;
    GArray *chain;
} perf_script;

static bool is_perf(wk_bytes head) {
    return wk_bytes_match(head,
                          "\\A(#.*+\\s++)*+\\S.{0,63}? +-?\\d+(/-?\\d+)?( +\\[\\d+\\])?"
                          "( +\\d+\\.\\d+:\\s|.{0,80}+\\s*\\n\\t *[[:xdigit:]]+ \\S)|"
                          "\\A# =+\\s+# captured on",
                          NULL);
}

static void free_script(perf_script *file) {
    g_regex_unref(file->timed_sample);
    g_regex_unref(file->bare_sample);
    g_hash_table_unref(file->frames);
    g_hash_table_unref(file->processes);
    g_hash_table_unref(file->threads);
    g_string_free(file->text, true);
    g_array_unref(file->chain);
    g_free(file->host);
    g_free(file->event);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(perf_script, free_script)

/* Cuts off the "(binary)" at the end, which may have brackets of its own, and returns it. */
static char *take_binary(char *text) {
    size_t length = strlen(text);
    int depth = 0;
    for (size_t i = length; i-- > 0 && text[length - 1] == ')';) {
        depth += (text[i] == ')') - (text[i] == '(');
        if (depth)
            continue;
        if (i && text[i - 1] != ' ')
            return NULL;
        text[i] = text[length - 1] = '\0';
        return text + i + 1;
    }
    return NULL;
}

static uint32_t parse_frame(wk_import *import, const char *text) {
    g_autofree char *symbol = g_strdup(text);
    const char *binary = take_binary(symbol);
    char *offset = g_strrstr(g_strchomp(symbol), "+0x");
    if (offset && !offset[3 + strspn(offset + 3, "0123456789abcdef")])
        *offset = '\0';
    if (binary && (g_str_equal(binary, "[unknown]") || g_str_equal(binary, "inlined")))
        binary = NULL;
    bool known = *symbol && !g_str_equal(symbol, "[unknown]");
    return wk_source_frame(import, known ? symbol : "[unknown]", binary, 0, NULL);
}

static bool add_frame(perf_script *file, const char *line) {
    line += strspn(line, " \t");
    size_t digits = strspn(line, "0123456789abcdef");
    if (!digits || (line[digits] && line[digits] != ' '))
        return false;
    const char *text = line + digits + strspn(line + digits, " ");
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(file->frames, text));
    uint32_t frame = known ? known - 1 : parse_frame(file->import, text);
    if (!known && g_hash_table_size(file->frames) < WK_MAX_FRAMES)
        g_hash_table_insert(file->frames, g_strdup(text), GUINT_TO_POINTER(frame + 1));
    g_array_append_val(file->chain, frame);
    if (file->chain->len > WK_MAX_DEPTH)
        wk_import_fail(file->import, "a stack has more than %d frames, which is Wick's limit",
                       WK_MAX_DEPTH);
    return true;
}

static void end_sample(perf_script *file) {
    wk_total total = {.thread = file->thread, .count = 1};
    for (guint i = file->chain->len; file->wanted && i-- > 0;)
        total.stack =
            wk_import_call(file->import, total.stack, g_array_index(file->chain, uint32_t, i), 0);
    total.wall_ns = total.cpu_ns = file->timed ? file->period : WK_UNTIMED_SAMPLE;
    if (file->wanted && file->timed && file->time_ns)
        wk_import_span(file->import, file->thread, total.stack, file->time_ns - file->period,
                       file->period, 1);
    else if (file->wanted)
        wk_import_total(file->import, total);
    file->wanted = false;
    g_array_set_size(file->chain, 0);
}

static int64_t number_in(const GMatchInfo *match, const char *group) {
    int start = -1;
    if (!g_match_info_fetch_named_pos(match, group, &start, NULL) || start < 0)
        return 0;
    return g_ascii_strtoll(g_match_info_get_string(match) + start, NULL, 10);
}

static int64_t time_in(wk_import *import, const GMatchInfo *match) {
    int start = -1, end = -1;
    if (!g_match_info_fetch_named_pos(match, "fraction", &start, &end) || start < 0)
        return 0;
    int64_t fraction_ns = number_in(match, "fraction");
    for (int digits = end - start; digits < 9; digits++)
        fraction_ns *= 10;
    return wk_import_round(import,
                           (long double)number_in(match, "seconds") * WK_SECOND + fraction_ns);
}

/* By default perf prints only the tid, which leaves all threads in one process. */
static uint32_t thread_in(perf_script *file, const GMatchInfo *match) {
    int64_t pid = number_in(match, "pid"), tid = number_in(match, "tid");
    g_autofree char *command = g_match_info_fetch_named(match, "command");
    gint64 key = pid * (INT64_C(1) << 32) + tid;
    guint thread = GPOINTER_TO_UINT(g_hash_table_lookup(file->threads, &key));
    if (thread) {
        wk_import_rename_thread(file->import, thread - 1, command);
        return thread - 1;
    }
    guint process = GPOINTER_TO_UINT(g_hash_table_lookup(file->processes, GINT_TO_POINTER(pid)));
    if (!process) {
        process = wk_import_process(file->import, pid, pid ? command : NULL, file->host) + 1;
        g_hash_table_insert(file->processes, GINT_TO_POINTER(pid), GUINT_TO_POINTER(process));
    }
    thread = wk_import_thread(file->import, process - 1, tid, command);
    g_hash_table_insert(file->threads, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(thread + 1));
    return thread;
}

static void choose_event(perf_script *file, const char *event) {
    file->event = g_strdup(event);
    file->timed = file->period &&
                  (g_str_has_prefix(event, "cpu-clock") || g_str_has_prefix(event, "task-clock"));
    if (file->timed)
        file->import->origin_ns = MAX(file->time_ns - file->period, 0);
    else
        wk_recording_mark_untimed(file->import->recording);
}

static bool begin_sample(perf_script *file, const GRegex *regex, const char *line) {
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, line, 0, &match))
        return false;
    end_sample(file);
    g_autofree char *event = g_match_info_fetch_named(match, "event");
    g_autofree char *rest = g_match_info_fetch_named(match, "rest");
    file->in_sample = true;
    if (strstr(line, " PERF_RECORD_") || !wk_import_count_record(file->import))
        return true;
    file->time_ns = time_in(file->import, match);
    file->period = number_in(match, "period");
    if (!file->event)
        choose_event(file, event);
    file->wanted = g_str_equal(event, file->event);
    file->other_events += !file->wanted;
    if (file->wanted)
        file->thread = thread_in(file, match);
    add_frame(file, rest);
    return true;
}

static bool read_line(perf_script *file, const char *line) {
    static const char host_label[] = "# hostname : ";
    if (g_str_has_prefix(line, host_label) && !file->host)
        file->host = g_strdup(line + strlen(host_label));
    if (line[0] == '#' || (line[0] != '\t' && begin_sample(file, file->timed_sample, line)))
        return true;
    if (!g_ascii_isspace(line[0]))
        return begin_sample(file, file->bare_sample, line);
    /* Other indented lines are source positions, registers and the like. */
    add_frame(file, line);
    return file->in_sample;
}

static wk_profile *read_perf(wk_input *input, GError **error) {
    g_autoptr(wk_import) import = wk_import_new();
    g_auto(perf_script) file = {
        .import = import,
        .timed_sample = g_regex_new(TIMED_SAMPLE, G_REGEX_RAW, 0, NULL),
        .bare_sample = g_regex_new(BARE_SAMPLE, G_REGEX_RAW, 0, NULL),
        .frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .processes = g_hash_table_new(NULL, NULL),
        .threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .text = g_string_new(""),
        .chain = g_array_new(false, false, sizeof(uint32_t))};
    while (!import->error) {
        wk_bytes line;
        if (!wk_input_line(input, &line, error))
            return NULL;
        if (!line.length)
            break;
        /* An editor may drop the last newline, but then the line has its binary. */
        if (wk_input_line_is_open(input) && line.data[line.length - 1] != ')') {
            import->cut_off = true;
            if (line.data[0] != '\t')
                end_sample(&file);
            break;
        }
        g_string_append_len(g_string_truncate(file.text, 0), line.data, (gssize)line.length);
        if (!read_line(&file, file.text->str))
            wk_import_fail(import, "it is neither a sample nor a frame of `perf script`; keep "
                                   "perf's messages out of the file");
    }
    import->cut_off |= wk_input_cut_off(input);
    if (!import->cut_off) /* or its outer frames may be missing */
        end_sample(&file);
    if (file.other_events)
        wk_import_notice(import, "this is the event %s; %" PRId64 " samples of others are left out",
                         file.event, file.other_events);
    wk_import_locate(import, "line %zu", wk_input_line_number(input));
    return wk_import_finish(import, error);
}

const wk_reader wk_perf_reader = {"the text of `perf script`", is_perf, read_perf};

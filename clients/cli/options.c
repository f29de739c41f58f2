#include "options.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

#include "wick/signature.h"

enum {
    MAX_DURATION_SECONDS = 1000000000,
    MAX_ITERATIONS = 1000000,
    FIRST_LONG_CODE = 256, /* above every letter */
};

static bool parse_pid(const char *text, cli_options *options, GError **error) {
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &number, NULL))
        return wk_fail(error, WK_ERROR_INVALID,
                       "'%s' is not a process id; give a number, as `pgrep -a python` lists them",
                       text);
    pid_t pid = (pid_t)number;
    for (guint i = 0; i < options->pids->len; i++)
        if (g_array_index(options->pids, pid_t, i) == pid)
            return true;
    g_array_append_val(options->pids, pid);
    return true;
}

static bool parse_output(const char *text, cli_options *options, GError **error G_GNUC_UNUSED) {
    g_ptr_array_add(options->outputs, (void *)text);
    return true;
}

static bool parse_format(const char *text, cli_options *options, GError **error) {
    options->format = wk_format_named(text, error);
    return options->format != NULL;
}

static bool parse_port(const char *text, cli_options *options, GError **error) {
    guint64 port = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, UINT16_MAX, &port, NULL))
        return wk_fail(error, WK_ERROR_INVALID,
                       "bad --port '%s'; give a number up to 65535, or 0 for a free port", text);
    options->port = (uint16_t)port;
    return true;
}

/* Takes digits and a point alone: no sign, exponent, or word such as "nan". */
static bool parse_decimal(const char *text, double *number) {
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return !*end && !text[strspn(text, "0123456789.")];
}

static bool parse_seconds(const char *option, const char *text, uint64_t *ms, GError **error) {
    double seconds = 0;
    if (!parse_decimal(text, &seconds) || seconds <= 0 || seconds > MAX_DURATION_SECONDS)
        return wk_fail(error, WK_ERROR_INVALID,
                       "bad --%s '%s'; give a number of seconds above 0, such as 30 or 0.5", option,
                       text);
    *ms = (uint64_t)ceil(seconds * 1000);
    return true;
}

static bool parse_duration(const char *text, cli_options *options, GError **error) {
    return parse_seconds("duration", text, &options->duration_ms, error);
}

static bool parse_pause_limit(const char *text, cli_options *options, GError **error) {
    return parse_seconds("pause-limit", text, &options->pause_limit_ms, error);
}

static bool parse_fail_over(const char *text, cli_options *options, GError **error) {
    g_autofree char *number = g_strndup(text, strlen(text) - g_str_has_suffix(text, "%"));
    return (*number && parse_decimal(number, &options->fail_over)) ||
           wk_fail(error, WK_ERROR_INVALID,
                   "bad --fail-over '%s'; give a percentage, such as 10 or 2.5", text);
}

static bool parse_break_line(const char *text, cli_options *options, GError **error) {
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &number, NULL))
        return wk_fail(error, WK_ERROR_INVALID,
                       "bad --break '%s'; give a line number, and repeat the option for more",
                       text);
    uint32_t line = (uint32_t)number;
    g_array_append_val(options->break_lines, line);
    return true;
}

static bool parse_path(const char *text, cli_options *options, GError **error G_GNUC_UNUSED) {
    g_ptr_array_add(options->paths, (void *)text);
    return true;
}

static bool parse_runtime(const char *text, cli_options *options, GError **error G_GNUC_UNUSED) {
    g_ptr_array_add(options->runtimes, (void *)text);
    return true;
}

static bool parse_count(const char *option, const char *text, int least, uint32_t *count,
                        GError **error) {
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, least, MAX_ITERATIONS, &number, NULL))
        return wk_fail(error, WK_ERROR_INVALID, "bad %s '%s'; give a whole number from %d to %d",
                       option, text, least, MAX_ITERATIONS);
    *count = (uint32_t)number;
    return true;
}

static bool parse_warmup(const char *text, cli_options *options, GError **error) {
    return parse_count("-w", text, 0, &options->warmup, error);
}

static bool parse_iterations(const char *text, cli_options *options, GError **error) {
    return parse_count("-i", text, 1, &options->iterations, error);
}

static bool parse_rate(const char *text, cli_options *options, GError **error) {
    guint64 rate = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, WK_MAX_RATE_HZ, &rate, NULL))
        return wk_fail(error, WK_ERROR_INVALID,
                       "bad --rate '%s'; give a whole number of samples a second, from 1 to %d",
                       text, WK_MAX_RATE_HZ);
    options->rate_hz = (uint32_t)rate;
    return true;
}

static bool parse_thread(const char *text, cli_options *options, GError **error) {
    if (options->thread_glob)
        return wk_fail(error, WK_ERROR_INVALID,
                       "--thread is given twice; give one pattern, such as 'worker-*'");
    options->thread_glob = text;
    return true;
}

static bool parse_clock(const char *text, cli_options *options, GError **error) {
    options->clock = g_str_equal(text, "wall") ? WK_CLOCK_WALL : WK_CLOCK_CPU;
    return g_str_equal(text, wk_clock_name(options->clock)) ||
           wk_fail(error, WK_ERROR_INVALID, "bad --clock '%s'; give cpu or wall", text);
}

static bool parse_types(const char *text, cli_options *options, GError **error) {
    options->all_types = text != NULL;
    return !text || g_str_equal(text, "all") ||
           wk_fail(error, WK_ERROR_INVALID,
                   "bad --types=%s; write --types for a sample of the calls, or --types=all", text);
}

static bool parse_include(const char *text, cli_options *options, GError **error) {
    if (!wk_is_package_name(text))
        return wk_fail(error, WK_ERROR_INVALID,
                       "bad --include '%s'; give one name as it is imported, such as shop or "
                       "shop.cart, and repeat the option for more",
                       text);
    g_ptr_array_insert(options->includes, (int)options->includes->len - 1, (void *)text);
    return true;
}

#define KEPT_IN(field) .text_field = offsetof(cli_options, field)

static const cli_option_row OPTIONS[] = {
    {CLI_PID, 'p', "pid", "PID", parse_pid, .help = "a running process; may be repeated"},
    {CLI_OUTPUT, 'o', "output", "FILE", parse_output,
     .help = "may be repeated; - is stdout, and %p is the pid"},
    {CLI_FORMAT, 0, "format", "NAME", parse_format,
     .help = "write this format, whatever the extension"},
    {CLI_PORT, 0, "port", "N", parse_port,
     .help = "0 picks a free one (default: " G_STRINGIFY(CLI_DEFAULT_PORT) " if it is free)"},
    {CLI_HOST, 0, "host", "ADDRESS", NULL, .help = "offer view access on this address too",
     KEPT_IN(host)},
    {CLI_TOKEN_FILE, 0, "token-file", "FILE", NULL, .help = "keep the view token in this file",
     KEPT_IN(token_file)},
    {CLI_DURATION, 'd', "duration", "SECONDS", parse_duration, .help = "stop after this long"},
    {CLI_RATE, 'r', "rate", "HZ", parse_rate,
     .help = "samples a second (default: 1000, less if too costly)"},
    {CLI_THREAD, 0, "thread", "GLOB", parse_thread, .help = "only threads whose names match"},
    {CLI_CLOCK, 0, "clock", "cpu|wall", parse_clock,
     .help = "wall counts waiting too (default: cpu)"},
    {CLI_NATIVE, 0, "native", NULL, NULL, .help = "show native frames among Python's"},
    {CLI_PTRACE, 0, "ptrace", NULL, NULL,
     .help = "stop threads for native stacks; may cause EINTR"},
    {CLI_TYPES, 0, "types", "[=all]", parse_types,
     .help = "observe types too; all sees every call"},
    {CLI_INTERNAL, 0, "internal", NULL, NULL, .help = "types of all libraries too"},
    {CLI_INCLUDE, 0, "include", "PACKAGE", parse_include,
     .help = "types of this package too; may be repeated"},
    {CLI_NO_CHILDREN, 0, "no-children", NULL, NULL, .help = "leave out child processes"},
    {CLI_NO_INJECT, 0, "no-inject", NULL, NULL, .help = "never load code into a target"},
    {CLI_NO_PERF_EVENTS, 0, "no-perf-events", NULL, NULL, .help = "poll /proc for thread states"},
    {CLI_SOURCE_ROOT, 0, "source-root", "DIR", NULL,
     .help = "read sources, from under this directory only", KEPT_IN(source_root)},
    {CLI_SOURCES, 0, "sources", NULL, NULL, .help = "keep the source text of sampled files"},
    {CLI_STUBS, 0, "stubs", "DIR", NULL, .help = "write .pyi files under this directory",
     KEPT_IN(stubs)},
    {CLI_FAIL_OVER, 0, "fail-over", "PERCENT", parse_fail_over,
     .help = "exit 1 if a function's share grew by more points"},
    {CLI_ABSOLUTE, 0, "absolute", NULL, NULL, .help = "compare times, not shares"},
    {CLI_BREAK, 0, "break", NULL, NULL, .help = "hold the job before its first line"},
    {CLI_PAUSE_LIMIT, 0, "pause-limit", "SECONDS", parse_pause_limit,
     .help = "end a pause after this long with no command"},
    {CLI_BREAK_LINE, 0, "break", "LINE", parse_break_line,
     .help = "stop at this line; may be repeated"},
    {CLI_SOURCE, 0, "source", "FILE", NULL, .help = "the file of the lines (default: the main one)",
     KEPT_IN(source)},
    {CLI_JUNIT, 0, "junit", "FILE", NULL, .help = "write a JUnit report too", KEPT_IN(junit)},
    {CLI_CODE, 0, "code", "PATTERN", NULL, .help = "keep the compiled code of matching functions",
     KEPT_IN(code)},
    {CLI_PATH, 0, "path", "FILE", parse_path, .help = "a benchmark; may be repeated"},
    {CLI_RUNTIME, 0, "runtime", "PATH", parse_runtime, .help = "the interpreter; may be repeated"},
    {CLI_MODE, 0, "mode", "NAME", NULL, .help = "standard, or interpreter to turn the JIT off",
     KEPT_IN(mode)},
    {CLI_METRIC, 0, "metric", "NAME", NULL, .help = "what to measure (default: peak-time)",
     KEPT_IN(metric)},
    {CLI_WARMUP, 'w', "warmup", "N", parse_warmup, .help = "iterations before the measured ones"},
    {CLI_ITERATIONS, 'i', "iterations", "N", parse_iterations, .help = "measured iterations"},
    {CLI_LOCALS, 0, "locals", NULL, NULL, .help = "show arguments and local variables"},
    {CLI_JSON, 0, "json", NULL, NULL, .help = "print JSON"},
    {CLI_HELP, 'h', "help", NULL, NULL, .help = "print this help"},
};

bool cli_option_needs_value(const cli_option_row *row) {
    return row->value && *row->value != '[';
}

static int code_of(const cli_option_row *row) {
    return row->letter ? row->letter : FIRST_LONG_CODE + (int)(row - OPTIONS);
}

static const cli_option_row *row_with_code(int code) {
    for (size_t i = 0; i < G_N_ELEMENTS(OPTIONS); i++)
        if (code_of(&OPTIONS[i]) == code)
            return &OPTIONS[i];
    return NULL;
}

static bool accepts(const cli_syntax *syntax, const cli_option_row *row) {
    return (row->bit & (syntax->options | CLI_HELP)) != 0;
}

/* The options of other commands are known too, so that the error can say so. But they must not
 * take over one of this command's names. */
static bool is_eclipsed(const cli_syntax *syntax, const cli_option_row *row) {
    for (size_t i = 0; !accepts(syntax, row) && i < G_N_ELEMENTS(OPTIONS); i++)
        if (accepts(syntax, &OPTIONS[i]) && g_str_equal(OPTIONS[i].name, row->name))
            return true;
    return false;
}

/* Takes what getopt_long returned, and reads the rest from its variables. */
static bool take_option(const cli_syntax *syntax, int code, char **words, cli_options *options,
                        GError **error) {
    bool refused = code == '?' || code == ':';
    const cli_option_row *row = row_with_code(refused ? optopt : code);
    if (!row) {
        char letter[] = {'-', (char)optopt, '\0'};
        return wk_fail(error, WK_ERROR_INVALID, "unknown option %s; see `wick %s --help`",
                       optopt ? letter : words[optind - 1], words[0]);
    }
    if (!accepts(syntax, row))
        return wk_fail(error, WK_ERROR_INVALID, "%s does not take --%s; see `wick %s --help`",
                       words[0], row->name, words[0]);
    if (cli_option_needs_value(row) && (refused || !*optarg))
        return wk_fail(error, WK_ERROR_INVALID, "--%s needs a value; write --%s %s", row->name,
                       row->name, row->value);
    if (refused)
        return wk_fail(error, WK_ERROR_INVALID, "--%s takes no value; leave it out", row->name);
    options->given |= row->bit;
    if (row->text_field)
        G_STRUCT_MEMBER(const char *, options, row->text_field) = optarg;
    return !row->parse || row->parse(optarg, options, error);
}

static bool check_operands(const cli_syntax *syntax, const char *command, cli_options *options,
                           GError **error) {
    static const char *const NEEDS[] = {[CLI_OPERANDS_FILES] = "a file to read",
                                        [CLI_OPERANDS_FILES_THEN_REST] = "a file to read",
                                        [CLI_OPERANDS_PIDS] = "a process id",
                                        [CLI_OPERANDS_JOB] = "a command to start"};
    if (options->operand_count < syntax->least_operands)
        return wk_fail(error, WK_ERROR_INVALID, "%s needs %s; see `wick %s --help`", command,
                       NEEDS[syntax->operands], command);
    if (options->operand_count > syntax->most_operands)
        return wk_fail(error, WK_ERROR_INVALID, "unexpected argument '%s'; see `wick %s --help`",
                       options->operands[syntax->most_operands], command);
    for (int i = 0; syntax->operands == CLI_OPERANDS_PIDS && i < options->operand_count; i++)
        if (!parse_pid(options->operands[i], options, error))
            return false;
    return true;
}

static bool check_types(const cli_options *options, GError **error) {
    if (!(options->given & CLI_TYPES))
        return !(options->given & CLI_TYPES_OPTIONS) ||
               wk_fail(error, WK_ERROR_INVALID, "--%s chooses whose types to observe; add --types",
                       options->given & CLI_INCLUDE ? "include" : "internal");
    if (options->given & CLI_NO_INJECT)
        return wk_fail(error, WK_ERROR_INVALID,
                       "--types loads an agent into the target, which --no-inject forbids; leave "
                       "out one of them");
    if (options->operand_count && g_str_equal(options->operands[0], "all"))
        return wk_fail(error, WK_ERROR_INVALID, "'all' is taken as an argument; write --types=all");
    return true;
}

/* Returns how many words are left. */
static int split_off_rest(int count, char **words, cli_options *options) {
    int end = 1;
    while (end < count && !g_str_equal(words[end], "--"))
        end++;
    options->rest = words + MIN(end + 1, count);
    words[end] = NULL;
    return end;
}

bool cli_parse_options(const cli_syntax *syntax, int count, char **words, cli_options *options,
                       GError **error) {
    *options = (cli_options){.pids = g_array_new(false, false, sizeof(pid_t)),
                             .outputs = g_ptr_array_new(),
                             .paths = g_ptr_array_new(),
                             .runtimes = g_ptr_array_new(),
                             .break_lines = g_array_new(false, false, sizeof(uint32_t)),
                             .includes = g_ptr_array_new()};
    g_ptr_array_add(options->includes, NULL);
    struct option names[G_N_ELEMENTS(OPTIONS) + 1] = {0};
    g_autoptr(GString) letters = g_string_new(syntax->operands == CLI_OPERANDS_JOB ? "+:" : ":");
    for (size_t i = 0, named = 0; i < G_N_ELEMENTS(OPTIONS); i++) {
        const cli_option_row *row = &OPTIONS[i];
        if (is_eclipsed(syntax, row))
            continue;
        int argument = cli_option_needs_value(row) ? required_argument : optional_argument;
        names[named++] =
            (struct option){row->name, row->value ? argument : no_argument, NULL, code_of(row)};
        if (row->letter)
            g_string_append_printf(letters, "%c%s", row->letter, row->value ? ":" : "");
    }

    if (syntax->operands == CLI_OPERANDS_FILES_THEN_REST)
        count = split_off_rest(count, words, options);
    /* It reads on after a mistake, because the exit status depends on whether a job follows. */
    bool valid = true;
    for (int code; (code = getopt_long(count, words, letters->str, names, NULL)) != -1;)
        valid = valid && take_option(syntax, code, words, options, error);
    options->operands = words + optind;
    options->operand_count = count - optind;
    return valid &&
           (options->given & CLI_HELP ||
            (check_types(options, error) && check_operands(syntax, words[0], options, error)));
}

void cli_options_clear(cli_options *options) {
    g_array_unref(options->pids);
    g_array_unref(options->break_lines);
    g_ptr_array_unref(options->outputs);
    g_ptr_array_unref(options->paths);
    g_ptr_array_unref(options->runtimes);
    g_ptr_array_unref(options->includes);
}

GPtrArray *cli_options_of(const cli_syntax *syntax) {
    GPtrArray *rows = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(OPTIONS); i++)
        if (accepts(syntax, &OPTIONS[i]))
            g_ptr_array_add(rows, (void *)&OPTIONS[i]);
    return rows;
}

void cli_print_option_help(const cli_syntax *syntax, FILE *out) {
    fputs("Options:\n", out);
    g_autoptr(GPtrArray) rows = cli_options_of(syntax);
    for (guint i = 0; i < rows->len; i++) {
        const cli_option_row *row = rows->pdata[i];
        char letter[] = {'-', row->letter, ',', '\0'};
        g_autofree char *name =
            g_strjoin(cli_option_needs_value(row) ? " " : "", row->name, row->value, NULL);
        fprintf(out, "  %3s --%-17s %s\n", row->letter ? letter : "", name, row->help);
    }
    if (!(syntax->options & CLI_FORMAT))
        return;
    fputs("\nFormats:\n", out);
    for (const wk_format *const *format = wk_formats(); *format; format++)
        fprintf(out, "  %-11s %-12s %s\n", (*format)->name, (*format)->extension,
                (*format)->description);
}

wk_engine_options cli_engine_options(const cli_options *options) {
    return (wk_engine_options){.rate_hz = options->rate_hz,
                               .thread_glob = options->thread_glob,
                               .code_glob = options->code,
                               .pause_limit_ms = (int64_t)options->pause_limit_ms,
                               .native = (options->given & CLI_NATIVE) != 0,
                               .ptrace = (options->given & CLI_PTRACE) != 0,
                               .no_children = (options->given & CLI_NO_CHILDREN) != 0,
                               .no_inject = (options->given & CLI_NO_INJECT) != 0,
                               .no_perf_events = (options->given & CLI_NO_PERF_EVENTS) != 0};
}

wk_types_options cli_types_options(const cli_options *options) {
    return (wk_types_options){.every_call = options->all_types,
                              .internal = (options->given & CLI_INTERNAL) != 0,
                              .include = options->includes ? (char *const *)options->includes->pdata
                                                           : NULL};
}

/* The options of all commands. A new one is a bit, a field and a row in the table in options.c. */
#pragma once

#include <stdio.h>

#include "wick/engine.h"
#include "wick/format.h"

#define CLI_DEFAULT_PORT 9425

typedef enum {
    CLI_PID = 1 << 0,
    CLI_OUTPUT = 1 << 1,
    CLI_FORMAT = 1 << 2,
    CLI_PORT = 1 << 3,
    CLI_DURATION = 1 << 4,
    CLI_RATE = 1 << 5,
    CLI_THREAD = 1 << 6,
    CLI_CLOCK = 1 << 7,
    CLI_NO_CHILDREN = 1 << 8,
    CLI_NO_INJECT = 1 << 9,
    CLI_NO_PERF_EVENTS = 1 << 10,
    CLI_SOURCE_ROOT = 1 << 11,
    CLI_JSON = 1 << 12,
    CLI_HELP = 1 << 13,
    CLI_STUBS = 1 << 14,
    CLI_TYPES = 1 << 15,
    CLI_INTERNAL = 1 << 16,
    CLI_INCLUDE = 1 << 17,
    CLI_NATIVE = 1 << 18,
    CLI_PTRACE = 1 << 19,
    CLI_LOCALS = 1 << 20,
    CLI_FAIL_OVER = 1 << 21,
    CLI_ABSOLUTE = 1 << 22,
    CLI_HOST = 1 << 23,
    CLI_TOKEN_FILE = 1 << 24,
    CLI_SOURCES = 1 << 25,
    CLI_BREAK = 1 << 26,
    CLI_PAUSE_LIMIT = 1 << 27,
    CLI_BREAK_LINE = 1 << 28,
    CLI_SOURCE = 1 << 29,
    CLI_JUNIT = 1 << 30,
    CLI_CODE = 1LL << 31,
    CLI_PATH = 1LL << 32,
    CLI_MODE = 1LL << 33,
    CLI_METRIC = 1LL << 34,
    CLI_WARMUP = 1LL << 35,
    CLI_ITERATIONS = 1LL << 36,
    CLI_RUNTIME = 1LL << 37,

    CLI_TARGET_OPTIONS =
        CLI_THREAD | CLI_NATIVE | CLI_PTRACE | CLI_NO_CHILDREN | CLI_NO_INJECT | CLI_NO_PERF_EVENTS,
    CLI_TYPES_OPTIONS = CLI_TYPES | CLI_INTERNAL | CLI_INCLUDE,
    CLI_SAMPLING_OPTIONS =
        CLI_TARGET_OPTIONS | CLI_TYPES_OPTIONS | CLI_DURATION | CLI_RATE | CLI_CLOCK,
} cli_option;

typedef enum {
    CLI_OPERANDS_FILES,
    CLI_OPERANDS_FILES_THEN_REST, /* what follows -- is no operand, but for another program */
    CLI_OPERANDS_PIDS,
    CLI_OPERANDS_JOB, /* the first ends Wick's options */
} cli_operand_kind;

enum {
    CLI_ANY_NUMBER = INT_MAX
};

typedef struct {
    uint64_t options; /* cli_option bits; --help is always there */
    cli_operand_kind operands;
    int least_operands, most_operands;
} cli_syntax;

/* Its strings point into the command line. */
typedef struct {
    uint64_t given;     /* cli_option bits, which is all that there is to a flag */
    GArray *pids;       /* distinct pid_t, from -p or the operands */
    GPtrArray *outputs; /* paths */
    const wk_format *format;
    uint16_t port;
    uint64_t duration_ms; /* 0 for no limit */
    uint32_t rate_hz;     /* 0 for the default */
    const char *thread_glob;
    wk_clock clock;
    const char *source_root;
    const char *stubs;
    double fail_over; /* in percent */
    const char *host, *token_file;
    uint64_t pause_limit_ms; /* 0 for the default */
    GArray *break_lines;     /* uint32_t */
    const char *source, *junit;
    const char *code;            /* a pattern of function names */
    GPtrArray *paths, *runtimes; /* of benchmarks */
    const char *mode, *metric;
    uint32_t warmup, iterations;
    bool all_types;
    GPtrArray *includes; /* packages, ending with NULL */
    char **operands;     /* ends with NULL */
    int operand_count;
    char **rest; /* what follows --, for CLI_OPERANDS_FILES_THEN_REST; ends with NULL */
} cli_options;

typedef struct {
    cli_option bit;
    char letter; /* or 0 */
    const char *name;
    const char *value; /* NULL for a flag; in brackets if optional */
    bool (*parse)(const char *text, cli_options *options, GError **error);
    const char *help;
    size_t text_field; /* for a value with no `parse`: the offset of the string that keeps it */
} cli_option_row;

bool cli_option_needs_value(const cli_option_row *row);

/* The cli_option_row of each option that a command takes. */
GPtrArray *cli_options_of(const cli_syntax *syntax);

/* `words` starts with the command's name. The operands are set even if it fails. */
bool cli_parse_options(const cli_syntax *syntax, int count, char **words, cli_options *options,
                       GError **error);
void cli_options_clear(cli_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli_options, cli_options_clear)

void cli_print_option_help(const cli_syntax *syntax, FILE *out);

wk_engine_options cli_engine_options(const cli_options *options);
wk_types_options cli_types_options(const cli_options *options);

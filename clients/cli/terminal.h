/* What Wick prints for people. Names from targets and files pass through here, so that none can
 * start a line or an escape sequence of its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* One line on stdout. Control characters in it are spelled out, as in \x1b. */
G_GNUC_PRINTF(1, 2) void cli_print(const char *format, ...);
G_GNUC_PRINTF(2, 3) void cli_print_to(FILE *out, const char *format, ...);

/* The same on stderr, after "wick: ". It takes the place of the progress line. */
G_GNUC_PRINTF(1, 2) void cli_say(const char *format, ...);

typedef enum {
    CLI_PROGRESS_IN_LINE,
    CLI_PROGRESS_IN_TITLE, /* for when a job writes to the terminal too */
} cli_progress_place;

/* Does nothing unless stderr is a terminal that has Wick in the foreground. */
void cli_show_progress(const char *text, cli_progress_place place);
void cli_clear_progress(void);

/* Short texts by value, to be used within one expression. */
typedef struct {
    char text[64];
} cli_phrase;

cli_phrase cli_count(int64_t count, const char *noun); /* "1 thread", "12,000 samples" */
cli_phrase cli_time(int64_t microseconds);             /* "850 us", "12.3 ms", "4.56 s" */

/* What Wick prints for people. Names from targets and files pass through here, so that none can
 * start a line or an escape sequence of its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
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

#include "terminal.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_TO_END "\033[K"
#define SAVE_TITLE "\033[22;2t"
#define RESTORE_TITLE "\033[23;2t"

/* What undoes the progress that is on the terminal now; NULL if there is none. */
static const char *progress_eraser;

static bool is_safe(gunichar character) {
    bool reorders_text = (character >= 0x202a && character <= 0x202e) ||
                         (character >= 0x2066 && character <= 0x2069);
    bool breaks_line = character == 0x2028 || character == 0x2029;
    return !g_unichar_iscntrl(character) && !reorders_text && !breaks_line;
}

static G_GNUC_PRINTF(3, 0) void print_line(FILE *out, const char *prefix, const char *format,
                                           va_list arguments) {
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    g_autoptr(GString) line = g_string_new(prefix);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (is_safe(character))
            g_string_append_unichar(line, character);
        else
            g_string_append_printf(line, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
    g_string_append_c(line, '\n');
    fputs(line->str, out);
}

void cli_print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, "", format, arguments);
    va_end(arguments);
}

void cli_print_to(FILE *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(out, "", format, arguments);
    va_end(arguments);
}

void cli_say(const char *format, ...) {
    cli_clear_progress();
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "wick: ", format, arguments);
    va_end(arguments);
}

static bool can_draw(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp()) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void cli_show_progress(const char *text, cli_progress_place place) {
    if (!can_draw())
        return;
    if (place == CLI_PROGRESS_IN_TITLE) {
        fprintf(stderr, "%s\033]2;wick: %s\a", progress_eraser ? "" : SAVE_TITLE, text);
        progress_eraser = RESTORE_TITLE;
        return;
    }
    /* A line that wrapped could not be erased. */
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s" ERASE_TO_END, size.ws_col ? size.ws_col - 1 : 79, text);
    progress_eraser = "\r" ERASE_TO_END;
}

void cli_clear_progress(void) {
    if (progress_eraser && can_draw())
        fputs(progress_eraser, stderr);
    progress_eraser = NULL;
}

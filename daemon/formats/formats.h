/* The rows of the two format tables, each of which is defined in its format's file. */
#pragma once

#include "input.h"
#include "wick/format.h"

extern const wk_format wk_html_format, wk_wick_format, wk_cpuprofile_format, wk_trace_format,
    wk_speedscope_format, wk_pprof_format, wk_folded_format, wk_svg_format;

typedef struct {
    const char *description; /* plural, for the list of what can be read */
    /* `head` is the start of the content after any gzip. For a text format it is UTF-8, and starts
     * after any byte order mark and white space. */
    bool (*recognise)(wk_bytes head);
    /* Its errors give the position and the cause; the caller adds the file. */
    wk_profile *(*read)(wk_input *input, GError **error);
} wk_reader;

extern const wk_reader wk_wick_reader, wk_html_reader, wk_json_reader, wk_folded_reader,
    wk_perf_reader, wk_pprof_reader, wk_ascend_reader;

enum {
    WK_HEAD_BYTES = 64 * 1024 /* at least, unless the content is shorter */
};

/* Its data points to an open file. */
wk_source wk_read_descriptor;

/* Sets the error that lists what can be read. */
void wk_refuse_content(bool is_empty, GError **error);

/* The name of a process whose file gives none. */
#define WK_UNNAMED_PROCESS "profile"

/* A valid UTF-8 copy with a space for each control character and line separator. */
char *wk_on_one_line(const char *text);

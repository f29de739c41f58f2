/* Debugger traces: where a program must stop, what it must show there, and how it goes on. They are
 * checked and recorded through the model in debug.h, so for any language. See docs/traces.md. */
#pragma once

#include <uv.h>

#include "wick/debug.h"

enum {
    WK_LONGEST_TRACE = 64 << 20
};

typedef struct wk_trace wk_trace;

/* An error starts with `name` and the line. */
wk_trace *wk_trace_parse(const char *name, const char *text, size_t length, GError **error);
GString *wk_trace_text(const wk_trace *trace);
void wk_trace_free(wk_trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_trace, wk_trace_free)

/* Whoever starts the job. */
typedef struct {
    uv_loop_t *loop;
    /* Runs the loop once. Returns false instead if the job has ended, or is to be given up. */
    bool (*step)(void *data);
    void (*notice)(const char *text, void *data);
    void *data;
    const char *source; /* the file that lines refer to; NULL for the program's main one */
} wk_trace_host;

/* One run of a job. Make it just before the engine launches the job, and free it before the engine
 * is closed. A job that has not ended by the end of a check or a recording is stopped, for the host
 * to kill. */
typedef struct wk_trace_run wk_trace_run;

wk_trace_run *wk_trace_run_new(wk_debugger *debugger, const wk_trace_host *host);
void wk_trace_run_free(wk_trace_run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_trace_run, wk_trace_run_free)

/* What came of one stop of a trace, or of the program's end. */
typedef struct {
    char *title;
    bool was_tried;
    GPtrArray *mismatches; /* each starts with its line in the trace, and a colon */
} wk_trace_case;

typedef struct {
    GArray *cases; /* wk_trace_case */
    uint32_t stops, stops_held, members, members_held;
    bool holds;
} wk_trace_report;

/* Fails if the job cannot be debugged at all. A mismatch is no failure. */
wk_trace_report *wk_trace_check(wk_trace_run *run, const wk_trace *trace, GError **error);
void wk_trace_report_free(wk_trace_report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_trace_report, wk_trace_report_free)

/* As JUnit XML, for a trace file of this name. */
GString *wk_trace_report_junit(const wk_trace_report *report, const char *name, double seconds);

/* `lines` is of uint32_t. */
wk_trace *wk_trace_record(wk_trace_run *run, const GArray *lines, GError **error);

/* For a recording that was given up: its last stop ends the program. */
void wk_trace_cut_short(wk_trace *trace);

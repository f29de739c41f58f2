#include "code_views.h"

#include <string.h>

#include "terminal.h"
#include "wick/code_store.h"
#include "wick/compiler_log.h"
#include "wick/phrase.h"
#include "wick/runtime.h"

enum {
    TEND_PERIOD_MS = 200
};

struct cli_code_views {
    cli_live *live;
    const cli_options *options;
    wk_compiler_log *log;       /* NULL unless the job has one */
    uv_timer_t *timer;          /* likewise */
    wk_file_access *job_access; /* for the log's sources; may be NULL */
    uint32_t stored;
    bool is_waiting;
};

static void tend(uv_timer_t *timer) {
    wk_compiler_log_tend(timer->data);
}

cli_code_views *cli_code_views_new(cli_live *live, const cli_options *options, GError **error) {
    g_autofree cli_code_views *views = g_new(cli_code_views, 1);
    *views = (cli_code_views){live, options, .log = NULL};
    if (!options->operand_count || options->given & CLI_NO_INJECT ||
        !wk_compiler_log_suits(options->operands))
        return g_steal_pointer(&views);
    views->log = wk_compiler_log_new(options->operands, options->code, live->recording, error);
    if (!views->log)
        return NULL;
    views->timer = cli_timer_new(live->loop, views->log);
    uv_timer_start(views->timer, tend, TEND_PERIOD_MS, TEND_PERIOD_MS);
    return g_steal_pointer(&views);
}

void cli_code_views_free(cli_code_views *views) {
    if (views->timer)
        cli_timer_free(views->timer);
    g_clear_pointer(&views->log, wk_compiler_log_free);
    g_clear_pointer(&views->job_access, wk_file_access_unref);
    g_free(views);
}

char *const *cli_code_views_command(const cli_code_views *views, char *const *given) {
    return views && views->log ? wk_compiler_log_command(views->log) : given;
}

static void store_all(GArray *found, const GError *error G_GNUC_UNUSED, void *data) {
    cli_code_views *views = data;
    cli_live *live = views->live;
    for (guint i = 0; found && i < found->len; i++) {
        const wk_engine_view *view = &g_array_index(found, wk_engine_view, i);
        wk_code_read_sources(view->code, wk_code_read_file,
                             wk_engine_file_access(live->engine, view->process));
        g_autoptr(GError) failure = NULL;
        if (wk_code_store(view->code, live->recording, &failure))
            views->stored++;
        else
            wk_recording_add_notice(live->recording, failure->message);
    }
    views->is_waiting = false;
    uv_stop(&live->loop->uv);
}

void cli_code_views_take_live(cli_code_views *views) {
    if (!views)
        return;
    cli_live *live = views->live;
    cli_live_sync(live);
    views->is_waiting = true;
    wk_engine_kept_code(live->engine, store_all, views);
    while (views->is_waiting)
        cli_loop_step(live->loop);
    for (uint32_t id = wk_recording_process_count(live->recording); id-- && !views->job_access;) {
        wk_file_access *access = wk_engine_file_access(live->engine, id);
        if (access && wk_recording_process(live->recording, id)->pid == live->loop->job.pid)
            views->job_access = wk_file_access_ref(access);
    }
}

typedef struct {
    const wk_frame *matching; /* any */
    const wk_frame *unlogged; /* one that matches, and whose code only a log would have had */
    const wk_frame *similar;
} sampled_frames;

/* The pattern starts a part of the name, or has a class that the runtime leaves out. */
static bool is_similar(const char *pattern, const wk_frame *frame) {
    const char *at = strcasestr(frame->name, pattern);
    return (at && (at == frame->name || !g_ascii_isalpha(at[-1]))) ||
           wk_code_name_matches(frame->name, pattern);
}

static sampled_frames find_frames(const cli_code_views *views) {
    const wk_stack_table *table = wk_recording_table(views->live->recording);
    sampled_frames found = {0};
    for (uint32_t id = wk_frame_count(table); --id;) {
        const wk_frame *frame = wk_frame_at(table, id);
        if (!*frame->language)
            continue;
        if (!wk_code_name_matches(views->options->code, frame->name))
            found.similar = is_similar(views->options->code, frame) ? frame : found.similar;
        else if (wk_compiler_log_covers(frame) && !views->log)
            found.matching = found.unlogged = frame;
        else
            found.matching = frame;
    }
    return found;
}

static char *explain_absence(const cli_code_views *views) {
    sampled_frames found = find_frames(views);
    const char *pattern = views->options->code;
    const wk_frame *lacking = found.unlogged;
    if (!lacking && !views->stored && found.matching && !wk_compiler_log_covers(found.matching))
        return g_strdup_printf("--code '%s' kept nothing: no instruction of %s could be read",
                               pattern, found.matching->name);
    if (lacking)
        return g_strdup_printf("the code of %s is not available, because %s", lacking->name,
                               wk_code_absence(lacking));
    if (views->stored || found.matching)
        return NULL;
    if (found.similar)
        return g_strdup_printf(
            "--code '%s' matched no function that was sampled; did you mean '%s'?", pattern,
            found.similar->name);
    return g_strdup_printf(
        "--code '%s' matched no function that was sampled; `wick report FILE` lists them", pattern);
}

void cli_code_views_finish(cli_code_views *views) {
    if (!views)
        return;
    if (views->log)
        views->stored += wk_compiler_log_store(views->log, wk_code_read_file, views->job_access);
    g_autofree char *absence = explain_absence(views);
    if (absence)
        wk_recording_add_notice(views->live->recording, absence);
    wk_recording_flush(views->live->recording);
    if (views->stored)
        cli_say("kept %s, with source", wk_count_phrase(views->stored, "code view").text);
}

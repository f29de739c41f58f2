#include "recorder.h"

#include "terminal.h"
#include "wick/attachments.h"
#include "wick/clock.h"

struct cli_recorder {
    wk_recording *recording;
    GPtrArray *outputs;
    wk_clock clock;
    bool in_memory;
    GPtrArray *early_batches; /* NULL once started */
    GArray *sources;          /* wk_attachment_row, or NULL */
};

static bool is_streamed(const cli_output *output) {
    return cli_format_is(output->format, ".wick");
}

size_t cli_recorder_window(const GPtrArray *outputs) {
    for (guint i = 0; i < outputs->len; i++)
        if (!is_streamed(outputs->pdata[i]))
            return WK_WINDOW_ALL;
    return WK_WINDOW_NONE;
}

static void commit_stream(cli_output *output) {
    cli_sink *sink = output->sink;
    cli_sink_commit(sink);
    if (!sink->failure || output->failure_told)
        return;
    output->failure_told = true;
    if (sink->lost)
        cli_say("%s", sink->failure->message);
    else
        cli_say("%s (recording goes on in %s)", sink->failure->message, sink->destination->name);
}

static void take_batch(const wk_batch *batch, void *data) {
    cli_recorder *recorder = data;
    if (recorder->early_batches) {
        g_ptr_array_add(recorder->early_batches, wk_batch_ref(batch));
        return;
    }
    for (guint i = 0; i < recorder->outputs->len; i++) {
        cli_output *output = recorder->outputs->pdata[i];
        if (output->writer && !output->sink->lost) {
            wk_wick_writer_append(output->writer, batch);
            commit_stream(output);
        }
    }
}

static void release_batch(void *batch) {
    wk_batch_unref(batch);
}

cli_recorder *cli_recorder_new(wk_recording *recording, GPtrArray *outputs, wk_clock clock) {
    cli_recorder *recorder = g_new(cli_recorder, 1);
    *recorder = (cli_recorder){.recording = recording,
                               .outputs = outputs,
                               .clock = clock,
                               .in_memory = cli_recorder_window(outputs) == WK_WINDOW_ALL,
                               .early_batches = g_ptr_array_new_with_free_func(release_batch)};
    wk_recording_listen(recording, take_batch, recorder);
    return recorder;
}

void cli_recorder_free(cli_recorder *recorder) {
    wk_recording_unlisten(recorder->recording, take_batch, recorder);
    g_clear_pointer(&recorder->early_batches, g_ptr_array_unref);
    g_clear_pointer(&recorder->sources, g_array_unref);
    g_free(recorder);
}

void cli_recorder_set_sources(cli_recorder *recorder, GArray *sources) {
    g_clear_pointer(&recorder->sources, g_array_unref);
    recorder->sources = sources;
}

static wk_profile *snapshot(const cli_recorder *recorder) {
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recorder->recording);
    return wk_profile_with_sources(profile, recorder->sources);
}

void cli_recorder_start(cli_recorder *recorder) {
    for (guint i = 0; i < recorder->outputs->len; i++) {
        cli_output *output = recorder->outputs->pdata[i];
        if (!is_streamed(output))
            continue;
        output->sink = cli_sink_new(output->destination, !recorder->in_memory);
        output->writer = wk_wick_writer_new(wk_origin_unix_us(), output->sink->out);
    }
    g_autoptr(GPtrArray) batches = g_steal_pointer(&recorder->early_batches);
    for (guint i = 0; i < batches->len; i++)
        take_batch(batches->pdata[i], recorder);
}

bool cli_recorder_is_hopeless(const cli_recorder *recorder) {
    for (guint i = 0; i < recorder->outputs->len; i++) {
        const cli_output *output = recorder->outputs->pdata[i];
        if (!output->sink || !output->sink->lost)
            return false;
    }
    return true;
}

void cli_recorder_checkpoint(cli_recorder *recorder) {
    g_autoptr(wk_profile) profile = snapshot(recorder);
    for (guint i = 0; i < recorder->outputs->len; i++) {
        cli_output *output = recorder->outputs->pdata[i];
        if (!is_streamed(output) && output->destination->path)
            cli_output_write(output, profile, recorder->clock);
    }
}

static void tell_if_rescued(const cli_sink *sink) {
    if (sink->rescue && !sink->lost)
        cli_say("the recording is saved in %s; `wick convert` turns it into any format",
                sink->rescue->name);
}

static void finish_stream(cli_output *output) {
    wk_wick_writer_finish(g_steal_pointer(&output->writer));
    commit_stream(output);
    output->written = !output->sink->failure;
    tell_if_rescued(output->sink);
    g_clear_pointer(&output->sink, cli_sink_free);
}

static void rescue(const wk_profile *profile) {
    g_autoptr(cli_sink) sink = cli_sink_for_rescue();
    wk_wick_writer *writer = wk_wick_writer_new(profile->origin_unix_us, sink->out);
    wk_wick_writer_append(writer, profile);
    wk_wick_writer_finish(writer);
    cli_sink_commit(sink);
    tell_if_rescued(sink);
}

void cli_recorder_finish(cli_recorder *recorder) {
    g_autoptr(wk_profile) profile = snapshot(recorder);
    if (recorder->sources) {
        g_autoptr(wk_batch) last = wk_batch_of_sources(profile, recorder->sources);
        take_batch(last, recorder);
    }
    bool any_failed = false, kept_whole = false;
    for (guint i = 0; i < recorder->outputs->len; i++) {
        cli_output *output = recorder->outputs->pdata[i];
        if (is_streamed(output))
            finish_stream(output);
        else
            cli_output_write(output, profile, recorder->clock);
        any_failed |= !output->written;
        kept_whole |=
            output->written && (is_streamed(output) || cli_format_is(output->format, ".html"));
    }
    cli_outputs_hint_at_clock(recorder->outputs, profile, recorder->clock);
    if (any_failed && !kept_whole && recorder->in_memory)
        rescue(profile);
}

/* The loop's side of the engine: it posts requests, and applies what the sampling thread sends. */
#include "wick/engine.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include "code_viewer.h"
#include "digester.h"
#include "mailbox.h"
#include "type_collector.h"
#include "wick/cleanup.h"
#include "wick/debug_host.h"
#include "wick/diagnosis.h"
#include "wick/runtime.h"
#include "wick/signals.h"

/* Each holds a descriptor or two, and a job may start processes without end. */
enum {
    MOST_FILE_ACCESSES = 256
};

typedef struct {
    uint32_t process; /* in the sampler's recording; a pid may be reused, or change its root */
    wk_file_access *access;
} known_access;

struct wk_engine {
    wk_mailbox mailbox;
    uv_thread_t thread;
    wk_engine_options options;
    wk_recording *recording;
    wk_feed *feed;
    GArray *accesses; /* known_access, oldest first */
    wk_type_collector *types;
    wk_debugger *debugger;
    wk_digester *digester;
    wk_code_viewer *viewer;
    bool closing;
    wk_engine_callback *closed;
    void *closed_data;
};

static void clear_access(void *known) {
    wk_file_access_unref(((known_access *)known)->access);
}

static bool has_ended(wk_engine *engine, const known_access *known) {
    uint32_t id = wk_feed_process(engine->feed, known->process);
    return id != UINT32_MAX && wk_recording_process(engine->recording, id)->end_ns != WK_NOT_ENDED;
}

static void keep_access(wk_engine *engine, uint32_t process, wk_file_access *access) {
    /* Processes that have ended make room, except the oldest, which is the job itself. */
    for (guint i = 1; i < engine->accesses->len && engine->accesses->len >= MOST_FILE_ACCESSES;) {
        if (has_ended(engine, &g_array_index(engine->accesses, known_access, i)))
            g_array_remove_index(engine->accesses, i);
        else
            i++;
    }
    g_array_append_val(engine->accesses, ((known_access){process, access}));
}

wk_file_access *wk_engine_file_access(wk_engine *engine, uint32_t process) {
    for (guint i = engine->accesses->len; i-- > 0;) {
        const known_access *known = &g_array_index(engine->accesses, known_access, i);
        if (wk_feed_process(engine->feed, known->process) == process)
            return known->access;
    }
    return NULL;
}

static void free_engine(uv_handle_t *handle) {
    wk_engine *engine = handle->data;
    wk_close(&engine->mailbox.has_requests);
    uv_mutex_destroy(&engine->mailbox.lock);
    g_array_unref(engine->accesses);
    wk_feed_free(engine->feed);
    g_free((char *)engine->options.thread_glob);
    g_free((char *)engine->options.code_glob);
    g_free(engine);
}

static void finish_closing(void *data) {
    wk_engine *engine = data;
    uv_close((uv_handle_t *)&engine->mailbox.has_replies, free_engine);
    if (engine->closed)
        engine->closed(NULL, engine->closed_data);
}

static void close_digester(void *data) {
    wk_engine *engine = data;
    wk_digester_close(engine->digester, finish_closing, engine);
}

static void close_types(void *data) {
    wk_engine *engine = data;
    wk_type_collector_close(engine->types, close_digester, engine);
}

static void close_debugger(void *data) {
    wk_engine *engine = data;
    wk_debugger_close(engine->debugger, close_types, engine);
}

static void flush(wk_engine *engine) {
    wk_type_collector_read(engine->types);
    wk_recording_flush(engine->recording);
}

static void receive(wk_engine *engine, const wk_message *message) {
    switch (message->kind) {
    case WK_MESSAGE_BATCH:
        wk_feed_append(engine->feed, message->batch);
        wk_type_collector_observe(engine->types, message->batch,
                                  wk_debugger_is_holding(engine->debugger));
        wk_debugger_observe(engine->debugger, message->batch);
        wk_batch_unref(message->batch);
        flush(engine);
        break;
    case WK_MESSAGE_SYNC:
        flush(engine);
        break;
    case WK_MESSAGE_FILE_ACCESS:
        keep_access(engine, message->process, message->file_access);
        break;
    case WK_MESSAGE_IDLE:
        if (engine->options.on_idle && !engine->closing)
            engine->options.on_idle(engine->options.data);
        break;
    case WK_MESSAGE_CLOSE:
        uv_thread_join(&engine->thread);
        wk_code_viewer_close(engine->viewer, close_debugger, engine);
        break;
    case WK_MESSAGE_NEW_CODE:
        wk_code_viewer_keep(engine->viewer, message->survey);
        break;
    case WK_MESSAGE_SURVEY:
        wk_code_viewer_answer(engine->viewer, message->survey, message->viewed, message->data);
        break;
    default:
        break;
    }
    if (message->done)
        message->done(message->error, message->data);
}

static void receive_all(uv_async_t *handle) {
    wk_engine *engine = handle->data;
    uv_mutex_lock(&engine->mailbox.lock);
    GQueue replies = engine->mailbox.replies;
    g_queue_init(&engine->mailbox.replies);
    uv_mutex_unlock(&engine->mailbox.lock);
    for (wk_message *message; (message = g_queue_pop_head(&replies));) {
        receive(engine, message);
        g_clear_error(&message->error);
        g_free(message);
    }
}

static void run_sampler(void *data) {
    wk_engine *engine = data;
    wk_leave_signals_to_loop();
    wk_sampler_run(&engine->mailbox, &engine->options);
}

/* The kernel takes some 20 ms over a machine's first perf event, and as long each time that a
 * threaded process outgrows its table of descriptors. Better now than between two ticks. */
static void warm_up(const wk_engine_options *options) {
    enum {
        EXPECTED_DESCRIPTORS = 4096
    };
    if (!options->no_perf_events)
        wk_probe_switch_records(0, NULL);
    int last = (int)MIN(EXPECTED_DESCRIPTORS, sysconf(_SC_OPEN_MAX)) - 1;
    int high = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, last);
    wk_close(&high);
}

static void send_request(wk_engine *engine, wk_message message) {
    uv_mutex_lock(&engine->mailbox.lock);
    g_queue_push_tail(&engine->mailbox.requests, g_memdup2(&message, sizeof message));
    g_atomic_int_inc(&engine->mailbox.unread);
    uv_mutex_unlock(&engine->mailbox.lock);
    eventfd_write(engine->mailbox.has_requests, 1);
}

static void note_pause(pid_t pid, pid_t inner_tid, bool paused, void *data) {
    wk_engine *engine = data;
    if (!engine->closing)
        send_request(engine, (wk_message){WK_MESSAGE_PAUSE, pid, .pause = {paused, inner_tid}});
}

wk_debugger *wk_engine_debugger(wk_engine *engine) {
    return engine->debugger;
}

wk_engine *wk_engine_new(uv_loop_t *loop, wk_recording *recording,
                         const wk_engine_options *options) {
    warm_up(options);
    wk_engine *engine = g_new0(wk_engine, 1);
    engine->options = *options;
    engine->options.thread_glob = g_strdup(options->thread_glob);
    engine->options.code_glob = g_strdup(options->code_glob);
    engine->recording = recording;
    engine->feed = wk_feed_new(recording);
    engine->types = wk_type_collector_new(loop, recording, options);
    engine->debugger = wk_debugger_new(loop, recording, options, note_pause, engine);
    engine->digester = wk_digester_new(loop, recording, engine);
    engine->viewer = wk_code_viewer_new(loop, recording, engine->feed);
    engine->accesses = g_array_new(false, false, sizeof(known_access));
    g_array_set_clear_func(engine->accesses, clear_access);
    wk_mailbox *mailbox = &engine->mailbox;
    mailbox->has_replies.data = engine;
    mailbox->has_requests = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (mailbox->has_requests < 0 || uv_mutex_init(&mailbox->lock) ||
        uv_async_init(loop, &mailbox->has_replies, receive_all) ||
        uv_thread_create(&engine->thread, run_sampler, engine))
        g_error("cannot start the sampling thread; raise the limit with `ulimit -u`");
    return engine;
}

static void request(wk_engine *engine, wk_message_kind kind, pid_t pid, wk_engine_callback *done,
                    void *data) {
    send_request(engine, (wk_message){.kind = kind, .pid = pid, .done = done, .data = data});
}

void wk_engine_close(wk_engine *engine, wk_engine_callback *done, void *data) {
    engine->closing = true;
    engine->closed = done;
    engine->closed_data = data;
    request(engine, WK_MESSAGE_CLOSE, 0, NULL, NULL);
}

void wk_engine_attach(wk_engine *engine, pid_t pid, wk_engine_callback *done, void *data) {
    request(engine, WK_MESSAGE_ATTACH, pid, done, data);
}

void wk_engine_follow(wk_engine *engine, pid_t pid, wk_engine_callback *done, void *data) {
    request(engine, WK_MESSAGE_FOLLOW, pid, done, data);
}

void wk_engine_detach(wk_engine *engine, pid_t pid, wk_engine_callback *done, void *data) {
    request(engine, WK_MESSAGE_DETACH, pid, done, data);
}

static void declare_types(wk_engine *engine) {
    send_request(engine, (wk_message){.kind = WK_MESSAGE_DECLARE_TYPES,
                                      .declaring = wk_type_collector_declaring(engine->types)});
}

uint32_t wk_engine_start_types(wk_engine *engine, const wk_types_options *options,
                               wk_engine_callback *done, void *data) {
    uint32_t claim = wk_type_collector_start(engine->types, options, done, data);
    declare_types(engine);
    return claim;
}

void wk_engine_stop_types(wk_engine *engine, uint32_t claim, wk_engine_callback *done, void *data) {
    wk_type_collector_stop(engine->types, claim, done, data);
    declare_types(engine);
}

/* A script may start and end several programs before it could be followed. */
static void expect_job(pid_t pid, void *data) {
    wk_engine *engine = data;
    wk_debugger_note_job(engine->debugger, pid);
    uv_sem_t handled;
    uv_sem_init(&handled, 0);
    send_request(engine, (wk_message){.kind = WK_MESSAGE_EXPECT, .pid = pid, .handled = &handled});
    uv_sem_wait(&handled);
    uv_sem_destroy(&handled);
}

static char **prepare_environment(char **environment, const void *terms) {
    return wk_prepare_launch(environment, terms);
}

pid_t wk_engine_launch(wk_engine *engine, const wk_launch_options *options, GError **error) {
    bool may_inject = !engine->options.no_inject;
    wk_launch_terms terms = {.arguments = options->arguments,
                             .no_children = engine->options.no_children,
                             .wants_types = wk_type_collector_is_wanted(engine->types),
                             .holds_start = wk_debugger_holds_launch(engine->debugger)};
    terms.may_debug = may_inject && (engine->options.may_debug || terms.holds_start);
    wk_autoclose int inherited = -1;
    g_auto(GStrv) command = may_inject ? wk_prepare_command(&terms, &inherited) : NULL;
    wk_launch_options prepared = *options;
    prepared.arguments = command ? command : options->arguments;
    prepared.edit_environment = may_inject ? prepare_environment : NULL;
    prepared.terms = &terms;
    prepared.passed_descriptor = inherited;
    prepared.may_debug = terms.may_debug;
    prepared.on_fork = expect_job;
    prepared.data = engine;
    if (terms.holds_start)
        return wk_debugger_launch(engine->debugger, &prepared, error);
    if (terms.wants_types && !command)
        return wk_type_collector_launch(engine->types, &prepared, error);
    return wk_launch(&prepared, error);
}

void wk_engine_sync(wk_engine *engine, wk_engine_callback *done, void *data) {
    request(engine, WK_MESSAGE_SYNC, 0, done, data);
}

void wk_engine_begin_phase(wk_engine *engine) {
    request(engine, WK_MESSAGE_BEGIN_PHASE, 0, NULL, NULL);
}

static void request_views(wk_engine *engine, wk_code_survey *survey, wk_engine_code_callback *done,
                          void *data) {
    send_request(engine,
                 (wk_message){WK_MESSAGE_SURVEY, .survey = survey, .viewed = done, .data = data});
}

void wk_engine_view_code(wk_engine *engine, const wk_frame *frame, wk_engine_code_callback *done,
                         void *data) {
    request_views(engine, wk_code_survey_of_frame(frame), done, data);
}

void wk_engine_kept_code(wk_engine *engine, wk_engine_code_callback *done, void *data) {
    request_views(engine, wk_code_survey_of_glob(engine->options.code_glob), done, data);
}

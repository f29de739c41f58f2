#include "feed.h"

#include <sys/stat.h>

#include "../connection.h"
#include "../daemon.h"

enum {
    WATCH_PERIOD_MS = 1000,
    REST_FACTOR = 4, /* a growing file is being read for at most a fifth of the time */
};

struct lsp_feed {
    lsp_feed_options options;
    char *url, *file, *clock, **arguments;
    json_t *types;
    uv_timer_t timer;
    struct stat seen; /* the file, when it was last read */
    uint64_t load_start_ms, rest_end_ms;

    editor_daemon *daemon;
    editor_connection *connection;
    lsp_profile *shown;
    lsp_profile *loading; /* takes the place of `shown` once it is whole */
};

static void disconnect(lsp_feed *self) {
    g_clear_pointer(&self->connection, editor_connection_free);
    g_clear_pointer(&self->daemon, editor_daemon_free);
    g_clear_pointer(&self->loading, lsp_profile_free);
}

static void fail(lsp_feed *self, const char *reason) {
    g_autofree char *text = g_utf8_make_valid(reason, -1);
    disconnect(self);
    self->options.on_message(LSP_MESSAGE_ERROR, text, self->options.data);
    self->options.on_loaded(self->options.data);
}

/* A request fails when its connection ends, by which time the feed may have moved on or gone. */
typedef struct {
    lsp_feed *feed; /* a reference */
    const editor_connection *connection;
    void (*on_reply)(lsp_feed *self, json_t *result, const char *failure, void *subject);
    void *subject;
} request;

static void take_reply(json_t *result, const char *failure, void *data) {
    g_autofree request *asked = data;
    if (asked->feed->connection == asked->connection)
        asked->on_reply(asked->feed, result, failure, asked->subject);
    g_rc_box_release(asked->feed);
}

static void call(lsp_feed *self, const char *method, json_t *parameters,
                 void (*on_reply)(lsp_feed *, json_t *, const char *, void *), void *subject) {
    request *asked = g_new(request, 1);
    *asked = (request){g_rc_box_acquire(self), self->connection, on_reply, subject};
    editor_connection_call(self->connection, method, parameters, take_reply, asked);
}

static void finish_loading(lsp_feed *self, json_t *result G_GNUC_UNUSED, const char *failure,
                           void *subject G_GNUC_UNUSED) {
    if (failure) {
        fail(self, failure);
        return;
    }
    g_clear_pointer(&self->shown, lsp_profile_free);
    self->shown = g_steal_pointer(&self->loading);
    if (self->file) {
        uint64_t now_ms = uv_now(self->timer.loop);
        self->rest_end_ms = now_ms + REST_FACTOR * (now_ms - self->load_start_ms);
        disconnect(self);
    }
    self->options.on_loaded(self->options.data);
    self->options.on_change(self->options.data);
}

static void note_types(lsp_feed *self, json_t *result G_GNUC_UNUSED, const char *failure,
                       void *subject G_GNUC_UNUSED) {
    if (failure)
        self->options.on_message(LSP_MESSAGE_ERROR, failure, self->options.data);
}

static void start_loading(lsp_feed *self, json_t *result, const char *failure,
                          void *subject G_GNUC_UNUSED) {
    if (failure) {
        fail(self, failure);
        return;
    }
    const char *clock =
        self->clock ? self->clock : json_string_value(json_object_get(result, "clock"));
    self->loading = lsp_profile_new(
        self->options.paths, g_strcmp0(clock, "wall") ? WK_CLOCK_CPU : WK_CLOCK_WALL,
        json_integer_value(json_object_get(json_object_get(result, "header"), "originUnixUs")));
    /* Any request now waits behind the batches of all that the daemon holds. */
    call(self, "Schema.getDomains", NULL, finish_loading, NULL);
    if (self->types && json_is_true(json_object_get(result, "live")))
        call(self, "Wick.startTypes", json_incref(self->types), note_types, NULL);
}

static void take_event(const char *method, json_t *parameters, void *data) {
    lsp_feed *self = data;
    lsp_profile *profile = self->loading ? self->loading : self->shown;
    if (!profile || !g_str_equal(method, "Wick.batch"))
        return;
    const json_t *batch = json_object_get(parameters, "batch");
    g_autoptr(GError) error = NULL;
    if (!lsp_profile_add(profile, batch, &error)) {
        fail(self, error->message);
        return;
    }
    const json_t *notices = json_object_get(batch, "notices");
    /* A file's would otherwise interrupt at each start of the editor. */
    lsp_message_type type = self->file ? LSP_MESSAGE_LOG : LSP_MESSAGE_INFO;
    for (size_t i = 0; i < json_array_size(notices); i++)
        if (json_is_string(json_array_get(notices, i)))
            self->options.on_message(type, json_string_value(json_array_get(notices, i)),
                                     self->options.data);
    if (!self->loading)
        self->options.on_change(self->options.data);
}

static void note_close(const char *reason, void *data) {
    lsp_feed *self = data;
    if (!self->shown) {
        fail(self, reason);
        return;
    }
    g_autofree char *text = g_strconcat(reason, "; the hints stay as they are", NULL);
    disconnect(self);
    self->options.on_message(LSP_MESSAGE_INFO, text, self->options.data);
}

static void connect_to(const char *url, const char *client_url G_GNUC_UNUSED, void *data) {
    lsp_feed *self = data;
    g_autoptr(GError) error = NULL;
    self->connection = editor_connection_new(
        self->timer.loop, url,
        &(editor_connection_handlers){.on_event = take_event, .on_close = note_close, .data = self},
        &error);
    if (self->connection)
        call(self, "Wick.subscribe", NULL, start_loading, NULL);
    else
        fail(self, error->message);
}

static void note_exit(int status G_GNUC_UNUSED, const char *failure, void *data) {
    if (failure)
        fail(data, failure);
}

/* Its notices come in the stream too, and its failure as a message. */
static void drop_output(int descriptor G_GNUC_UNUSED, const char *bytes G_GNUC_UNUSED,
                        size_t length G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {}

static void start_daemon(lsp_feed *self, const char *const *arguments) {
    g_autoptr(GError) error = NULL;
    editor_daemon_options options = {.arguments = arguments,
                                     .on_ready = connect_to,
                                     .on_output = drop_output,
                                     .on_exit = note_exit,
                                     .data = self};
    self->daemon = editor_daemon_start(self->timer.loop, &options, &error);
    if (!self->daemon)
        fail(self, error->message);
}

static void read_file(lsp_feed *self) {
    self->load_start_ms = uv_now(self->timer.loop);
    start_daemon(self, (const char *[]){"view", "--", self->file, NULL});
}

static void watch_file(uv_timer_t *timer) {
    lsp_feed *self = timer->data;
    struct stat now;
    if (self->daemon || uv_now(timer->loop) < self->rest_end_ms || stat(self->file, &now) != 0 ||
        !now.st_size ||
        (now.st_ino == self->seen.st_ino && now.st_size == self->seen.st_size &&
         now.st_mtime == self->seen.st_mtime && now.st_mtim.tv_nsec == self->seen.st_mtim.tv_nsec))
        return;
    self->seen = now;
    read_file(self);
}

static void start(uv_timer_t *timer) {
    lsp_feed *self = timer->data;
    if (self->url) {
        connect_to(self->url, NULL, self);
    } else if (self->arguments) {
        start_daemon(self, (const char *const *)self->arguments);
    } else {
        uv_timer_start(timer, watch_file, WATCH_PERIOD_MS, WATCH_PERIOD_MS);
        if (stat(self->file, &self->seen) == 0 || !self->options.may_be_absent)
            read_file(self);
        else
            self->options.on_loaded(self->options.data);
    }
}

lsp_feed *lsp_feed_new(uv_loop_t *loop, const lsp_feed_options *options) {
    lsp_feed *self = g_rc_box_new(lsp_feed);
    *self = (lsp_feed){.options = *options,
                       .url = g_strdup(options->url),
                       .file = g_strdup(options->file),
                       .clock = g_strdup(options->clock),
                       .arguments = g_strdupv((char **)options->arguments),
                       .types = json_deep_copy(options->types)};
    uv_timer_init(loop, &self->timer);
    self->timer.data = self;
    uv_timer_start(&self->timer, start, 0, 0);
    return self;
}

static void release(uv_handle_t *timer) {
    g_rc_box_release(timer->data);
}

void lsp_feed_free(lsp_feed *feed) {
    disconnect(feed);
    g_clear_pointer(&feed->shown, lsp_profile_free);
    g_free(feed->url);
    g_free(feed->file);
    g_free(feed->clock);
    g_strfreev(feed->arguments);
    json_decref(feed->types);
    uv_close((uv_handle_t *)&feed->timer, release);
}

lsp_profile *lsp_feed_profile(const lsp_feed *feed) {
    return feed->shown;
}

static void keep_source(lsp_feed *self, json_t *result, const char *failure G_GNUC_UNUSED,
                        void *subject) {
    lsp_file *file = subject;
    const char *text = json_string_value(json_object_get(result, "text"));
    file->awaits_source = false;
    if (!file->source)
        file->source = g_strdup(text);
    self->options.on_change(self->options.data);
}

bool lsp_feed_fetch_source(lsp_feed *feed, lsp_file *file) {
    if (!feed->connection || feed->file || file->source)
        return false;
    if (!file->has_asked_for_source) {
        file->has_asked_for_source = file->awaits_source = true;
        call(feed, "Wick.getSource", json_pack("{ss}", "file", file->recorded_name), keep_source,
             file);
    }
    return file->awaits_source;
}

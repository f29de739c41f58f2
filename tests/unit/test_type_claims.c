/* Several claims on the types of one real Python process. */
#include <sys/wait.h>

#include "check.h"
#include "wick/clock.h"
#include "wick/engine.h"

/* For each byte of input it calls a function of its own and one of a library 1,000 times. */
static const char SCRIPT[] = "import os, posixpath\n"
                             "def own(): posixpath.isabs('')\n"
                             "while os.write(1, b'.') and os.read(0, 1):\n"
                             "    for i in range(1000): own()";

typedef struct {
    uv_loop_t loop;
    wk_recording *recording;
    wk_engine *engine;
    GPid pid;
    int input, output;
    bool answered;
    GError *error;
} scene;

static void take_answer(const GError *error, void *data) {
    scene *self = data;
    self->answered = true;
    g_clear_error(&self->error);
    self->error = error ? g_error_copy(error) : NULL;
}

/* The message of the error, or NULL. */
static const char *await(scene *self) {
    CU_ASSERT(!self->answered);
    while (!self->answered)
        uv_run(&self->loop, UV_RUN_ONCE);
    self->answered = false;
    return self->error ? self->error->message : NULL;
}

static void open_scene(scene *self, bool no_inject) {
    char *arguments[] = {"/usr/bin/python3", "-I", "-c", (char *)SCRIPT, NULL}, byte = 0;
    CU_ASSERT_FATAL(g_spawn_async_with_pipes(NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                             NULL, &self->pid, &self->input, &self->output, NULL,
                                             NULL));
    CHECK_INT(read(self->output, &byte, 1), 1);
    uv_loop_init(&self->loop);
    self->recording = wk_recording_new(wk_origin_unix_us(), WK_WINDOW_LIVE);
    self->engine = wk_engine_new(&self->loop, self->recording,
                                 &(wk_engine_options){.rate_hz = 10, .no_inject = no_inject});
    wk_engine_attach(self->engine, self->pid, take_answer, self);
    CHECK_STRING(await(self), NULL);
}

static void close_scene(scene *self) {
    wk_engine_close(self->engine, take_answer, self);
    CHECK_STRING(await(self), NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    CHECK_INT(uv_loop_close(&self->loop), 0);
    wk_recording_free(self->recording);
    close(self->input);
    int status = -1;
    waitpid(self->pid, &status, 0);
    CHECK_INT(status, 0);
    close(self->output);
}

static uint32_t start(scene *self, wk_types_options options) {
    uint32_t claim = wk_engine_start_types(self->engine, &options, take_answer, self);
    CHECK_STRING(await(self), NULL);
    return claim;
}

static void stop(scene *self, uint32_t claim) {
    wk_engine_stop_types(self->engine, claim, take_answer, self);
    CHECK_STRING(await(self), NULL);
}

static int64_t calls_of(const wk_profile *profile, const char *name, bool *sampled) {
    for (guint i = 0; i < profile->types->len; i++) {
        const wk_type_row *row = &g_array_index(profile->types, wk_type_row, i);
        uint32_t frame = wk_function_at(profile->table, row->function)->frame;
        if (row->slot == WK_SLOT_CALL &&
            g_str_equal(wk_frame_at(profile->table, frame)->name, name)) {
            *sampled |= row->sampled;
            return row->count;
        }
    }
    return 0;
}

static void check_next_turn(scene *self, int64_t own, int64_t library, bool expect_sampled) {
    g_autoptr(wk_capture) capture = wk_capture_new(self->recording);
    char byte = 0;
    CHECK_INT(write(self->input, &byte, 1) + read(self->output, &byte, 1), 2);
    wk_engine_sync(self->engine, take_answer, self);
    CHECK_STRING(await(self), NULL);
    g_autoptr(wk_profile) profile = wk_capture_snapshot(capture);
    bool sampled = false;
    int64_t seen = calls_of(profile, "own", &sampled);
    CHECK_INT(expect_sampled && seen ? own : seen, own);
    CHECK_INT(calls_of(profile, "isabs", &sampled), library);
    CHECK_INT(sampled, expect_sampled);
}

static void claims_add_up_and_do_not_disturb_each_other(void) {
    scene self = {0};
    open_scene(&self, false);
    uint32_t sample = start(&self, (wk_types_options){0});
    check_next_turn(&self, 1000, 0, true);
    uint32_t exact = start(&self, (wk_types_options){.every_call = true});
    check_next_turn(&self, 1000, 0, false);
    uint32_t wider = start(&self, (wk_types_options){.include = (char *[]){"posixpath", NULL}});
    stop(&self, sample);
    stop(&self, sample);
    check_next_turn(&self, 1000, 1000, false);
    stop(&self, wider);
    check_next_turn(&self, 1000, 0, false);
    stop(&self, exact);
    check_next_turn(&self, 0, 0, false);
    start(&self, (wk_types_options){.every_call = true, .internal = true});
    check_next_turn(&self, 1000, 1000, false);
    close_scene(&self);
}

static void no_inject_refuses(void) {
    scene self = {0};
    open_scene(&self, true);
    wk_engine_start_types(self.engine, &(wk_types_options){0}, take_answer, &self);
    CU_ASSERT(strstr(await(&self) ?: "", "--no-inject") != NULL);
    check_next_turn(&self, 0, 0, false);
    close_scene(&self);
}

CHECK_MAIN(TEST(claims_add_up_and_do_not_disturb_each_other), TEST(no_inject_refuses))

/* The limits that a live job would take many minutes to reach, with samples added by hand. */
#include "../../protocol/period.h"
#include "../../protocol/session.h"
#include "check.h"
#include "wick/clock.h"

typedef struct {
    uv_loop_t loop;
    wk_recording *recording;
    wk_engine *engine;
    wk_service service;
    wk_session *session;
    uint32_t stacks[2];
    int64_t now_ns;
    bool hung_up;
} fixture;

static void ignore_wake(void *data G_GNUC_UNUSED) {}

static void note_hang_up(void *data) {
    ((fixture *)data)->hung_up = true;
}

static fixture *fixture_new(void) {
    fixture *test = g_new0(fixture, 1);
    uv_loop_init(&test->loop);
    test->recording = wk_recording_new(wk_origin_unix_us(), WK_WINDOW_LIVE);
    test->engine = wk_engine_new(&test->loop, test->recording, &(wk_engine_options){0});
    wk_recording_add_process(test->recording, &(wk_process){.end_ns = WK_NOT_ENDED});
    wk_recording_add_thread(test->recording, &(wk_thread){.end_ns = WK_NOT_ENDED});
    wk_stack_table *table = wk_recording_table(test->recording);
    test->stacks[0] = wk_intern_marker(table, WK_ROOT_STACK, "even");
    test->stacks[1] = wk_intern_marker(table, WK_ROOT_STACK, "odd");
    wk_server_options options = {.recording = test->recording, .engine = test->engine};
    CU_ASSERT(wk_service_init(&test->service, &test->loop, &options, NULL));
    test->session =
        wk_session_new(&test->service, false, (wk_transport){ignore_wake, note_hang_up, test});
    return test;
}

static void fixture_free(fixture *test) {
    wk_session_close(test->session);
    while (test->service.sessions.length)
        uv_run(&test->loop, UV_RUN_ONCE);
    wk_service_clear(&test->service);
    wk_engine_close(test->engine, NULL, NULL);
    uv_run(&test->loop, UV_RUN_DEFAULT);
    CHECK_INT(uv_loop_close(&test->loop), 0);
    wk_recording_free(test->recording);
    g_free(test);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fixture, fixture_free)

static void add_samples(fixture *test, int count) {
    for (int i = 0; i < count; i++, test->now_ns += WK_MILLISECOND)
        wk_recording_add_sample(test->recording, &(wk_sample){.start_ns = test->now_ns,
                                                              .wall_ns = WK_MILLISECOND,
                                                              .cpu_ns = WK_MILLISECOND,
                                                              .stack = test->stacks[i % 2],
                                                              .count = 1});
    wk_recording_flush(test->recording);
}

static void send_request(fixture *test, const char *text) {
    wk_session_receive(test->session, g_bytes_new_static(text, strlen(text)));
}

/* Runs until nothing is left to do, and returns the last message, if any. */
static GBytes *read_all(fixture *test) {
    GBytes *last = NULL;
    while (!wk_session_is_idle(test->session)) {
        GBytes *message = wk_session_take_output(test->session);
        if (message) {
            g_bytes_unref(last);
            last = message;
        } else {
            uv_run(&test->loop, UV_RUN_NOWAIT);
        }
    }
    return last;
}

static void a_full_capture_keeps_its_start_and_says_so(void) {
    g_autoptr(fixture) test = fixture_new();
    send_request(test, "{\"id\": 1, \"method\": \"Wick.startCapture\"}");
    g_bytes_unref(read_all(test));
    add_samples(test, WK_MAX_PERIOD_SAMPLES);
    g_bytes_unref(read_all(test));
    add_samples(test, 1000);
    send_request(test, "{\"id\": 2, \"method\": \"Wick.stopCapture\", "
                       "\"params\": {\"format\": \"folded\"}}");
    g_autoptr(GBytes) text = read_all(test);
    g_autoptr(json_t) reply =
        json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL);
    const char *data = "";
    int lost = false;
    CHECK_INT(json_unpack(reply, "{s{sssb}}", "result", "data", &data, "dataLossOccurred", &lost),
              0);
    CU_ASSERT(lost);
    size_t length;
    g_autofree char *folded = (char *)g_base64_decode(data, &length);
    CU_ASSERT_PTR_NOT_NULL(g_strstr_len(folded, (gssize)length, "even 1000000000\n"));
}

static void a_subscriber_that_reads_is_kept_and_one_that_stalls_is_dropped(void) {
    g_autoptr(fixture) test = fixture_new();
    send_request(test, "{\"id\": 1, \"method\": \"Wick.subscribe\"}");
    for (int round = 0; round < 15; round++) {
        g_bytes_unref(read_all(test));
        add_samples(test, 100000);
    }
    CU_ASSERT_FALSE(test->hung_up);
    for (int round = 0; round < 100 && !test->hung_up; round++) {
        uv_run(&test->loop, UV_RUN_NOWAIT);
        add_samples(test, 100000);
    }
    CU_ASSERT(test->hung_up);
}

static void a_client_may_leave_at_any_step(void) {
    for (int turns = 0; turns < 20; turns++) {
        g_autoptr(fixture) test = fixture_new();
        add_samples(test, 1000);
        send_request(test, "{\"id\": 1, \"method\": \"Wick.subscribe\"}");
        send_request(test, "{\"id\": 2, \"method\": \"Debugger.enable\"}");
        send_request(test, "{\"id\": 3, \"method\": \"Tracing.start\"}");
        send_request(test, "{\"id\": 4, \"method\": \"Tracing.end\"}");
        for (int turn = 0; turn < turns; turn++) {
            uv_run(&test->loop, UV_RUN_NOWAIT);
            g_usleep(200);
        }
    } /* The fixture checks that the loop closes, and the sanitizers do the rest. */
}

CHECK_MAIN(TEST(a_full_capture_keeps_its_start_and_says_so),
           TEST(a_subscriber_that_reads_is_kept_and_one_that_stalls_is_dropped),
           TEST(a_client_may_leave_at_any_step))

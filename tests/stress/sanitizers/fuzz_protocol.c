/* The protocol under libFuzzer: each line of an input is a message from one client. It is a viewer
 * of the saved profile in FUZZ_PROFILE, so no pid or path that the fuzzer makes up is reached. */
#include <stdint.h>
#include <string.h>

#include "../../../protocol/session.h"
#include "wick/format.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static uv_loop_t loop;
static wk_service service;

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED) {
    g_autoptr(GError) error = NULL;
    g_autoptr(wk_profile) profile = wk_profile_read(g_getenv("FUZZ_PROFILE"), &error);
    if (!profile)
        g_error("%s", error->message);
    wk_recording *recording = wk_recording_new(profile->origin_unix_us, WK_WINDOW_ALL);
    g_autoptr(wk_feed) feed = wk_feed_new(recording);
    wk_feed_append(feed, profile);
    wk_recording_flush(recording);
    uv_loop_init(&loop);
    wk_server_options options = {.recording = recording, .client_html = WK_HTML_PLACEHOLDER};
    if (!wk_service_init(&service, &loop, &options, &error))
        g_error("%s", error->message);
    return 0;
}

static void ignore(void *connection G_GNUC_UNUSED) {}

/* Returns whether the message is a reply. */
static bool check_message(GBytes *message) {
    size_t length;
    const char *text = g_bytes_get_data(message, &length);
    json_auto_t *parsed = json_loadb(text, length, JSON_ALLOW_NUL, NULL);
    if (!json_is_object(parsed))
        g_error("this is no JSON object: %.*s", (int)length, text);
    return !json_object_get(parsed, "method");
}

static void ask(wk_session *session, const uint8_t *bytes, size_t length) {
    wk_session_receive(session, g_bytes_new(bytes, length));
    int replies = 0;
    while (!wk_session_is_idle(session)) {
        g_autoptr(GBytes) message = wk_session_take_output(session);
        if (message)
            replies += check_message(message);
        else
            uv_run(&loop, UV_RUN_ONCE);
    }
    if (replies != 1)
        g_error("a request got %d replies", replies);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    wk_session *session = wk_session_new(&service, false, (wk_transport){ignore, ignore, NULL});
    for (size_t at = 0; at < length;) {
        const uint8_t *end = memchr(bytes + at, '\n', length - at);
        size_t size = end ? (size_t)(end - bytes) - at : length - at;
        ask(session, bytes + at, size);
        at += size + 1;
    }
    wk_session_close(session);
    while (service.sessions.length)
        uv_run(&loop, UV_RUN_ONCE);
    return 0;
}

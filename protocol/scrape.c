#include "scrape.h"

#include <poll.h>

#include "http.h"
#include "period.h"
#include "session.h"
#include "wick/clock.h"
#include "wick/format.h"

enum {
    DEFAULT_SECONDS = 30, /* as in Go */
    MAX_SECONDS = 300,    /* libwebsockets drops a request that has been open for six minutes */
    WATCH_EVERY_MS = 100,
};

/* It is its session's state, so it outlasts the socket while a step is running. */
typedef struct {
    wk_session *session;
    wk_period period;
    wk_clock clock;
    int64_t end_ns;
    bool overflowed, answered;
} scrape;

static void clear_scrape(void *state) {
    wk_period_clear(&((scrape *)state)->period);
}

static const wk_domain scrape_state = {.state_size = sizeof(scrape), .clear_state = clear_scrape};

static scrape *scrape_of(const wk_call *call) {
    return wk_session_state(call->session, &scrape_state);
}

static void wake(void *socket) {
    lws_callback_on_writable(socket);
}

static void hang_up(void *socket) {
    shutdown(lws_get_socket_fd(socket), SHUT_RDWR);
}

static void begin(wk_call *call) {
    wk_period_start(&scrape_of(call)->period, call);
}

static void encode(wk_call *call) {
    const scrape *asked = call->data;
    char *bytes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);
    if (out)
        wk_format_named("pprof", NULL)
            ->write(call->profile, &(wk_write_options){.clock = asked->clock}, out);
    if (!out || fclose(out))
        g_error("out of memory for a profile");
    wk_call_set_data(call, g_bytes_new_take(bytes, length), (GDestroyNotify)g_bytes_unref);
}

static void send_body(wk_call *call) {
    wk_session_send(call->session, g_bytes_ref(call->data));
}

static void after_period(wk_call *call) {
    scrape *asked = scrape_of(call);
    asked->overflowed = call->profile_is_partial;
    wk_call_set_data(call, asked, NULL);
    if (asked->overflowed)
        wk_session_wake(call->session);
    else
        wk_call_offload(call, encode, send_body);
}

static void finish(wk_call *call) {
    wk_period_stop(&scrape_of(call)->period, call, WK_SCRAPE_PATH, after_period);
}

/* libwebsockets does not read a socket whose answer is pending. It would not see a hang-up, and
 * would spin on that or on further bytes. */
static bool has_left(struct lws *socket) {
    return poll(&(struct pollfd){lws_get_socket_fd(socket), POLLIN, 0}, 1, 0) > 0;
}

static void await_end(struct lws *socket, const scrape *asked) {
    int64_t left_ns = asked->end_ns - wk_now_ns();
    if (left_ns > 0)
        lws_set_timer_usecs(socket, MIN(left_ns, WATCH_EVERY_MS * WK_MILLISECOND) / WK_MICROSECOND);
    else
        wk_session_schedule(asked->session, finish, NULL);
}

static bool read_query(struct lws *socket, guint64 *seconds, wk_clock *clock) {
    g_autofree char *length = wk_http_argument(socket, "seconds");
    if (length && !g_ascii_string_to_unsigned(length, 10, 1, MAX_SECONDS, seconds, NULL)) {
        g_autofree char *reason =
            g_strdup_printf("bad seconds; give a whole number from 1 to %d", MAX_SECONDS);
        return wk_http_refuse(socket, "400 Bad Request", reason);
    }
    g_autofree char *name = wk_http_argument(socket, "clock");
    if (!name)
        return true;
    *clock = g_str_equal(name, "wall") ? WK_CLOCK_WALL : WK_CLOCK_CPU;
    return g_str_equal(name, wk_clock_name(*clock)) ||
           wk_http_refuse(socket, "400 Bad Request", "bad clock; give cpu or wall");
}

bool wk_scrape_start(struct lws *socket, wk_service *service) {
    guint64 seconds = DEFAULT_SECONDS;
    wk_clock clock = service->options.clock;
    if (!read_query(socket, &seconds, &clock))
        return false;
    wk_session *session = wk_session_new(service, false, (wk_transport){wake, hang_up, socket});
    scrape *asked = wk_session_state(session, &scrape_state);
    *asked = (scrape){.session = session, .clock = clock};
    if (service->options.engine) /* saved profiles are given whole, at once */
        asked->end_ns = wk_now_ns() + (int64_t)seconds * WK_SECOND;
    lws_set_opaque_user_data(socket, asked);
    lws_set_timeout(socket, NO_PENDING_TIMEOUT, 0);
    wk_session_schedule(session, begin, NULL);
    await_end(socket, asked);
    return true;
}

bool wk_scrape_owns(struct lws *socket) {
    return socket && lws_get_opaque_user_data(socket);
}

/* Returns false if there is nothing to say yet. */
static bool answer(struct lws *socket, const scrape *asked) {
    g_autoptr(GBytes) body = wk_session_take_output(asked->session);
    if (body)
        wk_http_send_file(socket, body);
    else if (asked->overflowed)
        wk_http_refuse(socket, "500 Internal Server Error",
                       "the period has more samples than Wick keeps; ask for fewer seconds");
    else if (wk_session_service(asked->session)->closing)
        wk_http_refuse(socket, "503 Service Unavailable", "Wick has stopped");
    else
        return false;
    return true;
}

/* The socket stays ours to its end: a timer cannot be cancelled, and a long answer takes a while.
 */
int wk_scrape_on_event(struct lws *socket, enum lws_callback_reasons reason) {
    scrape *asked = lws_get_opaque_user_data(socket);
    if (reason == LWS_CALLBACK_WSI_DESTROY) {
        lws_set_opaque_user_data(socket, NULL);
        wk_session_close(asked->session);
    } else if (asked->answered) {
        return 0;
    } else if (reason == LWS_CALLBACK_HTTP_WRITEABLE) {
        asked->answered = answer(socket, asked);
        return asked->answered ? -1 : 0;
    } else if (reason == LWS_CALLBACK_CLOSED_HTTP) {
        wk_session_drop(asked->session); /* so that it wakes no socket that is closing */
    } else if (reason == LWS_CALLBACK_TIMER) {
        if (has_left(socket))
            return -1;
        await_end(socket, asked);
    }
    return 0;
}

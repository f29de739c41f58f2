/* One client: its calls, its unsent messages, and what each domain remembers of it.
 *
 * A call starts only when the client has taken most of the earlier output. One reply may therefore
 * be of any size, while a client that stops reading only piles up calls, until it is dropped.
 */
#pragma once

#include "call.h"
#include "domain.h"

/* How a session reaches its connection. Neither function may call back into the session. */
typedef struct {
    void (*wake)(void *connection);    /* there is output, or nothing is left to do */
    void (*hang_up)(void *connection); /* wk_session_close must follow soon */
    void *connection;
} wk_transport;

/* For the transport. */

wk_session *wk_session_new(wk_service *service, bool has_control, wk_transport transport);

/* Takes over one whole message from the client. */
void wk_session_receive(wk_session *session, GBytes *message);

/* The next message for the client, for the caller to release, or NULL. */
GBytes *wk_session_take_output(wk_session *session);

/* No call is running or waiting, and all output has been taken. */
bool wk_session_is_idle(const wk_session *session);

/* The connection is gone. The session frees itself once its running call has ended. */
void wk_session_close(wk_session *session);

/* For the server: makes the transport look at the session again. */
void wk_session_wake(wk_session *session);

/* For domains, on the loop. */

const wk_service *wk_session_service(const wk_session *session);
bool wk_session_has_control(const wk_session *session);

/* The domain's state, which starts as zeros and lasts as long as the session. */
void *wk_session_state(wk_session *session, const wk_domain *domain);

/* Queues a call with `data` that answers no request. It starts from the loop, so a recording's
 * listener may do this. */
void wk_session_schedule(wk_session *session, wk_step *first, void *data);

/* Disconnects a client that has fallen too far behind. */
void wk_session_drop(wk_session *session);

/* For calls. */

bool wk_session_is_connected(const wk_session *session);
void wk_session_send(wk_session *session, GBytes *message);
void wk_session_end_call(wk_session *session);

/* GET /debug/pprof/profile?seconds=N: records for that long, and answers with a pprof profile.
 *
 * A scrape is a session whose one message is the body. So it counts as a client, is encoded off the
 * loop, and ends with the server like any other.
 */
#pragma once

#include <libwebsockets.h>

#include "service.h"

#define WK_SCRAPE_PATH "/debug/pprof/profile"

/* Takes over an admitted request, or answers a bad one and returns false. */
bool wk_scrape_start(struct lws *socket, wk_service *service);

/* From then on, the socket's events go to wk_scrape_on_event. */
bool wk_scrape_owns(struct lws *socket);

/* Returns what libwebsockets' callback should. */
int wk_scrape_on_event(struct lws *socket, enum lws_callback_reasons reason);

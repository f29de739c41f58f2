/* The thread that makes a back end's blocking calls for one process. Orders go to it, and news
 * comes back through an inbox. It connects at the first order that needs that. */
#pragma once

#include <uv.h>

#include "hold.h"
#include "wick/debug_backend.h"

typedef struct debug_link debug_link;

typedef enum {
    NEWS_CONNECTED,
    NEWS_SENDING,  /* the request's time runs from now */
    NEWS_SKIPPED,  /* the request does not concern this process */
    NEWS_REFUSED,  /* the request, since there is no connection */
    NEWS_MESSAGE,  /* from the back end */
    NEWS_HELD,     /* it is the job's first process; with an error, it runs on all the same */
    NEWS_FINISHED, /* the link's last, after which it is to be freed */
} debug_news_kind;

typedef struct {
    debug_news_kind kind;
    debug_link *link;
    json_int_t request;
    json_t *message;
    GError *error;
    const char *silence; /* once connected; as in wk_debugger_operations */
} debug_news;

void debug_news_free(debug_news *news);

typedef struct {
    GAsyncQueue *queue; /* debug_news */
    uv_async_t wake_up;
} debug_inbox;

/* It starts work only once `previous`, a closed link to the same process or NULL, has finished. */
debug_link *debug_link_new(const wk_debug_terms *terms, debug_inbox *inbox,
                           const debug_link *previous);

/* Has it see whether its process is the one that `hold` is for, and then connect at its start. */
void debug_link_offer(debug_link *link, debug_hold *hold);

/* Takes over the request. One that names a file is skipped if that is in another language. */
void debug_link_send(debug_link *link, json_t *request);

/* Drops the orders that wait, and disconnects. */
void debug_link_close(debug_link *link);

void debug_link_free(debug_link *link);

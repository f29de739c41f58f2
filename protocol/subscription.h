/* One client's live stream: a snapshot, and then every batch in order. */
#pragma once

#include "call.h"
#include "wick/stream.h"

/* Starts as zeros, in a domain's state. */
typedef struct {
    wk_session *session; /* NULL unless it has been started */
    wk_stream_encoder *encoder;
    GPtrArray *backlog; /* wk_batch, not yet encoded */
    size_t backlog_rows;
} wk_subscription;

/* Takes a snapshot that was made just now. Its events follow what the running call sends. */
void wk_subscription_start(wk_subscription *subscription, wk_session *session,
                           const wk_profile *so_far);

/* Ends it, if it was started. */
void wk_subscription_clear(wk_subscription *subscription);

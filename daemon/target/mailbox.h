/* What passes between the loop and the sampling thread. A request goes there and comes back
 * answered, behind the batch that holds its effects. */
#pragma once

#include "code_survey.h"
#include "pause.h"
#include "wick/engine.h"
#include "wick/naming.h"

typedef enum {
    /* Requests. */
    WK_MESSAGE_ATTACH,
    WK_MESSAGE_EXPECT, /* a job that is forked and waits */
    WK_MESSAGE_FOLLOW,
    WK_MESSAGE_DETACH,
    WK_MESSAGE_SYNC,
    WK_MESSAGE_DECLARE_TYPES,
    WK_MESSAGE_PAUSE,
    WK_MESSAGE_BEGIN_PHASE,
    WK_MESSAGE_SURVEY,
    WK_MESSAGE_CLOSE, /* its answer is the thread's last message */
    /* News. */
    WK_MESSAGE_BATCH,
    WK_MESSAGE_FILE_ACCESS,
    WK_MESSAGE_IDLE,
    WK_MESSAGE_NEW_CODE,
} wk_message_kind;

typedef struct {
    wk_message_kind kind;
    pid_t pid;
    wk_engine_callback *done;
    void *data;
    int64_t give_up_ns; /* for an attach that waits for its process to start */
    int64_t asked_ns;   /* for an answer that waits for the names in earlier samples */
    uv_sem_t *handled;  /* posted on the sampling thread; may be NULL */
    wk_declaring declaring;
    wk_pause pause;
    GError *error;
    wk_batch *batch;
    wk_file_access *file_access;
    uint32_t process; /* whose that is */
    wk_code_survey *survey;
    wk_engine_code_callback *viewed; /* in place of `done` */
} wk_message;

typedef struct {
    uv_mutex_t lock;
    GQueue requests, replies;
    int unread;       /* how many requests; it may be read atomically without the lock */
    int has_requests; /* an eventfd */
    uv_async_t has_replies;
} wk_mailbox;

/* The body of the sampling thread. It returns once it has answered WK_MESSAGE_CLOSE. */
void wk_sampler_run(wk_mailbox *mailbox, const wk_engine_options *options);

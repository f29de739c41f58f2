/* Keeps a profile up to date, from a daemon at a URL or from one of its own. */
#pragma once

#include <uv.h>

#include "profile.h"

/* The numbers are the protocol's. */
typedef enum {
    LSP_MESSAGE_ERROR = 1,
    LSP_MESSAGE_INFO = 3,
    LSP_MESSAGE_LOG = 4,
} lsp_message_type;

/* Exactly one of `url`, `file` and `arguments` is set. */
typedef struct {
    const char *url;
    const char *file;             /* read again whenever it changes */
    bool may_be_absent;           /* the file, until it is recorded */
    const char *const *arguments; /* of a daemon that attaches to processes */
    const char *clock;            /* NULL for the daemon's */
    const json_t *types;          /* parameters for Wick.startTypes, or NULL */
    const editor_paths *paths;    /* must outlive the feed */

    /* The profile has all that the daemon held, or there will be none for now. */
    void (*on_loaded)(void *data);
    void (*on_change)(void *data);
    void (*on_message)(lsp_message_type type, const char *text, void *data);
    void *data;
} lsp_feed_options;

typedef struct lsp_feed lsp_feed;

/* A failure is a message, which comes later. */
lsp_feed *lsp_feed_new(uv_loop_t *loop, const lsp_feed_options *options);
void lsp_feed_free(lsp_feed *feed);

/* NULL if there is none. It stays after its daemon has gone, and is good until the loop turns. */
lsp_profile *lsp_feed_profile(const lsp_feed *feed);

/* Asks the daemon for its copy of a file, once. Returns whether an answer is still to come. */
bool lsp_feed_fetch_source(lsp_feed *feed, lsp_file *file);

/* What all connections of one server share.
 *
 *     server.c     the listening socket, libwebsockets' context, start and shutdown
 *     gate.c       who may come in            http.c   the client page and discovery
 *     websocket.c  frames to messages         session.c   one client's queues
 *     dispatch.c   messages to methods        call.c   one method's steps and output
 *     domains/     the methods, one file for each domain
 */
#pragma once

#include "schema.h"
#include "scripts.h"
#include "token.h"
#include "wick/server.h"

typedef struct {
    uv_loop_t *loop;
    wk_server_options options; /* with the port that was really bound */
    wk_schema *schema;
    wk_scripts *scripts;
    char id[WK_TOKEN_LENGTH + 1]; /* public */
    char view_token[WK_MAX_TOKEN_LENGTH + 1];
    char control_token[WK_TOKEN_LENGTH + 1];
    GQueue sessions; /* wk_session, including those whose client left while their work goes on */
    bool closing;
} wk_service;

/* Names what is being served, for lists of targets. The caller frees these. */
char *wk_service_title(const wk_service *service);

/* URLs with the view token. `port` is the one that the reader sees, perhaps through a tunnel. */
char *wk_service_client_url(const wk_service *service, unsigned port);
char *wk_service_devtools_url(const wk_service *service, unsigned port);

bool wk_service_init(wk_service *service, uv_loop_t *loop, const wk_server_options *options,
                     GError **error);
void wk_service_clear(wk_service *service);

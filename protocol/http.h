/* HTTP requests: the client page, the discovery pages, and the checks before a WebSocket opens. */
#pragma once

#include <libwebsockets.h>

#include "service.h"

/* Answers a request. Returns what libwebsockets' callback should. */
int wk_http_serve(struct lws *socket, wk_service *service, const char *path);

/* Decides on a request to switch to `protocol`, and answers it if that is refused. Returns what
 * libwebsockets' callback should. */
int wk_http_confirm_upgrade(struct lws *socket, const wk_service *service, const char *protocol);

/* Both answer the request; the caller then has libwebsockets close it. The first returns false. */
bool wk_http_refuse(struct lws *socket, const char *status, const char *reason);
void wk_http_send_file(struct lws *socket, GBytes *content);

/* The decoded value of a parameter in the query, for the caller to free, or NULL. */
char *wk_http_argument(struct lws *socket, const char *name);

/* Whether the request's path is this token. */
bool wk_http_has_token(struct lws *socket, const char *token);

/* Whether the handshake is that of chrome://inspect, whose key is always RFC 6455's example. */
bool wk_http_is_inspect_relay(struct lws *socket);

/* Who may come in. docs/security.md gives the reasons. */
#pragma once

#include "wick/error.h"

/* The port in a Host header that names this machine's loopback, 0 if it gives none, and -1 for any
 * other host. Any port will do, because a tunnel may change it. */
int wk_gate_host_port(const char *host);

/* Admits no Origin (NULL), DevTools, and pages that this server gave out under `host`. */
bool wk_gate_admits_origin(const char *origin, const char *host);

/* Whether a request's path is "/" and the token, in a time that tells nothing about the token. */
bool wk_gate_path_has_token(const char *path, const char *token);

/* Whether the other end of a loopback connection belongs to Wick's user, to the one who ran sudo,
 * or to root. */
bool wk_gate_trusts_peer(int connection, GError **error);

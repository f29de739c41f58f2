/* Who may come in. docs/security.md gives the reasons. */
#pragma once

#include <sys/types.h>

#include "wick/error.h"

/* Whether a connection is from this machine to 127.0.0.1. Any other came by way of --host, and gets
 * view access at most. */
bool wk_gate_is_local(int connection);

/* Whether a Host header has only the characters of a name, an address and a port. */
bool wk_gate_host_is_plain(const char *host);

/* The port in a Host header that names this machine's loopback, 0 if it gives none, and -1 for any
 * other host. Any port will do, because a tunnel may change it. */
int wk_gate_host_port(const char *host);

/* Admits no Origin (NULL), DevTools, and pages that this server gave out under `host`. Beyond
 * loopback those may have come through a TLS proxy. */
bool wk_gate_admits_origin(const char *origin, const char *host, bool is_local);

/* Wick's user, the one who ran sudo, and root. */
bool wk_gate_trusts_user(uid_t user);

/* Whether a connection is local, and its other end belongs to such a user. */
bool wk_gate_trusts_peer(int connection, GError **error);

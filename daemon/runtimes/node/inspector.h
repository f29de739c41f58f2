/* Has Node's inspector evaluate one expression. It blocks. */
#pragma once

#include <sys/socket.h>

#include "wick/error.h"

/* Returns the string that the expression gave, for the caller to free. It is "" too if the
 * inspector closed instead, as the expression may make it do. The error is WK_ERROR_NOT_READY if
 * the expression threw. */
char *node_inspector_evaluate(const struct sockaddr_storage *address, const char *expression,
                              bool lends_require, GError **error);

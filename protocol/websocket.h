/* Connects libwebsockets to HTTP pages and to sessions. */
#pragma once

#include <libwebsockets.h>

/* For a context whose user pointer is the wk_service. */
extern const struct lws_protocols wk_lws_protocols[];

/* The Debug Adapter Protocol on standard input and output, for one debugging session. It reaches
 * the job only through a daemon's WebSocket. See docs/dap.md. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

typedef struct dap_adapter dap_adapter;

/* `url` is of the daemon that `attach` uses unless it names one, or NULL. It is borrowed. */
dap_adapter *dap_adapter_new(uv_loop_t *loop, const char *url);

/* Begins what a `disconnect` request does. Calling it again is harmless. */
void dap_adapter_leave(dap_adapter *adapter);
bool dap_adapter_has_left(const dap_adapter *adapter);

/* Once it has left, close it, run the loop to its end, and free it. */
void dap_adapter_close(dap_adapter *adapter);
void dap_adapter_free(dap_adapter *adapter);

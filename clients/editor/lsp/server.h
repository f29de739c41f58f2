/* A language server on standard input and output. The loop's thread owns it. */
#pragma once

#include "settings.h"

typedef struct lsp_server lsp_server;

/* `command_line` must outlive it. */
lsp_server *lsp_server_new(uv_loop_t *loop, const lsp_command_line *command_line);

/* The loop must run on afterwards, until the server's own daemon has ended. */
void lsp_server_free(lsp_server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(lsp_server, lsp_server_free)

/* Below 0 until the editor has ended the session. Then it is 0 if that began with `shutdown`, and
 * otherwise 1, as the protocol has it. */
int lsp_server_exit_status(const lsp_server *server);

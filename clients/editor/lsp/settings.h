/* Where the language server gets its data: from the command line, or else from the editor's
 * initialization options. docs/editors.md lists those. */
#pragma once

#include "feed.h"

typedef struct {
    const char *source;           /* a URL, a file or NULL */
    const char *const *arguments; /* of a daemon that attaches to processes, or NULL */
    const char *clock;            /* or NULL */
    const json_t *types;          /* parameters for Wick.startTypes, or NULL */
} lsp_command_line;

typedef struct {
    editor_paths *paths;
    char *file, **arguments;
    json_t *types;
    lsp_feed_options feed; /* without handlers; it points into the rest and into the inputs */
} lsp_settings;

/* `parameters` are those of the request `initialize`. */
bool lsp_settings_read(lsp_settings *settings, const lsp_command_line *command_line,
                       const json_t *parameters, GError **error);
void lsp_settings_clear(lsp_settings *settings);

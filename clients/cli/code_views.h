/* What --code puts into a recording. The last three functions take NULL if it is not given. */
#pragma once

#include "live.h"

typedef struct cli_code_views cli_code_views;

/* Make it before anything is sampled, and free it before `live`. */
cli_code_views *cli_code_views_new(cli_live *live, const cli_options *options, GError **error);
void cli_code_views_free(cli_code_views *views);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_code_views, cli_code_views_free)

/* The job's command, with any flags that its runtime needs. */
char *const *cli_code_views_command(const cli_code_views *views, char *const *given);

/* Stores the views that the engine has, so it comes before the engine stops. */
void cli_code_views_take_live(cli_code_views *views);

/* Once it has stopped: stores the rest, and says what was kept, or why nothing was. */
void cli_code_views_finish(cli_code_views *views);

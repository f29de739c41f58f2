/* A place to write to, where a failure destroys nothing.
 *
 * A regular file is written under another name and renamed. Pipes, devices, Wick's own descriptors
 * and files that cannot be renamed over are written in place. Symbolic links are followed.
 */
#pragma once

#include "wick/error.h"

typedef struct {
    char *name;      /* for messages */
    char *path;      /* after links; NULL if it is written in place */
    char *temporary; /* set between begin and commit */
    int descriptor;  /* -1 while there is none */
    bool truncates;  /* a regular file that is written in place */
    bool is_stdout;
} cli_destination;

/* Checks that `name`, or stdout for "-", can be written. It changes nothing there. */
cli_destination *cli_destination_new(const char *name, GError **error);

/* Removes what was begun and not committed. */
void cli_destination_free(cli_destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_destination, cli_destination_free)

/* Makes `descriptor` ready for writing. One with a `path` may be begun again, to be replaced. */
bool cli_destination_begin(cli_destination *destination, GError **error);

/* Gives what has been written its real name. Writing may go on. */
bool cli_destination_commit(cli_destination *destination, GError **error);

/* Closes `descriptor`, and removes what has not been committed. */
void cli_destination_end(cli_destination *destination);

/* Sets `error` for a write that failed with the errno value `number`, and returns false. */
bool cli_destination_fail(const cli_destination *destination, int number, GError **error);

/* A new private .wick file, already begun, for a recording that could not be written. `attempt`
 * starts at 0, and each call moves on to another directory. NULL when none is left. */
cli_destination *cli_destination_for_rescue(int *attempt);

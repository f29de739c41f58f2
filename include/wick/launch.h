/* Starts a job as the user's shell would have started it, had Wick not been in between. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "wick/error.h"

/* Call it before anything opens a file, or changes a signal's disposition or the mask. */
void wk_note_given_state(void);

/* The user on whose behalf Wick runs. Returns false unless it is root by way of sudo. */
bool wk_sudo_caller(uid_t *user, gid_t *group);

typedef struct {
    char *const *arguments;          /* ends with NULL; the first is looked up in PATH */
    const struct rlimit *open_files; /* the limit before Wick raised its own; NULL to inherit */
    bool stdout_to_stderr;           /* when Wick's standard output carries a profile */
    bool may_debug;                  /* a child of Wick may attach to it */
    int passed_descriptor;           /* if above 2, one of Wick's own that the job inherits */
    /* If not NULL, it takes the job's environment and returns the one to use. */
    char **(*edit_environment)(char **environment, const void *terms);
    const void *terms;
    /* If not NULL, the child waits for this to return before it loads the program. */
    void (*on_fork)(pid_t pid, void *data);
    void *data;
} wk_launch_options;

/* Returns the job's pid once its program has been loaded, for the caller to wait for. On failure
 * it returns -1, with WK_ERROR_NOT_FOUND for a missing program, WK_ERROR_INVALID for one that
 * cannot be run, and WK_ERROR_FAILED when the fault is not the program's.
 *
 * The job shares Wick's process group and outlives it. Its descriptors, and which signals it
 * ignores and blocks, are as wk_note_given_state found them. Under sudo it runs as the caller. */
pid_t wk_launch(const wk_launch_options *options, GError **error);

/* The same, and the child waits for `before_exec` to return before it loads the program. */
pid_t wk_launch_watched(const wk_launch_options *options, void (*before_exec)(pid_t, void *data),
                        void *data, GError **error);

/* A status from waitpid as a shell gives it: the exit code, or 128 plus the signal. */
int wk_shell_status(int wait_status);

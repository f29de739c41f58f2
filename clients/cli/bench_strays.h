/* Processes that outlive the one that started them, such as a benchmark's workers, or a harness
 * whose launcher was ended. They would slow the next benchmark, and hold Wick's output open. While
 * this lives, the kernel makes them children of Wick's main thread, which alone may use it. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct cli_strays cli_strays;

/* The children that Wick has already are no strays. */
cli_strays *cli_strays_new(void);
void cli_strays_free(cli_strays *strays);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cli_strays, cli_strays_free)

/* Collects those that have ended, and leaves `job` to its owner. */
void cli_strays_reap(const cli_strays *strays, pid_t job);

/* Sends SIGTERM, and SIGKILL to those that last longer than the patience. It spares a daemon, such
 * as a compiler's cache, which has a session of its own. */
void cli_strays_end(const cli_strays *strays, int64_t patience_ns);

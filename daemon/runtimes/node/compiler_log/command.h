/* The command that starts a Node which is ready for --trace-turbo.
 *
 * Its flags only prepare V8: NODE_OPTIONS refuses them, and concurrent compilation cannot be
 * switched off later. agent/trace-compiler.js hides them from the job, passes them to the Nodes
 * that it starts, and begins the tracing. On the command line, --trace-turbo would print to the
 * job's standard output. */
#pragma once

/* The nearest to `glob` that V8 takes: a name, or the start of one and a star. The caller frees it.
 */
char *node_turbo_filter(const char *glob);

/* For arguments that wk_compiler_log_suits. The caller frees it. */
char **node_traced_command(char *const *arguments, const char *glob, const char *folder);

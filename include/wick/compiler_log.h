/* Code views of a job whose compiler tells of its work only in files, and only if it was started
 * with the right flags. The files go to a private folder, which is removed even if Wick is killed.
 * One thread uses a log. */
#pragma once

#include "wick/code.h"
#include "wick/recording.h"

typedef struct wk_compiler_log wk_compiler_log;

/* Whether this command starts a runtime that has such a log, itself or by a script's first line. */
bool wk_compiler_log_suits(char *const *arguments);

/* Whether the frame's code can be had in no other way. */
bool wk_compiler_log_covers(const wk_frame *frame);

/* For functions whose names match `glob`. It listens to the recording, which must outlive it. */
wk_compiler_log *wk_compiler_log_new(char *const *arguments, const char *glob,
                                     wk_recording *recording, GError **error);
void wk_compiler_log_free(wk_compiler_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_compiler_log, wk_compiler_log_free)

/* The command to start in place of the given one. */
char *const *wk_compiler_log_command(const wk_compiler_log *log);

/* Call it a few times a second. It ends, with a notice, a log that has grown too large. */
void wk_compiler_log_tend(wk_compiler_log *log);

/* Ends the log, and stores its views in the recording, with their samples and without the values
 * that the compiler took from the running job. Returns how many. What is missing becomes a notice.
 */
uint32_t wk_compiler_log_store(wk_compiler_log *log, wk_code_file_reader *read, void *data);

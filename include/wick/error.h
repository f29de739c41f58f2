/* Wick's one error convention.
 *
 * A fallible function takes a trailing `GError **error` and returns false or NULL after setting
 * it. A message is one line for a person: what was tried, why it failed, and then the fix.
 * Running out of memory aborts, as everywhere in GLib; input sizes are bounded so that it is rare.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WK_ERROR (wk_error_quark())
GQuark wk_error_quark(void);

typedef enum {
    WK_ERROR_FAILED,      /* nothing a caller would branch on */
    WK_ERROR_INVALID,     /* a bad argument, message or file */
    WK_ERROR_NOT_FOUND,   /* no such process, thread or file, or not any more */
    WK_ERROR_PERMISSION,  /* the kernel refused */
    WK_ERROR_UNSUPPORTED, /* understood, but Wick cannot do it */
    WK_ERROR_NOT_READY,   /* the target is still starting; trying again may work */
    WK_ERROR_NO_RUNTIME,  /* the process runs no program, like a kernel thread */
} wk_error_code;

/* Sets `error` and returns false, for `return wk_fail(...)`. */
G_GNUC_PRINTF(3, 4) bool wk_fail(GError **error, wk_error_code code, const char *format, ...);

/* The same for a failed system call: appends the text of `number`, an errno value, and the usual
 * fix where there is one (a full disk, too many open files). */
G_GNUC_PRINTF(3, 4) bool wk_fail_errno(GError **error, int number, const char *format, ...);

#include "wick/error.h"

#include <errno.h>

GQuark wk_error_quark(void) {
    return g_quark_from_static_string("wick");
}

bool wk_fail(GError **error, wk_error_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(WK_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return false;
}

static wk_error_code code_for_errno(int number) {
    switch (number) {
    case ENOENT:
    case ESRCH:
        return WK_ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return WK_ERROR_PERMISSION;
    default:
        return WK_ERROR_FAILED;
    }
}

static const char *fix_for_errno(int number) {
    switch (number) {
    case ENOSPC:
    case EDQUOT:
        return "; free some space or write to another disk";
    case EMFILE:
        return "; raise the limit with `ulimit -n`";
    default:
        return "";
    }
}

bool wk_fail_errno(GError **error, int number, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *attempt = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return wk_fail(error, code_for_errno(number), "%s: %s%s", attempt, g_strerror(number),
                   fix_for_errno(number));
}

#include "token.h"

#include <errno.h>
#include <fcntl.h>
#include <libwebsockets.h>
#include <sys/stat.h>

#include "gate.h"
#include "wick/cleanup.h"
#include "wick/server.h"

enum {
    MIN_TOKEN_LENGTH = 16,
    MAX_FILE_BYTES = 1024,
};

bool wk_make_token(char token[WK_TOKEN_LENGTH + 1], GError **error) {
    uint8_t bytes[WK_TOKEN_LENGTH / 2];
    int status = uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL);
    if (status < 0)
        return wk_fail_errno(error, -status, "cannot make a random access token");
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(token + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

bool wk_token_matches(const char *given, const char *token) {
    size_t length = strlen(token);
    return given && strlen(given) == length &&
           lws_timingsafe_bcmp(given, token, (uint32_t)length) == 0;
}

/* The file gets its name only once it is whole, so that two Wicks that start together agree. */
static bool create_token_file(const char *path, GError **error) {
    char token[WK_TOKEN_LENGTH + 1];
    if (!wk_make_token(token, error))
        return false;
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    wk_autoclose int file = mkostemp(temporary, O_CLOEXEC);
    bool created = file >= 0 && dprintf(file, "%s\n", token) > 0 && fsync(file) == 0 &&
                   (link(temporary, path) == 0 || errno == EEXIST);
    int failure = errno;
    if (file >= 0)
        unlink(temporary);
    return created || wk_fail_errno(error, failure, "cannot create the token file %s", path);
}

/* Only what needs no escaping in a URL or a header. */
static char *parse_token(char *text, const char *path, GError **error) {
    static const char byte_order_mark[] = "\ufeff";
    if (g_str_has_prefix(text, byte_order_mark))
        text += strlen(byte_order_mark);
    size_t length = strlen(g_strstrip(text));
    if (length >= MIN_TOKEN_LENGTH && length <= WK_MAX_TOKEN_LENGTH &&
        strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_") == length)
        return g_strdup(text);
    wk_fail(error, WK_ERROR_INVALID,
            "%s holds no token; put %d to %d ASCII letters, digits, - or _ in it, or remove it "
            "and Wick will make one",
            path, MIN_TOKEN_LENGTH, WK_MAX_TOKEN_LENGTH);
    return NULL;
}

char *wk_token_from_file(const char *path, GError **error) {
    if (access(path, F_OK) < 0 && errno == ENOENT && !create_token_file(path, error))
        return NULL;
    g_autoptr(FILE) file = fopen(path, "re");
    struct stat status;
    if (!file || fstat(fileno(file), &status) < 0) {
        wk_fail_errno(error, errno, "cannot open the token file %s", path);
        return NULL;
    }
    if (!wk_gate_trusts_user(status.st_uid) || status.st_mode & S_IWOTH) {
        wk_fail(error, WK_ERROR_PERMISSION,
                "another user could have chosen the token in %s; use a file that only you or root "
                "can write",
                path);
        return NULL;
    }
    char text[MAX_FILE_BYTES + 1] = {0};
    if (!fread(text, 1, MAX_FILE_BYTES, file) && ferror(file)) {
        wk_fail_errno(error, errno, "cannot read the token file %s", path);
        return NULL;
    }
    return parse_token(text, path, error);
}

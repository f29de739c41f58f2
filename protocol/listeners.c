#include "listeners.h"

#include <errno.h>
#include <uv.h>

#include "wick/cleanup.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

static bool parse_address(const char *host, uint16_t port, address *parsed) {
    return uv_ip4_addr(host, port, &parsed->v4) == 0 || uv_ip6_addr(host, port, &parsed->v6) == 0;
}

static bool means_every_address(const address *parsed) {
    return parsed->any.sa_family == AF_INET ? parsed->v4.sin_addr.s_addr == htonl(INADDR_ANY)
                                            : IN6_IS_ADDR_UNSPECIFIED(&parsed->v6.sin6_addr);
}

static void explain_failure(const char *host, uint16_t port, GError **error) {
    if (errno == EADDRINUSE || errno == EACCES)
        wk_fail(error, WK_ERROR_FAILED,
                "cannot listen on port %u: %s; choose another with --port, or --port 0 for any "
                "free one",
                port, errno == EADDRINUSE ? "it is in use" : "only root may use it");
    else if (errno == EADDRNOTAVAIL)
        wk_fail(
            error, WK_ERROR_INVALID,
            "cannot listen on %s: it is not an address of this machine; `ip address` lists them",
            host);
    else
        wk_fail_errno(error, errno, "cannot listen on port %u of %s", port, host);
}

static bool turn_on(int listener, int level, int option) {
    return setsockopt(listener, level, option, &(int){1}, sizeof(int)) == 0;
}

static int listen_on(const char *host, uint16_t *port, GError **error) {
    address bound = {0};
    parse_address(host, *port, &bound);
    bool is_v6 = bound.any.sa_family == AF_INET6;
    socklen_t size = is_v6 ? sizeof bound.v6 : sizeof bound.v4;
    wk_autoclose int listener = socket(bound.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener >= 0 && turn_on(listener, SOL_SOCKET, SO_REUSEADDR) &&
        (!is_v6 || turn_on(listener, IPPROTO_IPV6, IPV6_V6ONLY)) &&
        bind(listener, &bound.any, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, &bound.any, &size) == 0) {
        *port = ntohs(is_v6 ? bound.v6.sin6_port : bound.v4.sin_port);
        return g_steal_fd(&listener);
    }
    explain_failure(host, *port, error);
    return -1;
}

size_t wk_listen(const char *host, uint16_t *port, int sockets[WK_MAX_LISTENERS], GError **error) {
    address outside = {0};
    if (host && !parse_address(host, 0, &outside)) {
        wk_fail(error, WK_ERROR_INVALID,
                "bad --host '%s'; give one of this machine's IP addresses, or 0.0.0.0 for all",
                host);
        return 0;
    }
    /* 0.0.0.0 takes in 127.0.0.1, and cannot be bound beside it. */
    const char *first = host && means_every_address(&outside) ? "0.0.0.0" : "127.0.0.1";
    sockets[0] = listen_on(first, port, error);
    if (sockets[0] < 0)
        return 0;
    if (!host || g_str_equal(host, first))
        return 1;
    sockets[1] = listen_on(host, port, error);
    if (sockets[1] >= 0)
        return 2;
    wk_close(&sockets[0]);
    return 0;
}

char *wk_host_in_url(const char *host) {
    address parsed = {0};
    parse_address(host, 0, &parsed);
    if (means_every_address(&parsed))
        return g_strdup(g_get_host_name());
    return parsed.any.sa_family == AF_INET6 ? g_strdup_printf("[%s]", host) : g_strdup(host);
}

#include "gate.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdint.h>
#include <string.h>

#include "wick/cleanup.h"

/* The peer is checked too, as route_localnet lets other machines send to 127.0.0.1. */
bool wk_gate_is_local(int connection) {
    struct sockaddr_in own = {0}, peer = {0};
    socklen_t size = sizeof own;
    return getsockname(connection, (struct sockaddr *)&own, &size) == 0 &&
           own.sin_family == AF_INET && own.sin_addr.s_addr == htonl(INADDR_LOOPBACK) &&
           getpeername(connection, (struct sockaddr *)&peer, &size) == 0 &&
           ntohl(peer.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool wk_gate_host_is_plain(const char *host) {
    return host && !host[strspn(host, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.:[]")];
}

int wk_gate_host_port(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < G_N_ELEMENTS(names); i++) {
        size_t length = strlen(names[i]);
        if (g_ascii_strncasecmp(host, names[i], length) != 0)
            continue;
        guint64 port = 0;
        if (!host[length] ||
            (host[length] == ':' &&
             g_ascii_string_to_unsigned(host + length + 1, 10, 1, UINT16_MAX, &port, NULL)))
            return (int)port;
    }
    return -1;
}

bool wk_gate_admits_origin(const char *origin, const char *host, bool is_local) {
    g_autofree char *own = g_strconcat("http://", host, NULL);
    g_autofree char *proxied = g_strconcat("https://", host, NULL);
    return !origin || g_str_equal(origin, "devtools://devtools") || g_str_equal(origin, own) ||
           (!is_local && g_str_equal(origin, proxied));
}

/* Asks the kernel about the socket at the other end, which is one lookup however many sockets the
 * machine has. Returns 0 or an errno value. */
static int find_peer_user(int connection, uid_t *user) {
    struct sockaddr_in own = {0}, peer = {0};
    socklen_t size = sizeof own;
    if (getsockname(connection, (struct sockaddr *)&own, &size) < 0 ||
        getpeername(connection, (struct sockaddr *)&peer, &size) < 0)
        return errno;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        {.nlmsg_len = sizeof question,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = AF_INET,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = UINT32_MAX,
         .id = {.idiag_sport = peer.sin_port,
                .idiag_dport = own.sin_port,
                .idiag_src = {peer.sin_addr.s_addr},
                .idiag_dst = {own.sin_addr.s_addr},
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg socket;
            struct nlmsgerr failure;
        };
    } answer = {0};
    wk_autoclose int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0 || send(kernel, &question, sizeof question, 0) < 0 ||
        recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) < 0)
        return errno;
    if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return answer.failure.error ? -answer.failure.error : EPROTO;
    /* A closed socket has no inode and passes for root's; a missing one may match a listener. */
    if (!answer.socket.idiag_inode || answer.socket.id.idiag_dport != own.sin_port)
        return ENOTCONN;
    *user = answer.socket.idiag_uid;
    return 0;
}

static bool ran_sudo(uid_t user) {
    const char *text = g_getenv("SUDO_UID");
    guint64 caller;
    return geteuid() == 0 && text &&
           g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &caller, NULL) && caller == user;
}

bool wk_gate_trusts_user(uid_t user) {
    return user == 0 || user == geteuid() || ran_sudo(user);
}

bool wk_gate_trusts_peer(int connection, GError **error) {
    if (!wk_gate_is_local(connection))
        return wk_fail(error, WK_ERROR_PERMISSION,
                       "discovery is only on 127.0.0.1; use a URL that Wick printed");
    uid_t user = (uid_t)-1;
    int failure = find_peer_user(connection, &user);
    if (failure)
        return wk_fail(error, WK_ERROR_PERMISSION,
                       "cannot tell which user is asking: %s; use a URL that Wick printed",
                       g_strerror(failure));
    return wk_gate_trusts_user(user) ||
           wk_fail(error, WK_ERROR_PERMISSION,
                   "discovery is only for the user who started Wick; use a URL that Wick printed");
}

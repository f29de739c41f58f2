/* Whom the kernel takes a thread for, so that Wick can act for a target without lending it rights.
 */
#pragma once

#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#include "wick/error.h"

/* What the kernel looks at to decide on access to a file. */
typedef struct {
    uid_t user;
    gid_t group;
    GArray *groups;        /* gid_t */
    uint64_t capabilities; /* none for a process in another user namespace */
} wk_identity;

void wk_identity_clear(wk_identity *who);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wk_identity, wk_identity_clear)

/* Fills `who`, which starts zeroed, from a live thread. */
bool wk_identity_read(pid_t tid, wk_identity *who, GError **error);

/* Gives the calling thread these rights to files, and stores its own in `previous`, to which the
 * caller must return even if this fails. */
bool wk_identity_become(const wk_identity *who, wk_identity *previous);

/* As connect(2). If Wick may take that user and group, the listener sees them as its peer's. */
int wk_identity_connect(const wk_identity *who, int socket, const struct sockaddr *address,
                        socklen_t size);

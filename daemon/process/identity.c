/* These are raw system calls wherever libc's would change every thread of Wick. */
#include "wick/identity.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "wick/procfs.h"

void wk_identity_clear(wk_identity *who) {
    g_clear_pointer(&who->groups, g_array_unref);
}

/* The numbers on one line of /proc/PID/status, as a GArray of guint32. */
static GArray *status_ids(const char *status, const char *label) {
    GArray *ids = g_array_new(false, false, sizeof(guint32));
    const char *text = strstr(status, label);
    for (text = text ? text + strlen(label) : "";
         g_ascii_isdigit(*(text += strspn(text, " \t")));) {
        char *end;
        guint32 id = (guint32)g_ascii_strtoull(text, &end, 10);
        g_array_append_val(ids, id);
        text = end;
    }
    return ids;
}

bool wk_identity_read(pid_t tid, wk_identity *who, GError **error) {
    enum {
        FILE_SYSTEM_ID = 3 /* after the real, effective and saved ones */
    };
    static const char capabilities_label[] = "\nCapEff:";
    g_autofree char *status = wk_procfs_read(tid, "status", NULL, error);
    if (!status)
        return false;
    g_autoptr(GArray) users = status_ids(status, "\nUid:");
    g_autoptr(GArray) groups = status_ids(status, "\nGid:");
    const char *capabilities = strstr(status, capabilities_label);
    if (users->len <= FILE_SYSTEM_ID || groups->len <= FILE_SYSTEM_ID || !capabilities)
        return wk_fail(error, WK_ERROR_FAILED, "/proc/%d/status does not name its user", tid);
    who->user = g_array_index(users, uid_t, FILE_SYSTEM_ID);
    who->group = g_array_index(groups, gid_t, FILE_SYSTEM_ID);
    who->groups = status_ids(status, "\nGroups:");

    /* Anyone can have every capability in a user namespace of their own. */
    g_autofree char *link = g_strdup_printf("/proc/%d/ns/user", tid);
    g_autofree char *theirs = g_file_read_link(link, NULL);
    g_autofree char *ours = g_file_read_link("/proc/self/ns/user", NULL);
    if (!ours || g_strcmp0(theirs, ours) == 0)
        who->capabilities = g_ascii_strtoull(capabilities + strlen(capabilities_label), NULL, 16);
    return true;
}

/* Returns the capabilities that were in effect. Those that are not permitted stay off. */
static uint64_t set_capabilities(uint64_t wanted) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {0};
    syscall(SYS_capget, &header, halves);
    uint64_t previous = halves[0].effective | (uint64_t)halves[1].effective << 32;
    halves[0].effective = halves[0].permitted & (uint32_t)wanted;
    halves[1].effective = halves[1].permitted & (uint32_t)(wanted >> 32);
    syscall(SYS_capset, &header, halves);
    return previous;
}

/* Without privilege the groups stay as they are, which lends nothing to the same user. */
bool wk_identity_become(const wk_identity *who, wk_identity *previous) {
    previous->capabilities = set_capabilities(UINT64_MAX);
    previous->groups = g_array_new(false, true, sizeof(gid_t));
    g_array_set_size(previous->groups, (guint)getgroups(0, NULL));
    bool has_groups = getgroups((int)previous->groups->len, (gid_t *)previous->groups->data) >= 0 &&
                      syscall(SYS_setgroups, who->groups->len, who->groups->data) == 0;
    previous->group = (gid_t)setfsgid(who->group);
    previous->user = (uid_t)setfsuid(who->user);
    /* These two calls report no failure; repeating one tells what the first achieved. */
    bool complete = has_groups && (gid_t)setfsgid(who->group) == who->group &&
                    (uid_t)setfsuid(who->user) == who->user;
    set_capabilities(who->capabilities);
    return complete || previous->user == who->user;
}

int wk_identity_connect(const wk_identity *who, int socket, const struct sockaddr *address,
                        socklen_t size) {
    uid_t user = geteuid();
    gid_t group = getegid();
    uint64_t capabilities = set_capabilities(UINT64_MAX);
    syscall(SYS_setresgid, -1, who->group, -1);
    syscall(SYS_setresuid, -1, who->user, -1);
    int result = connect(socket, address, size);
    syscall(SYS_setresuid, -1, user, -1);
    syscall(SYS_setresgid, -1, group, -1);
    set_capabilities(capabilities);
    return result;
}

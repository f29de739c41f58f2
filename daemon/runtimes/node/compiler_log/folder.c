#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "wick/cleanup.h"
#include "wick/launch.h"

struct node_folder {
    char *outer; /* Wick's own, so that the job cannot swap the inner one */
    char *inner, *closed;
    int descriptor; /* of the inner one */
    int lifeline;   /* the sweeper waits for this pipe to close */
};

static void leave_session(void *data G_GNUC_UNUSED) {
    setsid();
}

/* For when Wick is killed. Where there is no shell, only that case is lost. */
static int start_sweeper(const char *path) {
    const char *command[] = {"/bin/sh", "-c", "read -r line; exec rm -rf -- \"$0\"", path, NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return -1;
    g_spawn_async_with_fds("/", (char **)command, (char *[]){"PATH=/usr/bin:/bin", NULL},
                           G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, leave_session,
                           NULL, NULL, ends[0], -1, -1, NULL);
    close(ends[0]);
    return ends[1];
}

static bool make_inner(node_folder *folder) {
    if (mkdir(folder->inner, 0700) || chmod(folder->inner, 0700))
        return false;
    folder->descriptor = open(folder->inner, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    uid_t user;
    gid_t group;
    return folder->descriptor >= 0 &&
           (!wk_sudo_caller(&user, &group) ||
            (!fchown(folder->descriptor, user, group) && !chmod(folder->outer, 0711)));
}

node_folder *node_folder_new(GError **error) {
    /* The job may change its directory, and V8 cuts a long path short. */
    const char *base = g_get_tmp_dir();
    enum {
        LONGEST_BASE = 100
    };
    base = g_path_is_absolute(base) && strlen(base) <= LONGEST_BASE ? base : "/tmp";
    g_autofree char *outer = g_build_filename(base, "wick-code-XXXXXX", NULL);
    node_folder *folder = NULL;
    if (g_mkdtemp(outer)) {
        folder = g_new(node_folder, 1);
        *folder = (node_folder){g_strdup(outer), g_build_filename(outer, "v8", NULL),
                                g_build_filename(outer, "closed", NULL), -1, start_sweeper(outer)};
        if (make_inner(folder))
            return folder;
    }
    wk_fail_errno(error, errno, "--code needs a temporary folder in %s, or set TMPDIR", base);
    if (folder)
        node_folder_free(folder);
    return NULL;
}

void node_folder_free(node_folder *folder) {
    node_folder_close(folder);
    g_autoptr(GPtrArray) names = node_folder_list(folder, NULL);
    for (guint i = 0; i < names->len; i++)
        unlinkat(folder->descriptor, names->pdata[i], 0);
    rmdir(folder->closed);
    rmdir(folder->outer);
    if (folder->descriptor >= 0)
        close(folder->descriptor);
    if (folder->lifeline >= 0)
        close(folder->lifeline);
    g_free(folder->outer);
    g_free(folder->inner);
    g_free(folder->closed);
    g_free(folder);
}

const char *node_folder_path(const node_folder *folder) {
    return folder->inner;
}

void node_folder_close(node_folder *folder) {
    (void)rename(folder->inner, folder->closed);
}

GPtrArray *node_folder_list(const node_folder *folder, int64_t *bytes) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    int again = openat(folder->descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = again < 0 ? NULL : fdopendir(again);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        if (fstatat(again, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
            continue;
        g_ptr_array_add(names, g_strdup(entry->d_name));
        if (bytes)
            *bytes += status.st_blocks * S_BLKSIZE;
    }
    if (listing)
        closedir(listing);
    return names;
}

int64_t node_folder_room(const node_folder *folder) {
    struct statvfs disk;
    bool is_known = !fstatvfs(folder->descriptor, &disk) && disk.f_blocks;
    return is_known ? (int64_t)(disk.f_bavail * disk.f_frsize) : G_MAXINT64;
}

int node_folder_open(const node_folder *folder, const char *name) {
    wk_autoclose int file =
        openat(folder->descriptor, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    bool is_plain =
        file >= 0 && !fstat(file, &status) && S_ISREG(status.st_mode) && status.st_nlink == 1;
    return is_plain ? g_steal_fd(&file) : -1;
}

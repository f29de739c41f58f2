/* The kernel does the checking. openat2 keeps a path inside the root whatever links it meets, and
 * the calling thread takes on the target's identity for as long as it resolves and opens it. */
#include "wick/file_access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "wick/cleanup.h"
#include "wick/identity.h"
#include "wick/procfs.h"

struct wk_file_access {
    int root;
    int mounts; /* their namespace, without which they would go when its last process does */

    pid_t pid; /* 0 for a directory */
    uint64_t start_ticks;
    char *working_directory; /* inside the root */
    GMutex lock;             /* guards `owner` */
    wk_identity owner;

    char *directory;      /* as given, made absolute */
    char *real_directory; /* the same with links resolved */
};

static void clear_access(void *data) {
    wk_file_access *access = data;
    wk_close(&access->root);
    wk_close(&access->mounts);
    wk_identity_clear(&access->owner);
    g_mutex_clear(&access->lock);
    g_free(access->working_directory);
    g_free(access->directory);
    g_free(access->real_directory);
}

static wk_file_access *new_access(const char *root) {
    wk_file_access *access = g_atomic_rc_box_new0(wk_file_access);
    g_mutex_init(&access->lock);
    access->mounts = -1;
    access->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return access;
}

wk_file_access *wk_file_access_ref(wk_file_access *access) {
    return g_atomic_rc_box_acquire(access);
}

void wk_file_access_unref(wk_file_access *access) {
    g_atomic_rc_box_release_full(access, clear_access);
}

/* The rest of `path` if it is in `directory`, else all of it; without leading slashes. */
static const char *path_below(const char *directory, const char *path) {
    size_t length = strlen(directory);
    if (g_str_has_prefix(path, directory) && (path[length] == '/' || !path[length]))
        path += length;
    return path + strspn(path, "/");
}

static char *read_process_link(pid_t pid, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *content = g_file_read_link(path, NULL);
    return content ? content : g_strdup("");
}

/* -1 if they are Wick's own. */
static int hold_mounts(pid_t tid) {
    g_autofree char *theirs = read_process_link(tid, "ns/mnt");
    g_autofree char *ours = g_file_read_link("/proc/self/ns/mnt", NULL);
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/mnt", tid);
    return g_strcmp0(theirs, ours) == 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
}

wk_file_access *wk_file_access_for_process(pid_t pid, GError **error) {
    pid_t tid = wk_procfs_live_thread(pid);
    g_autofree char *root_link = g_strdup_printf("/proc/%d/root", tid);
    g_autoptr(wk_file_access) access = new_access(root_link);
    if (access->root < 0) {
        wk_fail_process(error, pid, errno);
        return NULL;
    }
    wk_procfs_stat stat;
    if (!wk_procfs_read_stat(pid, &stat, error) || !wk_identity_read(tid, &access->owner, error))
        return NULL;
    access->pid = pid;
    access->start_ticks = stat.start_ticks;
    access->mounts = hold_mounts(tid);
    g_autofree char *root = read_process_link(tid, "root");
    g_autofree char *working_directory = read_process_link(tid, "cwd");
    access->working_directory = g_strconcat("/", path_below(root, working_directory), NULL);
    return g_steal_pointer(&access);
}

static bool is_same_place(int left, int right) {
    struct statx a, b;
    return statx(left, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &a) == 0 &&
           statx(right, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &b) == 0 &&
           a.stx_mnt_id == b.stx_mnt_id && a.stx_ino == b.stx_ino;
}

bool wk_file_access_resolves_alike(const wk_file_access *left, const wk_file_access *right,
                                   const char *path) {
    return left == right || ((g_path_is_absolute(path) ||
                              g_strcmp0(left->working_directory, right->working_directory) == 0) &&
                             is_same_place(left->root, right->root));
}

void wk_file_access_refresh(wk_file_access *access) {
    g_auto(wk_identity) now = {0};
    wk_procfs_stat stat;
    g_mutex_lock(&access->lock);
    /* The start time is read last, to show that the pid was still this process's. */
    if (access->pid && wk_identity_read(wk_procfs_live_thread(access->pid), &now, NULL) &&
        wk_procfs_read_stat(access->pid, &stat, NULL) && stat.start_ticks == access->start_ticks) {
        wk_identity before = access->owner;
        access->owner = now;
        now = before;
    }
    g_mutex_unlock(&access->lock);
}

static wk_identity current_owner(wk_file_access *access) {
    wk_file_access_refresh(access);
    g_mutex_lock(&access->lock);
    wk_identity owner = access->owner;
    g_array_ref(owner.groups);
    g_mutex_unlock(&access->lock);
    return owner;
}

wk_file_access *wk_file_access_for_directory(const char *directory, GError **error) {
    g_autoptr(wk_file_access) access = new_access(directory);
    if (access->root < 0 || !(access->real_directory = realpath(directory, NULL))) {
        wk_fail_errno(error, errno, "cannot open the source directory %s", directory);
        return NULL;
    }
    access->directory = g_canonicalize_filename(directory, NULL);
    return g_steal_pointer(&access);
}

/* The kernel's own files pass for regular ones, but can block, or show Wick's memory. */
static bool is_stored_file(int file) {
    struct stat status;
    struct statfs system;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && fstatfs(file, &system) == 0 &&
           system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
           system.f_type != DEBUGFS_MAGIC && system.f_type != TRACEFS_MAGIC;
}

static int locate(int root, const char *path, uint64_t confinement) {
    enum {
        ATTEMPTS = 16 /* a rename anywhere on the machine makes the kernel give up on ".." */
    };
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = confinement | RESOLVE_NO_MAGICLINKS};
    int attempt = 0, file;
    do
        file = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    while (file < 0 && errno == EAGAIN && ++attempt < ATTEMPTS);
    return file;
}

static int open_regular(int root, const char *path, uint64_t confinement, const char *name,
                        GError **error) {
    wk_autoclose int located = locate(root, path, confinement);
    if (located < 0) {
        if (errno == EXDEV)
            wk_fail(error, WK_ERROR_PERMISSION, "cannot open %s: it leads out of the source root",
                    name);
        else
            wk_fail_errno(error, errno, "cannot open %s", name);
        return -1;
    }
    if (!is_stored_file(located)) {
        wk_fail(error, WK_ERROR_INVALID, "cannot open %s: it is not a regular file", name);
        return -1;
    }
    /* Going through the descriptor opens the very file that was checked. */
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", located);
    int file = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        wk_fail_errno(error, errno, "cannot open %s", name);
    return file;
}

typedef int file_action(int root, const char *path, const char *name, GError **error);

static int act_as_process(wk_file_access *access, file_action *act, const char *path,
                          GError **error) {
    g_autofree char *absolute =
        g_build_filename(g_path_is_absolute(path) ? "/" : access->working_directory, path, NULL);
    g_auto(wk_identity) owner = current_owner(access);
    g_auto(wk_identity) own = {0};
    g_auto(wk_identity) borrowed = {0};
    int file = -1;
    if (wk_identity_become(&owner, &own))
        file = act(access->root, absolute, path, error);
    else
        wk_fail(error, WK_ERROR_PERMISSION, "cannot open %s as user %u; run Wick with sudo", path,
                owner.user);
    wk_identity_become(&own, &borrowed);
    return file;
}

static int open_in_root(int root, const char *path, const char *name, GError **error) {
    return open_regular(root, path, RESOLVE_IN_ROOT, name, error);
}

static int locate_directory_of(int root, const char *path) {
    g_autofree char *directory = g_path_get_dirname(path);
    return locate(root, directory, RESOLVE_IN_ROOT);
}

static int create_in_root(int root, const char *path, const char *name, GError **error) {
    wk_autoclose int directory = locate_directory_of(root, path);
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int file = directory < 0 ? -1 : openat(directory, strrchr(path, '/') + 1, flags, 0600);
    if (file < 0)
        wk_fail_errno(error, errno, "cannot create %s", name);
    return file;
}

static int remove_in_root(int root, const char *path, const char *name G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED) {
    wk_autoclose int directory = locate_directory_of(root, path);
    return unlinkat(directory, strrchr(path, '/') + 1, 0);
}

int wk_file_access_create(wk_file_access *access, const char *path, GError **error) {
    return act_as_process(access, create_in_root, path, error);
}

void wk_file_access_remove(wk_file_access *access, const char *path) {
    act_as_process(access, remove_in_root, path, NULL);
}

int wk_file_access_open(wk_file_access *access, const char *path, GError **error) {
    if (access->pid)
        return act_as_process(access, open_in_root, path, error);
    const char *below =
        MAX(path_below(access->directory, path), path_below(access->real_directory, path));
    return open_regular(access->root, below, RESOLVE_BENEATH, path, error);
}

GBytes *wk_file_access_read(wk_file_access *access, const char *path, size_t limit,
                            GError **error) {
    wk_autoclose int file = wk_file_access_open(access, path, error);
    if (file < 0)
        return NULL;
    g_autoptr(GString) content = g_string_new(NULL);
    char block[16384];
    for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(file, block, sizeof block))) != 0;) {
        if (length < 0) {
            wk_fail_errno(error, errno, "cannot read %s", path);
            return NULL;
        }
        if (content->len + (size_t)length > limit) {
            wk_fail(error, WK_ERROR_INVALID, "cannot read %s: it is larger than %zu bytes", path,
                    limit);
            return NULL;
        }
        g_string_append_len(content, block, length);
    }
    return g_string_free_to_bytes(g_steal_pointer(&content));
}

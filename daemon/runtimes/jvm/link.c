#include "link.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "listener.h"
#include "wick/cleanup.h"
#include "wick/embed.h"

WK_EMBED(image, "agents/jvm.so");

static size_t image_size(void) {
    return (uintptr_t)image_end - (uintptr_t)image;
}

bool jvm_agent_is_built(GError **error) {
    return image_size() > 0 ||
           wk_fail(error, WK_ERROR_UNSUPPORTED,
                   "JVM support was left out of this Wick; install a JDK and build it again");
}

static bool write_image(int file) {
    return write(file, image, image_size()) == (ssize_t)image_size() && fchmod(file, 0555) == 0;
}

/* Whether a path in /proc is the same file for the JVM as for Wick. */
static bool leads_to(pid_t pid, const char *path, int file) {
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, path);
    struct stat ours, theirs;
    return fstat(file, &ours) == 0 && stat(inside, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

/* A JVM that may look at Wick's descriptors needs no file at all. */
static bool load_from_memory(const jvm_vm *vm, const int *cancelled) {
    wk_autoclose int file = memfd_create(JVM_AGENT_NAME "-code", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), file);
    return file >= 0 && write_image(file) && leads_to(vm->pid, path, file) &&
           jvm_listener_load(vm, path, path, cancelled, NULL);
}

static bool load_from_file(const jvm_vm *vm, const int *cancelled, GError **error) {
    static const char *const DIRECTORIES[] = {"/tmp", "/dev/shm", "/var/tmp", "/run", "/dev"};
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *name = g_strconcat("." JVM_AGENT_NAME "-", random, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(DIRECTORIES); i++) {
        wk_autoclose int directory = jvm_open_directory(vm->pid, DIRECTORIES[i]);
        struct statvfs mount;
        if (fstatvfs(directory, &mount) != 0 || mount.f_flag & ST_NOEXEC)
            continue;
        wk_autoclose int file =
            openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
        if (file < 0)
            continue;
        g_autofree char *path = g_build_filename(DIRECTORIES[i], name, NULL);
        bool is_written = write_image(file);
        bool is_loaded = is_written && jvm_listener_load(vm, path, path, cancelled, error);
        unlinkat(directory, name, 0);
        if (is_written)
            return is_loaded;
    }
    return wk_fail(error, WK_ERROR_UNSUPPORTED,
                   "the JVM of process %d has no directory that it could load an agent from; run "
                   "Wick as its user and in its container, or mount its /tmp without noexec",
                   vm->pid);
}

/* A file that could shrink would let the JVM crash Wick. */
static int open_shared_memory(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(DIR) descriptors = opendir(path);
    for (struct dirent *each; descriptors && (each = readdir(descriptors));) {
        char target[64] = "";
        if (readlinkat(dirfd(descriptors), each->d_name, target, sizeof target - 1) < 0 ||
            !g_str_equal(target, "/memfd:" JVM_AGENT_NAME " (deleted)"))
            continue;
        wk_autoclose int node = openat(dirfd(descriptors), each->d_name, O_PATH | O_CLOEXEC);
        struct stat status;
        if (fstat(node, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink)
            continue;
        g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", node);
        wk_autoclose int file = open(again, O_RDWR | O_CLOEXEC);
        int seals = fcntl(file, F_GET_SEALS);
        if (seals >= 0 && seals & F_SEAL_SHRINK && fstat(file, &status) == 0 &&
            status.st_size == sizeof(jvm_shared))
            return g_steal_fd(&file);
    }
    return -1;
}

bool jvm_link_open(jvm_link *link, const jvm_vm *vm, jvm_service service, bool may_signal,
                   const int *cancelled, GError **error) {
    if (!jvm_listener_await(vm, may_signal, cancelled, error))
        return false;
    /* Stacks and types start at the same time, and must not load a copy each. */
    static GMutex loading[64];
    G_GNUC_UNUSED g_autoptr(GMutexLocker) turn =
        g_mutex_locker_new(&loading[vm->pid % G_N_ELEMENTS(loading)]);
    wk_autoclose int file = open_shared_memory(vm->pid);
    if (file < 0) {
        if (!load_from_memory(vm, cancelled) && !load_from_file(vm, cancelled, error))
            return false;
        file = open_shared_memory(vm->pid);
    }
    if (file < 0)
        return wk_fail(error, WK_ERROR_PERMISSION,
                       "cannot reach the agent in process %d; run Wick as root", vm->pid);
    struct flock lock = {.l_type = F_WRLCK, .l_start = service, .l_len = 1};
    if (fcntl(file, F_OFD_SETLK, &lock) != 0)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "another Wick is using the agent in process %d; stop that one first",
                       vm->pid);
    /* The mapping keeps the file open, and so the lock. */
    void *memory = mmap(NULL, sizeof(jvm_shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return wk_fail_errno(error, errno, "cannot share memory with process %d", vm->pid);
    madvise(memory, sizeof(jvm_shared), MADV_DONTDUMP);
    link->shared = memory;
    return true;
}

/* Every C library recognises a file that it has loaded, so there is only ever one copy. */
bool jvm_link_start(const jvm_link *link, const jvm_vm *vm, const int *cancelled, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", link->shared->library);
    return jvm_listener_load(vm, path, JVM_ORDER_RUN, cancelled, error);
}

void jvm_link_ring(const jvm_link *link) {
    __atomic_fetch_add(&link->shared->doorbell, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &link->shared->doorbell, FUTEX_WAKE, INT32_MAX);
}

void jvm_link_close(jvm_link *link) {
    if (link->shared)
        munmap(g_steal_pointer(&link->shared), sizeof(jvm_shared));
}

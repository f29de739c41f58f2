#include "link.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "listener.h"
#include "starter.h"
#include "wick/cleanup.h"
#include "wick/clock.h"
#include "wick/embed.h"
#include "wick/file_access.h"

#define PATIENCE_NS (20 * WK_SECOND)

WK_EMBED(image, "agents/jvm.so");

G_LOCK_DEFINE_STATIC(sampled);
static GSList *sampled; /* pids */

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

int jvm_agent_open(void) {
    wk_autoclose int file = memfd_create(JVM_AGENT_NAME "-code", MFD_CLOEXEC);
    return file >= 0 && write_image(file) ? g_steal_fd(&file) : -1;
}

static bool load(const jvm_link *link, const jvm_vm *vm, const char *library, const char *order,
                 const int *cancelled, GError **error) {
    return link->way == JVM_BY_STARTER ? jvm_starter_load(vm, library, order, cancelled, error)
                                       : jvm_listener_load(vm, library, order, cancelled, error);
}

/* Whether a path in /proc is the same file for the JVM as for Wick. */
static bool leads_to(pid_t pid, const char *path, int file) {
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, path);
    struct stat ours, theirs;
    return fstat(file, &ours) == 0 && stat(inside, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

/* A JVM that may look at Wick's descriptors needs no file at all. */
static bool load_from_memory(const jvm_link *link, const jvm_vm *vm, const int *cancelled) {
    wk_autoclose int file = jvm_agent_open();
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), file);
    return file >= 0 && leads_to(vm->pid, path, file) &&
           load(link, vm, path, path, cancelled, NULL);
}

static bool load_from_file(const jvm_link *link, const jvm_vm *vm, const int *cancelled,
                           GError **error) {
    static const char *const DIRECTORIES[] = {"/tmp", "/dev/shm", "/var/tmp", "/run", "/dev"};
    g_autoptr(wk_file_access) access = wk_file_access_for_process(vm->pid, error);
    if (!access)
        return false;
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *name = g_strconcat("." JVM_AGENT_NAME "-", random, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(DIRECTORIES); i++) {
        wk_autoclose int directory = jvm_open_directory(vm->pid, DIRECTORIES[i]);
        struct statvfs mount;
        if (fstatvfs(directory, &mount) != 0 || mount.f_flag & ST_NOEXEC)
            continue;
        g_autofree char *path = g_build_filename(DIRECTORIES[i], name, NULL);
        wk_autoclose int file = wk_file_access_create(access, path, NULL);
        if (file < 0)
            continue;
        bool is_written = write_image(file);
        bool is_loaded = is_written && load(link, vm, path, path, cancelled, error);
        wk_file_access_remove(access, path);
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

bool jvm_agent_is_loaded(pid_t pid) {
    wk_autoclose int file = open_shared_memory(pid);
    return file >= 0;
}

void jvm_link_announce(pid_t pid, bool is_sampled) {
    G_LOCK(sampled);
    sampled = is_sampled ? g_slist_prepend(sampled, GINT_TO_POINTER(pid))
                         : g_slist_remove(sampled, GINT_TO_POINTER(pid));
    G_UNLOCK(sampled);
}

static bool is_sampled(pid_t pid) {
    G_LOCK(sampled);
    bool is_listed = g_slist_find(sampled, GINT_TO_POINTER(pid));
    G_UNLOCK(sampled);
    return is_listed;
}

/* Sleeps for a moment, or fails if it is no use to wait any longer. */
static bool go_on_waiting(const jvm_vm *vm, bool has_hope, int64_t start_ns, const int *cancelled,
                          GError **error) {
    if (!jvm_is_there(vm))
        return wk_fail_process(error, vm->pid, ESRCH);
    if (!has_hope || g_atomic_int_get(cancelled) || wk_now_ns() - start_ns > PATIENCE_NS)
        return wk_fail(error, WK_ERROR_NOT_READY,
                       "the agent in process %d has not started; try again when the JVM runs",
                       vm->pid);
    g_usleep(1000);
    return true;
}

static bool have_agent(const jvm_link *link, const jvm_vm *vm, const int *cancelled,
                       GError **error) {
    for (int64_t start_ns = wk_now_ns(); !jvm_agent_is_loaded(vm->pid);) {
        if (link->way == JVM_BY_LISTENER && !jvm_listener_await(vm, cancelled, error))
            return false;
        if (link->way != JVM_BY_SAMPLER)
            return load_from_memory(link, vm, cancelled) ||
                   load_from_file(link, vm, cancelled, error);
        if (!go_on_waiting(vm, is_sampled(vm->pid), start_ns, cancelled, error))
            return false;
    }
    return true;
}

bool jvm_link_open(jvm_link *link, const jvm_vm *vm, const int *cancelled, GError **error) {
    if (!have_agent(link, vm, cancelled, error))
        return false;
    wk_autoclose int file = open_shared_memory(vm->pid);
    if (file < 0)
        return wk_fail(error, WK_ERROR_PERMISSION,
                       "cannot reach the agent in process %d; run Wick as root", vm->pid);
    struct flock lock = {.l_type = F_WRLCK, .l_start = link->service, .l_len = 1};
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

static bool answers_doorbell(const jvm_shared *shared) {
    bool answers = JVM_LOAD(shared->is_starting);
    for (jvm_service each = 0; each < JVM_SERVICES; each++)
        answers |= JVM_LOAD(shared->is_served[each]) != 0;
    return answers;
}

bool jvm_link_start(const jvm_link *link, const jvm_vm *vm, const int *cancelled, GError **error) {
    for (int64_t start_ns = wk_now_ns(); !JVM_LOAD(link->shared->is_served[link->service]);) {
        bool answers = answers_doorbell(link->shared);
        if (!answers && link->way != JVM_BY_SAMPLER) {
            /* Every C library recognises a file that it has loaded, so there is only one copy. */
            g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", link->shared->library);
            return (link->way == JVM_BY_STARTER || jvm_listener_await(vm, cancelled, error)) &&
                   load(link, vm, path, JVM_ORDER_RUN, cancelled, error);
        }
        jvm_link_ring(link);
        if (!go_on_waiting(vm, answers || is_sampled(vm->pid), start_ns, cancelled, error))
            return false;
    }
    return true;
}

void jvm_link_release(const jvm_link *link) {
    __atomic_fetch_or(&link->shared->released, 1U << link->service, __ATOMIC_RELEASE);
    jvm_link_ring(link);
}

void jvm_link_ring(const jvm_link *link) {
    __atomic_fetch_add(&link->shared->doorbell, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &link->shared->doorbell, FUTEX_WAKE, INT32_MAX);
}

bool jvm_link_await(const jvm_link *link, const jvm_vm *vm, const uint32_t *answered,
                    uint32_t asked, int64_t patience_ns, GError **error) {
    jvm_link_ring(link);
    for (int64_t start_ns = wk_now_ns(); JVM_LOAD(*answered) != asked; g_usleep(2000)) {
        if (!jvm_is_there(vm))
            return wk_fail_process(error, vm->pid, ESRCH);
        if (wk_now_ns() - start_ns > patience_ns)
            return wk_fail(error, WK_ERROR_NOT_READY,
                           "the agent in process %d does not answer; try again when the JVM runs",
                           vm->pid);
    }
    return true;
}

void jvm_link_close(jvm_link *link) {
    if (!link->shared)
        return;
    jvm_link_release(link);
    munmap(g_steal_pointer(&link->shared), sizeof(jvm_shared));
}

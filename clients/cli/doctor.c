#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "command.h"
#include "serving.h"
#include "terminal.h"
#include "wick/diagnosis.h"
#include "wick/dump.h"
#include "wick/memory.h"
#include "wick/phrase.h"
#include "wick/procfs.h"

enum {
    ENOUGH_OPEN_FILES = 4096
};

typedef enum {
    CHECK_OK,
    CHECK_WARNING, /* Wick works, with a limit */
    CHECK_FAILED,
} verdict;

typedef struct {
    const char *name;
    bool needs_pid;
    verdict (*run)(pid_t pid, GString *finding); /* `pid` is 0 if none was given */
} check;

static G_GNUC_PRINTF(3, 4) verdict
    found(verdict result, GString *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(finding, format, arguments);
    va_end(arguments);
    return result;
}

static verdict check_kernel(pid_t pid G_GNUC_UNUSED, GString *finding) {
    struct utsname system;
    uname(&system);
    char copy = 0;
    if (!wk_memory_read(getpid(), (uintptr_t)system.sysname, &copy, sizeof copy))
        return found(CHECK_FAILED, finding,
                     "process_vm_readv is refused, by the kernel or a seccomp filter; in a "
                     "container, add --cap-add SYS_PTRACE");
    if (access("/proc/self/schedstat", R_OK) != 0)
        return found(CHECK_FAILED, finding,
                     "there is no /proc/self/schedstat to give CPU time; mount /proc, on a kernel "
                     "with CONFIG_SCHED_INFO");
    return found(CHECK_OK, finding, "%s %s on %s", system.sysname, system.release, system.machine);
}

static bool may_trace_all(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE);
}

#define ONLY_OWN                                                                                   \
    "your own processes can be read; those of other users need root, with CAP_SYS_PTRACE"

static verdict check_permission(pid_t pid G_GNUC_UNUSED, GString *finding) {
    g_autofree char *setting = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &setting, NULL, NULL);
    int scope = setting ? g_ascii_digit_value(*setting) : 0;
    if (scope >= 3)
        return found(CHECK_FAILED, finding,
                     "kernel.yama.ptrace_scope is 3, so no process can be read; lower it in "
                     "/etc/sysctl.d and reboot");
    /* The capability alone does not open another user's files under /proc. */
    if (may_trace_all())
        return found(CHECK_OK, finding,
                     geteuid() == 0 ? "with CAP_SYS_PTRACE, any process can be read" : ONLY_OWN);
    if (scope == 2)
        return found(CHECK_FAILED, finding,
                     "kernel.yama.ptrace_scope is 2, which needs CAP_SYS_PTRACE; use sudo");
    if (scope == 1)
        return found(CHECK_WARNING, finding,
                     "kernel.yama.ptrace_scope is 1, so only jobs that Wick starts can be read; to "
                     "attach, use sudo or `sysctl kernel.yama.ptrace_scope=0`");
    return found(CHECK_OK, finding, ONLY_OWN);
}

/* It asks about Wick itself, or a process that cannot be read would be blamed on perf events. */
static verdict check_perf_events(pid_t pid G_GNUC_UNUSED, GString *finding) {
    g_autoptr(GError) error = NULL;
    if (!wk_probe_switch_records(0, &error))
        return found(CHECK_WARNING, finding, "%s", error->message);
    return found(CHECK_OK, finding, "thread states come from context-switch records");
}

static verdict check_native_code(pid_t pid G_GNUC_UNUSED, GString *finding) {
    g_autoptr(GError) error = NULL;
    bool sees_kernel = false;
    if (!wk_probe_native_sampling(&sees_kernel, &error))
        return found(CHECK_WARNING, finding,
                     "running threads get no stacks: %s; or use --ptrace, which stops them",
                     error->message);
    return found(CHECK_OK, finding, "sampled, and time in the kernel %s",
                 sees_kernel ? "shows under its caller"
                             : "is counted; CAP_PERFMON would show its callers");
}

static verdict check_open_files(pid_t pid G_GNUC_UNUSED, GString *finding) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur < ENOUGH_OPEN_FILES)
        return found(CHECK_WARNING, finding,
                     "only %ju, and each thread takes a few; for hundreds of threads, raise "
                     "`ulimit -Hn`",
                     (uintmax_t)limit.rlim_cur);
    return found(CHECK_OK, finding, "up to %ju", (uintmax_t)limit.rlim_cur);
}

static verdict check_cpu_quota(pid_t pid G_GNUC_UNUSED, GString *finding) {
    double cores = wk_cgroup_cpu_quota();
    if (cores <= 0)
        return found(CHECK_OK, finding, "none");
    if (cores < 1)
        return found(CHECK_WARNING, finding,
                     "%.2f cores, of which sampling takes at most a quarter; raise the quota, or "
                     "set --rate",
                     cores);
    return found(CHECK_OK, finding, "%.2f cores", cores);
}

/* Only starting a server shows whether libwebsockets finds its plugin. */
static verdict check_server(pid_t pid G_GNUC_UNUSED, GString *finding) {
    g_autoptr(GError) error = NULL;
    g_autoptr(wk_recording) recording = wk_recording_new(0, WK_WINDOW_NONE);
    g_autoptr(cli_loop) loop = cli_loop_new(&error);
    cli_options any_port = {.given = CLI_PORT};
    g_autoptr(cli_server) server =
        loop ? cli_server_new(loop, &any_port, recording, NULL, NULL, &error) : NULL;
    if (!server)
        return found(CHECK_FAILED, finding, "%s", error->message);
    return found(CHECK_OK, finding, "libwebsockets has its libuv plugin, and listens on loopback");
}

static verdict check_runtime(pid_t pid, GString *finding) {
    g_autoptr(GError) error = NULL;
    g_autofree char *runtime = wk_probe_runtime(pid, &error);
    if (runtime)
        return found(CHECK_OK, finding, "%s", runtime);
    /* A launcher is no runtime, but its children may be: the check of stacks decides. */
    g_autoptr(GArray) children = wk_procfs_children(pid);
    bool may_be_launcher = error->code == WK_ERROR_UNSUPPORTED && children->len;
    return found(may_be_launcher ? CHECK_WARNING : CHECK_FAILED, finding, "%s", error->message);
}

static verdict check_stacks(pid_t pid, GString *finding) {
    g_autoptr(GError) error = NULL;
    g_autoptr(wk_stack_dump) dump = wk_take_dump(&pid, 1, &(wk_dump_options){0}, &error);
    if (!dump)
        return found(CHECK_FAILED, finding, "%s", error->message);
    int64_t threads = dump->threads->len;
    int64_t readable = threads - wk_batch_gap_count(dump->profile, WK_GAP_DROPPED);
    if (readable <= 0)
        return found(CHECK_FAILED, finding,
                     "no thread's stack could be read; if the process is starting or ending, try "
                     "again");
    return found(CHECK_OK, finding, "read %" PRId64 " of %s", readable,
                 wk_count_phrase(threads, "thread").text);
}

static const check CHECKS[] = {
    {"kernel", false, check_kernel},
    {"ptrace", false, check_permission},
    {"perf events", false, check_perf_events},
    {"native code", false, check_native_code},
    {"open files", false, check_open_files},
    {"CPU quota", false, check_cpu_quota},
    {"server", false, check_server},
    {"runtime", true, check_runtime},
    {"stacks", true, check_stacks},
};

static int doctor(const cli_options *options, GError **error G_GNUC_UNUSED) {
    static const char *const LABELS[] = {
        [CHECK_OK] = "ok", [CHECK_WARNING] = "warn", [CHECK_FAILED] = "FAIL"};
    pid_t pid = options->pids->len ? g_array_index(options->pids, pid_t, 0) : 0;
    int status = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(CHECKS); i++) {
        if (CHECKS[i].needs_pid && !pid)
            continue;
        g_autoptr(GString) finding = g_string_new(NULL);
        verdict result = CHECKS[i].run(pid, finding);
        cli_print("%-4s  %-11s  %s", LABELS[result], CHECKS[i].name, finding->str);
        if (result == CHECK_FAILED)
            status = CLI_EXIT_CHECK_FAILED;
    }
    return status;
}

const cli_command cli_doctor_command = {
    .name = "doctor",
    .usage = "[PID]",
    .summary = "check this machine, or one process, and say what to fix",
    .details =
        "Checks what Wick needs on this machine, and with a PID whether that process can be\n"
        "profiled. Exits with 1 if something that is needed fails.",
    .syntax = {0, CLI_OPERANDS_PIDS, 0, 1},
    .run = doctor,
};

/* Loading into containers, under seccomp filters, without privilege, and with other C libraries. */
#include <errno.h>
#include <glob.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "loader/job.h"
#include "loader/restrict.h"

/* If `holds` is false, counts the running test as skipped. */
static bool needs(bool holds, const char *what) {
    if (!holds) {
        SKIP("it needs %s", what);
    }
    return holds;
}

static bool can_read_filters(void) {
    bool is_admin = prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) == 1;
    return needs(getuid() == 0 && !prctl(PR_GET_SECCOMP) && is_admin, "root, outside a container");
}

static bool loads_twice(job host) {
    bool loads = load_and_leave(host.pid);
    loads = loads && load_and_leave(host.pid);
    return finish(&host) && loads;
}

static bool is_spared(job host, const char *reason) {
    await_sleep(host.pid);
    bool refused = is_refused(host.pid, reason);
    /* Had the refusal harmed it, the sleep would not end well. */
    bool wakes = strcmp(next_line(&host), "timeout") == 0;
    return finish(&host) && refused && wakes;
}

/* False if the test is skipped. */
static bool check_confinement(const char *behaviour, const char *confinement, const char *need) {
    job host = start_confined(behaviour, confinement);
    if (needs(host.pid, need))
        CU_ASSERT(loads_twice(host))
    else
        finish(&host);
    return host.pid != 0;
}

static void loads_into_an_empty_container(void) {
    check_confinement("epoll", "container", "user namespaces");
}

/* In glibc's linker, each of these numbers can lie where the owner of a mutex would. */
static void loads_whatever_the_pid(void) {
    const char *const PIDS[] = {"pid-2", "pid-512", "pid-2048", "pid-2112"};
    for (size_t i = 0; i < G_N_ELEMENTS(PIDS); i++)
        if (!check_confinement("read", PIDS[i], "user namespaces"))
            return;
}

static void check_is_spared_in_linker(job host) {
    await_sleep(host.pid);
    CU_ASSERT(is_refused(host.pid, "the dynamic linker"));
    CU_ASSERT(finish(&host));
}

static void spares_a_thread_that_holds_the_linkers_lock(void) {
    check_is_spared_in_linker(start_host("in-linker"));
}

static void loads_where_memory_cannot_become_code(void) {
    check_confinement("read", "no-executable-gain", "Linux 6.3");
}

static void loads_under_an_ordinary_filter(void) {
    if (can_read_filters())
        CU_ASSERT(loads_twice(start_confined("sleep", "ordinary-filter")));
}

static void refuses_a_deadly_filter(void) {
    if (!can_read_filters())
        return;
    CU_ASSERT(is_spared(start_confined("sleep", "no-clone"), "kill it for calling clone"));
    CU_ASSERT(is_spared(start_confined("sleep", "no-restart"), "calling restart_syscall"));
}

/* For what a process cannot undo. */
static void check_in_child(bool (*holds)(void)) {
    pid_t child = fork();
    if (child == 0)
        _exit(!holds());
    int status = -1;
    waitpid(child, &status, 0);
    CHECK_INT(status, 0);
}

static bool as_an_ordinary_user(void) {
    job host = start_confined("epoll", "nobody");
    return become_nobody() && loads_twice(host);
}

static void loads_as_an_ordinary_user(void) {
    check_in_child(as_an_ordinary_user);
}

/* Docker's filter forbids pidfd_getfd, and no process under a filter can read one. */
static bool from_inside_a_container(void) {
    return filter_call(SYS_pidfd_getfd, FILTER_FAIL | EPERM) &&
           filter_call(SYS_clone3, FILTER_FAIL | ENOSYS) && loads_twice(start_host("sleep")) &&
           is_spared(start_confined("sleep", "no-restart"), "only root can read") &&
           filter_call(SYS_shutdown, FILTER_KILL) &&
           is_spared(start_host("sleep"), "filter would kill it");
}

static void judges_a_filter_that_it_shares(void) {
    check_in_child(from_inside_a_container);
}

/* Builds the host program in another way. */
static char *build_host(const char *name, const char *compiler, const char *sources) {
    char *path = built_file(name);
    g_autofree char *quoted = g_shell_quote(path);
    g_autofree char *command = g_strdup_printf(
        "cd tests/unit/loader && %s -w -D_GNU_SOURCE -O1 %s -o %s", compiler, sources, quoted);
    const char *words[] = {"/bin/sh", "-c", command, NULL};
    int status = -1;
    g_spawn_sync(NULL, (char **)words, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL);
    CU_ASSERT_FATAL(status == 0);
    return path;
}

static void check_behaviours(const char *host) {
    const char *const BEHAVIOURS[] = {"spin", "sleep", "epoll", "semaphore", "mutex", "churn"};
    for (size_t i = 0; i < G_N_ELEMENTS(BEHAVIOURS); i++)
        CU_ASSERT(loads_twice(start_program((const char *[]){host, BEHAVIOURS[i], NULL})));
}

static void loads_with_musl(void) {
    g_autofree char *compiler = g_find_program_in_path("musl-gcc");
    if (!needs(compiler, "musl-gcc, from musl-tools"))
        return;
    g_autofree char *host = build_host("host-musl", "musl-gcc", "host*.c");
    check_behaviours(host);
}

static void loads_with_old_glibc(void) {
    glob_t found = {0};
    glob("~/.cache/wick/sysroot*/x86_64-conda-linux-gnu/sysroot", GLOB_TILDE, NULL, &found);
    needs(found.gl_pathc, "`.ci/conda-forge sysroot_linux-64=2.17`");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *root = g_shell_quote(found.gl_pathv[i]);
        g_autofree char *compiler = g_strdup_printf(
            "R=%s && cc --sysroot=$R -B$R/usr/lib64 -L$R/lib64 -L$R/usr/lib64 -no-pie "
            "-Wl,--disable-new-dtags,-rpath,$R/lib64,-I,$R/lib64/ld-linux-x86-64.so.2",
            root);
        g_autofree char *host = build_host("host-old", compiler, "host*.c -pthread -ldl -lrt");
        check_behaviours(host);
        check_is_spared_in_linker(start_program((const char *[]){host, "in-linker", NULL}));
        g_autofree char *bare = build_host("bare-old", compiler, "bare.c");
        CU_ASSERT(loads_twice(start_program((const char *[]){bare, NULL})));
    }
    globfree(&found);
}

static void loads_into_a_program_started_through_the_linker(void) {
    g_autofree char *host = built_file("host");
    CU_ASSERT(loads_twice(start_program((const char *[]){"ld.so", host, "read", NULL})));
}

static void refuses_a_static_program(void) {
    g_autofree char *bare = build_host("bare-static", "cc -static", "bare.c");
    job host = start_program((const char *[]){bare, NULL});
    CU_ASSERT(is_refused(host.pid, "not a dynamically linked"));
    CU_ASSERT(finish(&host));
}

CHECK_MAIN(TEST(loads_into_an_empty_container), TEST(loads_whatever_the_pid),
           TEST(spares_a_thread_that_holds_the_linkers_lock),
           TEST(loads_where_memory_cannot_become_code), TEST(loads_under_an_ordinary_filter),
           TEST(refuses_a_deadly_filter), TEST(loads_as_an_ordinary_user),
           TEST(judges_a_filter_that_it_shares), TEST(loads_with_musl), TEST(loads_with_old_glibc),
           TEST(loads_into_a_program_started_through_the_linker), TEST(refuses_a_static_program))

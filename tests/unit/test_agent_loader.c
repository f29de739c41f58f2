/* Loads a tiny agent into real processes, which check for themselves that nothing disturbs them. */
#include <fcntl.h>
#include <sys/ptrace.h>

#include "loader/host.h"
#include "loader/job.h"

static void check_that(bool holds, const char *what, const char *behaviour) {
    g_autofree char *message = g_strdup_printf("%s: %s", behaviour, what);
    CU_assertImplementation(holds, __LINE__, message, __FILE__, "", CU_FALSE);
}

static void load_rounds(const char *behaviour, int rounds) {
    job host = start_host(behaviour);
    int round = 0;
    while (round < rounds && load_and_leave(host.pid))
        round++;
    check_that(round == rounds, "every load works", behaviour);
    check_that(finish(&host), "is undisturbed", behaviour);
}

static void runs_on_its_own_thread_with_imports(void) {
    job host = start_host("read");
    g_autofree char *longest = g_strnfill(WK_AGENT_LONGEST_CONFIGURATION, 'c');
    wk_agent_request request = echo_request(longest);
    echo_report report = {0};
    wk_autoclose int channel = connect_with(host.pid, &request, &report);
    CHECK_INT(report.runs, 1);
    CHECK_INT(report.doubled, 42);
    CHECK_INT(report.python_status, -2);
    CHECK_INT(fcntl(channel, F_GETFD), FD_CLOEXEC);

    EVENTUALLY(count_entries(host.pid, "task") == 2);
    g_autoptr(GArray) threads = wk_procfs_threads(host.pid);
    g_autofree char *status = wk_procfs_read(g_array_index(threads, pid_t, 1), "status", 0, 0);
    CU_ASSERT(g_str_has_prefix(status, "Name:\twick-agent\n"));
    /* All but SIGKILL, SIGSTOP and glibc's own two. */
    CU_ASSERT(strstr(status, "SigBlk:\tfffffffe7ffbfeff") != NULL);
    g_autofree char *maps = wk_procfs_read(host.pid, "maps", NULL, NULL);
    CU_ASSERT(strstr(maps, "rwx") == NULL);
    g_autofree char *descriptor = wk_procfs_read(host.pid, "fdinfo/1000", NULL, NULL);
    CU_ASSERT(descriptor && strstr(descriptor, "flags:\t02000002"));
    CU_ASSERT(finish(&host));
}

static void keeps_registers_errno_and_mask(void) {
    load_rounds("spin", 40);
}

static void does_not_interrupt_endless_waits(void) {
    load_rounds("read", 5);
    load_rounds("mutex", 5);
    load_rounds("endless-epoll", 5);
}

static void does_not_cut_a_write_short(void) {
    load_rounds("write", 40);
}

/* If a load restarted the timeout, it would never run out. The host checks that it is not early.
 * Loads are 2 ms apart, since only whole milliseconds can come off epoll's. */
static void keeps_remaining_timeouts(void) {
    const char *const WAITS[] = {"sleep", "poll", "select", "semaphore", "epoll"};
    for (size_t i = 0; i < G_N_ELEMENTS(WAITS); i++) {
        job host = start_host(WAITS[i]);
        for (int round = 0; round < 2000 && !is_readable(host.output, 2); round++)
            CU_ASSERT_FATAL(load_and_leave(host.pid));
        check_that(is_readable(host.output, 0), "the timeout runs out", WAITS[i]);
        check_that(finish(&host), "is undisturbed", WAITS[i]);
    }
}

static void never_deadlocks(void) {
    load_rounds("allocate", 20);
    load_rounds("churn", 30);
    load_rounds("handler", 20);
}

typedef struct {
    job host;
    int answered;
    gint is_over;
} signalling;

static void *send_signals(void *context) {
    signalling *state = context;
    while (state->answered < 1000 && kill(state->host.pid, COUNTED_SIGNAL) == 0 &&
           strcmp(next_line(&state->host), "signal") == 0 &&
           strcmp(next_line(&state->host), "woken") == 0) {
        state->answered++;
        g_usleep(g_random_int_range(0, 500));
    }
    g_atomic_int_set(&state->is_over, true);
    return NULL;
}

static void loses_no_signal(void) {
    signalling state = {.host = start_host("sigsuspend")};
    await_sleep(state.host.pid);
    GThread *sender = g_thread_new("signals", send_signals, &state);
    while (!g_atomic_int_get(&state.is_over))
        CU_ASSERT(load_and_leave(state.host.pid));
    g_thread_join(sender);
    CHECK_INT(state.answered, 1000);
    CU_ASSERT(finish(&state.host));
}

static int count_images(pid_t pid) {
    g_autoptr(GArray) mappings = wk_procfs_mappings(pid, NULL);
    int count = 0;
    for (guint i = 0; i < mappings->len; i++)
        count += g_array_index(mappings, wk_mapping, i).executable &&
                 !*g_array_index(mappings, wk_mapping, i).path;
    return count;
}

static void leaks_nothing_in_500_rounds(void) {
    job host = start_host("read");
    int descriptors = count_entries(host.pid, "fd"), own = count_entries(getpid(), "fd");
    echo_report report = {0};
    for (int round = 0; round < 500; round++)
        close(connect_to(host.pid, &report));
    CHECK_INT(report.runs, 500);
    EVENTUALLY(count_entries(host.pid, "task") == 1);
    CHECK_INT(count_entries(host.pid, "fd"), descriptors);
    CHECK_INT(count_entries(getpid(), "fd"), own);
    CHECK_INT(count_images(host.pid), 1);
    /* The C library keeps a stack or two for reuse. One mapping a round would be hundreds. */
    g_autoptr(GArray) mappings = wk_procfs_mappings(host.pid, NULL);
    CU_ASSERT(mappings->len < 50);
    g_autofree char *sizes = wk_procfs_read(host.pid, "statm", NULL, NULL);
    CU_ASSERT(atoi(strchr(sizes, ' ')) < 700);
    CU_ASSERT(finish(&host));
}

static void tells_builds_apart(void) {
    job host = start_host("read");
    wk_agent_request other = echo_request("");
    other.image_size++; /* takes in the NUL after it */
    echo_report report = {0};
    int channel = connect_to(host.pid, NULL);
    CU_ASSERT(is_refused_with(host.pid, &other, "another wick"));
    CU_ASSERT(echoes(channel));
    close(channel);
    close(connect_with(host.pid, &other, &report));
    CHECK_INT(report.runs, 1);
    close(connect_to(host.pid, &report));
    CHECK_INT(report.runs, 2);
    CHECK_INT(count_images(host.pid), 2);
    CU_ASSERT(finish(&host));
}

static void *race(void *host) {
    g_autoptr(GError) error = NULL;
    wk_agent_request request = echo_request("");
    int channel = wk_agent_load(((job *)host)->pid, &request, &error);
    return GINT_TO_POINTER(channel < 0 && !strstr(error->message, "another wick") ? -2 : channel);
}

static void lets_one_of_several_wicks_in(void) {
    job host = start_host("spin");
    GThread *racers[4];
    int channels[4], winners = 0;
    for (int i = 0; i < 4; i++)
        racers[i] = g_thread_new("racer", race, &host);
    for (int i = 0; i < 4; i++)
        channels[i] = GPOINTER_TO_INT(g_thread_join(racers[i]));
    for (int i = 0; i < 4; i++) {
        CU_ASSERT(channels[i] != -2);
        winners += channels[i] >= 0;
        wk_close(&channels[i]);
    }
    CHECK_INT(winners, 1);
    CHECK_INT(count_images(host.pid), 1);
    CU_ASSERT(finish(&host));
}

/* Loads the agent, and then has the host do what it does on a signal. */
static int connect_and_signal(const job *host) {
    await_sleep(host->pid);
    int channel = connect_to(host->pid, NULL);
    CU_ASSERT(channel >= 0);
    kill(host->pid, COUNTED_SIGNAL);
    CHECK_STRING(next_line(host), "signal");
    CHECK_STRING(next_line(host), "woken");
    return channel;
}

static void check_child(const char *behaviour) {
    job host = start_host(behaviour);
    wk_autoclose int channel = connect_and_signal(&host);
    pid_t child = atoi(next_line(&host));
    CU_ASSERT_FATAL(child > 0);
    echo_report report = {0};
    wk_autoclose int childs = connect_to(child, &report);
    CHECK_INT(report.runs, 1);
    CHECK_INT(count_images(child), 1);
    CU_ASSERT(echoes(channel) && echoes(childs));
    CU_ASSERT(finish(&host));
}

static void forked_child_starts_clean(void) {
    check_child("fork");
    check_child("clone");
}

static void spares_a_job_that_reuses_its_descriptor(void) {
    job host = start_host("replace");
    wk_autoclose int channel = connect_and_signal(&host);
    CHECK_STRING(next_line(&host), "replaced");
    CU_ASSERT(!echoes(channel));
    EVENTUALLY(count_entries(host.pid, "task") == 1);
    CU_ASSERT(finish(&host));
}

static void lets_the_job_change_user(void) {
    job host = start_host("setuid");
    wk_autoclose int channel = connect_and_signal(&host);
    CHECK_STRING(next_line(&host), "set");
    CU_ASSERT(echoes(channel));
    CU_ASSERT(finish(&host));
}

static void lets_the_job_end_with_its_last_thread(void) {
    job host = start_host("end-thread");
    int channel = connect_and_signal(&host);
    CHECK_INT(await_end(&host), 0);
    close(channel);
}

/* The shell goes from one program to the next, so every address keeps changing. */
static void survives_exec_at_any_moment(void) {
    const char *script =
        "[ $1 = 0 ] && exit 0; [ $1 = 300 ] && echo $$; exec sh -c \"$0\" \"$0\" $(($1 - 1))";
    job host = start_program((const char *[]){"sh", "-c", script, script, "300", NULL});
    wk_agent_request request = echo_request("");
    for (wk_procfs_stat stat; wk_procfs_read_stat(host.pid, &stat, NULL) && !stat.exiting;) {
        g_autoptr(GError) error = NULL;
        wk_autoclose int channel = wk_agent_load(host.pid, &request, &error);
        check_that(channel >= 0 || error->code == WK_ERROR_NOT_FOUND, error ? error->message : "",
                   "exec");
    }
    CHECK_INT(await_end(&host), 0);
}

static void refuses_with_the_reason(void) {
    job host = start_host("read");
    wk_agent_request request = echo_request("");
    request.image_size /= 2;
    CU_ASSERT(is_refused_with(host.pid, &request, "malformed"));

    request = echo_request("");
    g_autofree char *image = g_memdup2(request.image, request.image_size);
    *(char *)memmem(image, request.image_size, "sigfillset", 10) = 'b';
    request.image = image;
    CU_ASSERT(is_refused_with(host.pid, &request, "export bigfillset"));

    kill(host.pid, SIGSTOP);
    waitpid(host.pid, NULL, WUNTRACED);
    CU_ASSERT(is_refused(host.pid, "it is stopped"));
    kill(host.pid, SIGCONT);
    CU_ASSERT(load_and_leave(host.pid));

    CHECK_INT(ptrace(PTRACE_SEIZE, host.pid, NULL, NULL), 0);
    CU_ASSERT(is_refused(host.pid, "is tracing it"));
    kill(host.pid, SIGKILL);
    waitid(P_PID, host.pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    CU_ASSERT(is_refused(host.pid, "no process has pid"));
    await_end(&host);
}

static void leaves_a_wait_that_cannot_be_resumed(void) {
    job host = start_host("read-with-timeout");
    await_sleep(host.pid);
    CU_ASSERT(is_refused(host.pid, "unsafe to interrupt"));
    CU_ASSERT(finish(&host));
}

static void check_python(const char *python, const char *activity) {
    g_autofree char *code = g_strconcat("import os, threading, time\n"
                                        "def ready(): print(os.getpid(), flush=True)\n"
                                        "text = 'from the job'\n",
                                        activity, NULL);
    job host = start_program((const char *[]){python, "-c", code, NULL});
    wk_agent_request request = echo_request("print(text, flush=True)");
    for (int round = 0; round < 2; round++) {
        echo_report report = {.python_status = 1};
        wk_autoclose int channel = connect_with(host.pid, &request, &report);
        check_that(channel >= 0 && report.python_status == 0 &&
                       strcmp(next_line(&host), "from the job") == 0,
                   activity, python);
    }
    check_that(finish(&host), activity, python);
}

static void check_activities(const char *python) {
    check_python(python, "ready()\nwhile True: bytearray(5000)");
    check_python(python, "ready(); time.sleep(100)");
    check_python(python, "ready(); threading.Event().wait()");
    check_python(python, "import asyncio; ready(); asyncio.run(asyncio.sleep(100))");
}

static void loads_into_python(void) {
    for_each_python(check_activities);
}

CHECK_MAIN(TEST(runs_on_its_own_thread_with_imports), TEST(keeps_registers_errno_and_mask),
           TEST(does_not_interrupt_endless_waits), TEST(does_not_cut_a_write_short),
           TEST(keeps_remaining_timeouts), TEST(never_deadlocks), TEST(loses_no_signal),
           TEST(leaks_nothing_in_500_rounds), TEST(tells_builds_apart),
           TEST(lets_one_of_several_wicks_in), TEST(forked_child_starts_clean),
           TEST(spares_a_job_that_reuses_its_descriptor), TEST(lets_the_job_change_user),
           TEST(lets_the_job_end_with_its_last_thread), TEST(survives_exec_at_any_moment),
           TEST(refuses_with_the_reason), TEST(leaves_a_wait_that_cannot_be_resumed),
           TEST(loads_into_python))

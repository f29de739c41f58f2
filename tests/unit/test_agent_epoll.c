/* Loads into jobs that are in a timed epoll wait, when the kernel does not say since when. */
#include <errno.h>
#include <sys/syscall.h>

#include "loader/job.h"
#include "loader/restrict.h"

/* The scheduler also forgets the time by itself, but at no moment that a test can choose. */
static void hide_scheduler_clock(void) {
    CU_ASSERT_FATAL(filter_call(SYS_sched_setaffinity, FILTER_FAIL | EINVAL));
}

static job start_waiting(const char *python, const char *wait) {
    g_autofree char *code = g_strconcat("import asyncio, ctypes, os, select, time\n"
                                        "def ready(): print(os.getpid(), flush=True)\n",
                                        wait, NULL);
    job host = start_program((const char *[]){python, "-c", code, NULL});
    await_sleep(host.pid);
    return host;
}

static void check_idle_loop(const char *python) {
    job host = start_waiting(python, "async def main(): ready(); await asyncio.sleep(100)\n"
                                     "asyncio.run(main())");
    CU_ASSERT(load_and_leave(host.pid));
    CU_ASSERT(finish(&host));
}

static void loads_into_an_idle_event_loop(void) {
    hide_scheduler_clock();
    for_each_python(check_idle_loop);
}

/* If a load restarted the timeout, it would never run out. */
static void check_deadline(const char *python) {
    job host = start_waiting(python, "waits, start = select.epoll(), time.monotonic()\n"
                                     "ready(); waits.poll(0.25)\n"
                                     "print(time.monotonic() - start >= 0.25, flush=True)\n"
                                     "time.sleep(100)");
    for (int round = 0; round < 500 && !is_readable(host.output, 10); round++)
        CU_ASSERT_FATAL(load_and_leave(host.pid));
    CU_ASSERT(is_readable(host.output, 0));
    CHECK_STRING(next_line(&host), "True");
    CU_ASSERT(finish(&host));
}

static void keeps_the_deadline(void) {
    hide_scheduler_clock();
    for_each_python(check_deadline);
}

static void leaves_a_caller_that_may_not_retry(void) {
    hide_scheduler_clock();
    job host = start_waiting("/usr/bin/python3",
                             "waits, event = select.epoll(), ctypes.create_string_buffer(16)\n"
                             "wait = ctypes.CDLL(None).epoll_wait\n"
                             "ready(); print(wait(waits.fileno(), event, 1, 100000), flush=True)");
    CU_ASSERT(is_refused(host.pid, "unsafe to interrupt"));
    CU_ASSERT(!is_readable(host.output, 0));
    CU_ASSERT(finish(&host));
}

CHECK_MAIN(TEST(loads_into_an_idle_event_loop), TEST(keeps_the_deadline),
           TEST(leaves_a_caller_that_may_not_retry))

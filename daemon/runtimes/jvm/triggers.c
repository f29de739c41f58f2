#include "triggers.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "wick/cleanup.h"
#include "wick/clock.h"

enum {
    SHORTEST_PERIOD_NS = 100000, /* any less, and a thread would do little but take signals */
    ONE_LOOK_PATIENCE_MS = 500,
    ONE_LOOK_STACK_BYTES = 64000,
    PAGE = 4096,
    RING_BYTES = 128 << 10
};

/* Earlier kernels send the signal at once, even to a thread that is about to block. */
static bool kernel_defers_signals(void) {
    struct utsname system;
    int major = 0, minor = 0;
    return uname(&system) == 0 && sscanf(system.release, "%d.%d", &major, &minor) == 2 &&
           (major > 6 || (major == 6 && minor >= 1));
}

void jvm_triggers_init(jvm_triggers *triggers, int64_t period_ns, bool no_perf_events) {
    period_ns = MAX(period_ns, SHORTEST_PERIOD_NS);
    /* An odd period does not lock on to work that repeats in round numbers. */
    *triggers = (jvm_triggers){period_ns + period_ns / 73,
                               .uses_timers = no_perf_events || !kernel_defers_signals()};
}

static int open_clock(struct perf_event_attr attributes, pid_t tid) {
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

void jvm_triggers_arm(jvm_triggers *triggers, const jvm_link *link, jvm_thread *thread, pid_t tid) {
    const bool *free_slot = memchr(triggers->is_taken, false, JVM_SLOTS);
    if (!free_slot || !tid)
        return;
    thread->slot = (int)(free_slot - triggers->is_taken);
    triggers->is_taken[thread->slot] = true;
    thread->sequence = JVM_LOAD(link->shared->stacks.slots[thread->slot].sequence);
    while (!triggers->uses_timers) {
        thread->event =
            open_clock((struct perf_event_attr){.sample_period = triggers->period_ns,
                                                .exclude_kernel = triggers->leaves_out_kernel,
                                                .sigtrap = 1,
                                                .remove_on_exec = 1,
                                                .sig_data = JVM_SIGNAL_TAG + thread->slot},
                       tid);
        if (thread->event >= 0 || errno == ESRCH)
            return;
        triggers->uses_timers = triggers->leaves_out_kernel;
        triggers->leaves_out_kernel = true;
    }
    JVM_STORE(link->shared->stacks.timer_tids[thread->slot], thread->inner_tid);
    jvm_link_ring(link);
}

void jvm_triggers_disarm(jvm_triggers *triggers, const jvm_link *link, jvm_thread *thread) {
    if (thread->slot < 0)
        return;
    wk_close(&thread->event);
    JVM_STORE(link->shared->stacks.timer_tids[thread->slot], 0);
    triggers->is_taken[thread->slot] = false;
    thread->slot = -1;
}

bool jvm_sample_once(pid_t tid, jvm_moment *moment, GByteArray *stack) {
    typedef struct {
        struct perf_event_header header;
        uint64_t abi, rax, rbp, rsp, rip, r13, size;
        uint8_t stack[ONE_LOOK_STACK_BYTES];
        uint64_t copied;
    } record;
    wk_autoclose int event = open_clock(
        (struct perf_event_attr){.sample_period = SHORTEST_PERIOD_NS,
                                 .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                 .sample_regs_user = 1 << PERF_REG_X86_AX | 1 << PERF_REG_X86_BP |
                                                     1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP |
                                                     1 << PERF_REG_X86_R13,
                                 .sample_stack_user = ONE_LOOK_STACK_BYTES,
                                 .exclude_kernel = 1,
                                 .wakeup_events = 1},
        tid);
    char *ring = mmap(NULL, PAGE + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED)
        return false;
    const record *first = (const record *)(ring + PAGE);
    bool is_taken = poll(&(struct pollfd){event, .events = POLLIN}, 1, ONE_LOOK_PATIENCE_MS) > 0 &&
                    first->header.type == PERF_RECORD_SAMPLE && first->header.size == sizeof *first;
    if (is_taken) {
        *moment = (jvm_moment){.top = {first->rsp, first->rip, first->rbp},
                               .r13 = first->r13,
                               .rax = first->rax,
                               .start = first->rsp,
                               .base = moment->base,
                               .size = MIN(first->copied, ONE_LOOK_STACK_BYTES),
                               .state = JVM_THREAD_IN_JAVA};
        g_byte_array_append(g_byte_array_set_size(stack, 0), first->stack, moment->size);
    }
    munmap(ring, PAGE + RING_BYTES);
    return is_taken;
}

/* The sampling thread. It fills a recording of its own, whose batches it posts to the loop, so
 * that nothing a client does can delay a tick. */
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mailbox.h"
#include "pace.h"
#include "targets.h"
#include "wick/clock.h"

#define FLUSH_PERIOD_NS (250 * WK_MILLISECOND)
#define ATTACH_PATIENCE_NS (5 * WK_SECOND)
#define ATTACH_RETRY_NS (10 * WK_MILLISECOND)
#define NAMES_RETRY_NS (10 * WK_MILLISECOND)

/* Watching descriptors costs a tenth of a tick, and a request can wait this long. */
#define LONGEST_DEAF_SLEEP_NS (2 * WK_MILLISECOND)

typedef struct {
    wk_mailbox *mailbox;
    wk_recording *recording;
    wk_targets *targets;
    wk_pace pace;
    bool ticking;
    bool owes_idle; /* an attach has succeeded since the loop was last told that all had ended */
    int64_t flush_ns;
    const wk_engine_options *options;
    uint32_t seen_bodies;
    GQueue attaching; /* requests whose process is still starting */
    GQueue answering; /* those that are done but for the names in earlier samples */
} sampler;

static void post(sampler *self, wk_message *message) {
    wk_mailbox *mailbox = self->mailbox;
    uv_mutex_lock(&mailbox->lock);
    g_queue_push_tail(&mailbox->replies, message);
    uv_mutex_unlock(&mailbox->lock);
    uv_async_send(&mailbox->has_replies);
}

static void post_news(sampler *self, wk_message news) {
    post(self, g_memdup2(&news, sizeof news));
}

static void post_batch(const wk_batch *batch, void *self) {
    post_news(self, (wk_message){.kind = WK_MESSAGE_BATCH, .batch = wk_batch_ref(batch)});
}

static void post_file_access(pid_t pid, void *data) {
    sampler *self = data;
    uint32_t process = wk_recording_process_count(self->recording) - 1;
    self->flush_ns = 0; /* an agent may be waiting to be loaded into it */
    wk_file_access *access = wk_file_access_for_process(pid, NULL);
    if (access)
        post_news(self, (wk_message){.kind = WK_MESSAGE_FILE_ACCESS,
                                     .process = process,
                                     .file_access = access});
}

static int64_t oldest_unnamed_ns(sampler *self) {
    if (!self->targets)
        return INT64_MAX;
    int64_t named_ns = wk_naming_oldest_ns(wk_targets_naming(self->targets));
    int64_t delivered_ns = wk_deliveries_oldest_ns(wk_targets_deliveries(self->targets));
    return MIN(named_ns, delivered_ns);
}

static void flush(sampler *self) {
    if (self->targets)
        wk_targets_flush(self->targets);
    wk_pace_report(&self->pace);
    wk_recording_flush(self->recording);
    for (wk_message *next; (next = g_queue_peek_head(&self->answering)) &&
                           next->asked_ns < oldest_unnamed_ns(self);) {
        if (next->survey)
            wk_code_survey_fill(next->survey, wk_recording_table(self->recording));
        post(self, g_queue_pop_head(&self->answering));
    }
    self->flush_ns = wk_now_ns() + (self->answering.length ? NAMES_RETRY_NS : FLUSH_PERIOD_NS);
}

/* Posts a message once all that has been sampled so far is in a batch. */
static void post_after_samples(sampler *self, wk_message *message) {
    if (self->targets)
        wk_targets_flush(self->targets);
    message->asked_ns = wk_now_ns();
    if (self->targets)
        wk_deliveries_hurry(wk_targets_deliveries(self->targets));
    g_queue_push_tail(&self->answering, message);
    flush(self);
}

/* At once, since a function may be freed, or its job end, at any time. */
static void post_new_code(sampler *self) {
    wk_code_survey *news = wk_code_survey_news(wk_recording_table(self->recording),
                                               self->options->code_glob, &self->seen_bodies);
    if (news)
        post_news(self, (wk_message){.kind = WK_MESSAGE_NEW_CODE, .survey = news});
}

static void tick_if_due(sampler *self) {
    int64_t now_ns = wk_now_ns();
    bool was_ticking = self->ticking;
    self->ticking = wk_targets_any_sampled(self->targets);
    if (self->ticking && !was_ticking)
        wk_pace_resume(&self->pace, now_ns);
    if (!self->ticking || now_ns < self->pace.deadline_ns)
        return;
    wk_tick tick = {.now_ns = now_ns, .woke_ns = self->pace.deadline_ns, .cpu = sched_getcpu()};
    wk_targets_tick(self->targets, &tick, wk_pace_period_ns(&self->pace));
    post_new_code(self);
    wk_pace_tick(&self->pace, now_ns);
}

static void answer(sampler *self, wk_message *request) {
    flush(self);
    post(self, request);
}

static void settle_attach(sampler *self, wk_message *request) {
    if (wk_targets_check(self->targets, request->pid, &request->error)) {
        self->owes_idle = true;
        tick_if_due(self); /* so that the answer finds threads in the recording */
    } else if (request->error->code == WK_ERROR_NOT_READY && wk_now_ns() < request->give_up_ns) {
        g_clear_error(&request->error);
        g_queue_push_tail(&self->attaching, request);
        return;
    } else {
        wk_targets_remove(self->targets, request->pid, NULL);
    }
    answer(self, request);
}

/* Their last samples are complete afterwards, and no more come. */
static void drop_targets(sampler *self) {
    g_clear_pointer(&self->targets, wk_targets_free);
    self->targets = wk_targets_new(self->recording, self->options, post_file_access, self);
}

static void handle(sampler *self, wk_message *request) {
    switch (request->kind) {
    case WK_MESSAGE_EXPECT:
        wk_targets_expect(self->targets, request->pid);
        uv_sem_post(request->handled);
        break;
    case WK_MESSAGE_ATTACH:
        request->give_up_ns = wk_now_ns() + ATTACH_PATIENCE_NS;
        if (!wk_targets_add(self->targets, request->pid, false, &request->error))
            break;
        settle_attach(self, request);
        return;
    case WK_MESSAGE_FOLLOW:
        self->owes_idle |= wk_targets_add(self->targets, request->pid, true, &request->error);
        break;
    case WK_MESSAGE_DETACH:
        wk_targets_remove(self->targets, request->pid, &request->error);
        post_after_samples(self, request);
        return;
    case WK_MESSAGE_SURVEY:
        if (request->survey->glob)
            drop_targets(self);
        post_after_samples(self, request);
        return;
    case WK_MESSAGE_SYNC:
        post_after_samples(self, request);
        return;
    case WK_MESSAGE_DECLARE_TYPES:
        wk_naming_declare_types(wk_targets_naming(self->targets), request->declaring);
        break;
    case WK_MESSAGE_PAUSE:
        wk_targets_note_pause(self->targets, request->pid, request->pause);
        break;
    case WK_MESSAGE_BEGIN_PHASE:
        wk_targets_forget_samples(self->targets);
        break;
    default:
        break;
    }
    answer(self, request);
}

static void close_down(sampler *self, wk_message *request) {
    g_clear_pointer(&self->targets, wk_targets_free);
    for (wk_message *attach; (attach = g_queue_pop_head(&self->attaching));) {
        wk_fail(&attach->error, WK_ERROR_FAILED, "stopped before process %d had started",
                attach->pid);
        post(self, attach);
    }
    answer(self, request);
}

/* Does all that is due, and returns when to come back. */
static int64_t work(sampler *self) {
    tick_if_due(self);
    int64_t now_ns = wk_now_ns();
    int64_t due_ns = wk_targets_tend(self->targets, now_ns);
    for (guint waiting = self->attaching.length; waiting > 0; waiting--)
        settle_attach(self, g_queue_pop_head(&self->attaching));
    if (self->attaching.length)
        due_ns = MIN(due_ns, now_ns + ATTACH_RETRY_NS);

    if (!wk_targets_any_followed(self->targets)) {
        self->ticking = false;
        flush(self);
        if (oldest_unnamed_ns(self) != INT64_MAX)
            return now_ns + NAMES_RETRY_NS;
        if (self->owes_idle)
            post_news(self, (wk_message){.kind = WK_MESSAGE_IDLE});
        self->owes_idle = false;
        return INT64_MAX;
    }
    if (now_ns >= self->flush_ns)
        flush(self);
    if (!wk_targets_any_sampled(self->targets))
        return MIN(due_ns, self->flush_ns);
    if (!self->ticking)
        return now_ns;
    /* Other work rides on ticks that come soon enough, which saves waking for it. */
    int64_t other_ns = MIN(due_ns, self->flush_ns);
    return self->pace.deadline_ns < other_ns + 2 * WK_MILLISECOND ? self->pace.deadline_ns
                                                                  : other_ns;
}

static wk_message *next_request(wk_mailbox *mailbox) {
    if (!g_atomic_int_get(&mailbox->unread))
        return NULL;
    g_atomic_int_add(&mailbox->unread, -1);
    uv_mutex_lock(&mailbox->lock);
    wk_message *request = g_queue_pop_head(&mailbox->requests);
    uv_mutex_unlock(&mailbox->lock);
    return request;
}

/* The smallest ring holds three. Those for mixed stacks must be read at once. */
static bool samples_can_wait(const sampler *self, int64_t wait_ns) {
    return !self->options->native && wait_ns <= 2 * wk_interrupt_period_ns(self->options);
}

/* Takes in native samples that cannot wait for the next tick. It returns NULL after that too. */
static wk_message *wait_for_request(sampler *self, int64_t until_ns) {
    wk_message *request = next_request(self->mailbox);
    int64_t timeout_ns = until_ns - wk_now_ns();
    if (request || timeout_ns <= 0)
        return request;
    struct timespec timeout = {timeout_ns / WK_SECOND, timeout_ns % WK_SECOND};
    int samples = wk_targets_descriptor(self->targets);
    if (timeout_ns <= LONGEST_DEAF_SLEEP_NS &&
        (samples < 0 || samples_can_wait(self, timeout_ns))) {
        nanosleep(&timeout, NULL);
        return next_request(self->mailbox);
    }
    struct pollfd sources[] = {{.fd = self->mailbox->has_requests, .events = POLLIN},
                               {.fd = samples, .events = POLLIN}};
    if (ppoll(sources, G_N_ELEMENTS(sources), until_ns == INT64_MAX ? NULL : &timeout, NULL) == 0)
        return NULL;
    if (sources[0].revents)
        eventfd_read(sources[0].fd, &(eventfd_t){0});
    wk_targets_drain(self->targets, wk_now_ns(), wk_pace_period_ns(&self->pace));
    return next_request(self->mailbox);
}

/* Asks to be woken on time. A short slice does that on a busy machine without taking a larger
 * share of it; kernels before 6.12 ignore it. */
static void ask_for_punctuality(void) {
    prctl(PR_SET_NAME, "wick-sampler");
    prctl(PR_SET_TIMERSLACK, 1);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {.size = sizeof attributes,
                    .policy = SCHED_OTHER,
                    .nice = getpriority(PRIO_PROCESS, 0),
                    .runtime_ns = 100 * WK_MICROSECOND};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void wk_sampler_run(wk_mailbox *mailbox, const wk_engine_options *options) {
    ask_for_punctuality();
    g_autoptr(wk_recording) recording = wk_recording_new(wk_origin_unix_us(), WK_WINDOW_NONE);
    wk_stack_table_keep_sites(wk_recording_table(recording));
    sampler self = {.mailbox = mailbox, .recording = recording, .options = options};
    self.targets = wk_targets_new(recording, options, post_file_access, &self);
    wk_pace_init(&self.pace, recording, options->rate_hz);
    wk_recording_listen(recording, post_batch, &self);
    while (self.targets) {
        wk_message *request = wait_for_request(&self, work(&self));
        if (request && request->kind == WK_MESSAGE_CLOSE)
            close_down(&self, request);
        else if (request)
            handle(&self, request);
    }
    wk_pace_clear(&self.pace);
}

#include "debugger.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "../sampler.h"
#include "expression.h"
#include "wick/clock.h"
#include "wick/json_members.h"
#include "wick/signals.h"
#include "wording.h"

#define PATIENCE_NS (10 * WK_SECOND)

enum {
    POLL_NS = 50000000,
    CONDITION_LIMIT_MS = 5000
};

static const int NEVER_CANCELLED = 0;

typedef struct {
    jvm_vm vm;
    jvm_link link;
    const wk_debug_terms *terms;
    GThread *reader;
    int is_leaving;
} connection;

static bool wants_file(const char *path) {
    return g_regex_match_simple("\\.(java|kt|scala|groovy|clj)$", path, G_REGEX_RAW, 0);
}

static void await_change(uint32_t *word, uint32_t value) {
    syscall(SYS_futex, word, FUTEX_WAIT, value, &(struct timespec){.tv_nsec = POLL_NS});
}

static void *read_messages(void *data) {
    connection *self = data;
    jvm_shared_debug *debug = &self->link.shared->debug;
    wk_leave_signals_to_loop();
    g_autoptr(jvm_sources) sources = jvm_sources_new(self->vm.pid);
    while (!g_atomic_int_get(&self->is_leaving)) {
        bool is_there = jvm_is_there(&self->vm);
        uint32_t size = JVM_LOAD(debug->message_size);
        if (!size && !is_there) {
            self->terms->deliver(json_pack("{ss}", "event", "closed"), self->terms->data);
            break;
        }
        if (!size) {
            await_change(&debug->message_size, 0);
            continue;
        }
        size = MIN(size, JVM_MESSAGE_BYTES);
        g_autofree char *text = g_memdup2(debug->message, size);
        JVM_STORE(debug->message_size, 0);
        syscall(SYS_futex, &debug->message_size, FUTEX_WAKE, INT32_MAX);
        json_t *message = json_loadb(text, size, 0, NULL);
        jvm_word_message(message, &self->vm, sources);
        if (message)
            self->terms->deliver(message, self->terms->data);
    }
    return NULL;
}

static bool ask(connection *self, bool is_wanted, GError **error) {
    jvm_shared_debug *debug = &self->link.shared->debug;
    debug->stops_at_start = self->terms->at_start;
    JVM_STORE(debug->is_wanted, is_wanted);
    uint32_t asked = __atomic_add_fetch(&debug->asked, 1, __ATOMIC_RELEASE);
    return jvm_link_await(&self->link, &self->vm, &debug->answered, asked, PATIENCE_NS, error);
}

static bool explain(pid_t pid, jvm_debug_failure failure, GError **error) {
    if (failure == JVM_NOT_PREPARED)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "cannot debug process %d: a JVM allows breakpoints only if it was prepared "
                       "for them at its start; start it with `wick run -- java ...`, with no "
                       "script in between",
                       pid);
    if (failure == JVM_HAS_DEBUGGER)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "cannot debug process %d: its JVM has another debugger; start it without "
                       "-agentlib:jdwp",
                       pid);
    return !failure || wk_fail(error, WK_ERROR_FAILED,
                               "cannot debug process %d: its JVM is out of memory or threads", pid);
}

static bool begin(connection *self, GError **error) {
    pid_t pid = self->vm.pid;
    if (!jvm_agent_is_built(error))
        return false;
    if (!jvm_agent_is_loaded(pid))
        return explain(pid, JVM_NOT_PREPARED, error);
    if (!jvm_link_open(&self->link, &self->vm, &NEVER_CANCELLED, error))
        return false;
    g_assert(self->link.shared);
    if (self->terms->at_start && !JVM_LOAD(self->link.shared->is_starting))
        return explain(pid, JVM_NOT_PREPARED, error);
    return jvm_link_start(&self->link, &self->vm, &NEVER_CANCELLED, error) &&
           ask(self, true, error) && explain(pid, self->link.shared->debug.failure, error);
}

static void *connect_debugger(void *session, const wk_debug_terms *terms, GError **error) {
    connection *self = g_new(connection, 1);
    *self = (connection){((const jvm_session *)session)->vm,
                         {JVM_SERVICE_DEBUG, .way = JVM_BY_SAMPLER},
                         .terms = terms};
    if (!begin(self, error)) {
        jvm_link_close(&self->link);
        g_free(self);
        return NULL;
    }
    jvm_link_release(&self->link);
    self->reader = g_thread_new("wick-jvm-debug", read_messages, self);
    return self;
}

static void disconnect(void *link) {
    connection *self = link;
    g_atomic_int_set(&self->is_leaving, true);
    syscall(SYS_futex, &self->link.shared->debug.message_size, FUTEX_WAKE, INT32_MAX);
    g_thread_join(self->reader);
    ask(self, false, NULL);
    jvm_link_close(&self->link);
    g_free(self);
}

static const char *text_of(const json_t *request, const char *key) {
    return json_string_value(json_object_get(request, key));
}

static uint32_t index_among(const char *word, const char *const *words) {
    for (uint32_t i = 0; words[i]; i++)
        if (!g_strcmp0(word, words[i]))
            return i;
    return 0;
}

static bool compile_log(jvm_request *made, const json_t *parts, GError **error) {
    jvm_builder builder = {made, .program = &made->log};
    for (size_t i = 0; i < json_array_size(parts); i++) {
        jvm_emit(&builder, JVM_PUSH_STRING, i ? " " : "", 0);
        if (i)
            jvm_emit(&builder, JVM_BINARY, "+", 0);
        if (!jvm_compile(&builder, json_string_value(json_array_get(parts, i)) ?: "", error))
            return false;
        jvm_emit(&builder, JVM_BINARY, "+", 0);
    }
    if (parts && !made->log.count)
        jvm_emit(&builder, JVM_PUSH_STRING, "", 0);
    return !builder.is_full || wk_fail(error, WK_ERROR_INVALID, "the log message is too long");
}

static bool translate(const json_t *request, jvm_request *made, GError **error) {
    static const char *const VERBS[] = {"break",   "unbreak",  "exceptions", "pause",
                                        "resume",  "restart",  "pop",        "threads",
                                        "members", "evaluate", "set",        NULL};
    static const char *const STEPS[] = {"", "into", "over", "out", NULL};
    static const char *const MODES[] = {"none", "uncaught", "caught", "all", NULL};
    made->verb = index_among(text_of(request, "do"), VERBS);
    made->handle = wk_member_integer(request, "handle") ?: wk_member_integer(request, "frame");
    made->source = wk_member_integer(request, "source");
    made->breakpoint = wk_member_integer(request, "breakpoint");
    made->line = wk_member_integer(request, "line");
    made->start = wk_member_integer(request, "start");
    made->count = wk_member_integer(request, "count");
    made->timeout_ms = wk_member_integer(request, "timeout_ms") ?: CONDITION_LIMIT_MS;
    made->choice =
        index_among(text_of(request, "step"), STEPS) | index_among(text_of(request, "mode"), MODES);
    jvm_builder builder = {made, .program = &made->expression};
    made->name = jvm_add_text(&builder, text_of(request, "file") ?: text_of(request, "name") ?: "");
    if (builder.is_full)
        return wk_fail(error, WK_ERROR_INVALID, "the name is too long");
    const char *condition = text_of(request, "condition");
    if (condition && !jvm_compile(&builder, condition, NULL))
        made->expression.count = 0; /* it counts as true */
    if (made->verb == JVM_DO_EVALUATE || (made->verb == JVM_DO_SET && !made->source))
        return jvm_compile(&builder, text_of(request, "expression") ?: "", error);
    return compile_log(made, json_object_get(request, "log"), error);
}

static bool hand_over(connection *self, const jvm_request *request, GError **error) {
    jvm_shared_debug *debug = &self->link.shared->debug;
    for (int64_t start_ns = wk_now_ns(); JVM_LOAD(debug->has_request);
         await_change(&debug->has_request, 1)) {
        if (!jvm_is_there(&self->vm))
            return wk_fail_process(error, self->vm.pid, ESRCH);
        if (wk_now_ns() - start_ns > PATIENCE_NS)
            return wk_fail(error, WK_ERROR_NOT_READY, "process %d does not answer; %s",
                           self->vm.pid, jvm_debugger.silence);
    }
    debug->request = *request;
    JVM_STORE(debug->has_request, 1);
    jvm_link_ring(&self->link);
    return true;
}

static void send_request(void *link, const json_t *request) {
    connection *self = link;
    g_autofree jvm_request *made = g_new0(jvm_request, 1);
    g_autoptr(GError) error = NULL;
    made->id = wk_member_integer(request, "id");
    if (!translate(request, made, &error) || !hand_over(self, made, &error))
        self->terms->deliver(
            json_pack("{sIss}", "id", (json_int_t)made->id, "error", error->message),
            self->terms->data);
}

const wk_debugger_operations jvm_debugger = {
    .wants_file = wants_file,
    .connect = connect_debugger,
    .send = send_request,
    .disconnect = disconnect,
    .silence = "the JVM has not reached a safepoint, or the code waits for a thread that is paused",
};

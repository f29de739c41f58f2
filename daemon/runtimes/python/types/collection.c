#include "collection.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "../channel.h"
#include "journal_reader.h"
#include "wick/cleanup.h"
#include "wick/procfs.h"

enum {
    ANSWER_SECONDS = 5
};

typedef struct {
    pid_t pid;
    py_channel *channel; /* NULL once disconnected */
    py_journal *journal;
    py_journal_reader *reader;
} collection;

bool py_types_can_start(const py_interpreter *python) {
    /* Without a GIL, setting hooks waits for every thread that is attached to the interpreter. */
    uint64_t thread = py_read_word(python, python->main + python->layout.interpreter_threads);
    if (python->layout.free_threaded &&
        (int32_t)py_read_word(python, thread + python->layout.thread_attachment))
        return false;
    return (int32_t)py_read_word(python, python->runtime + python->layout.runtime_initialized) &&
           !(int32_t)py_read_word(python, python->gil + python->layout.gil_locked);
}

static bool fail_ended(const collection *self, GError **error) {
    return wk_fail(error, WK_ERROR_NOT_FOUND,
                   "cannot collect types from process %d: it is ending, or has cut the agent off",
                   self->pid);
}

static bool explain(const collection *self, const py_reply *reply, GError **error) {
    g_autofree char *raw = g_strndup(reply->detail, sizeof reply->detail);
    g_autofree char *detail = g_strescape(raw, NULL);
    switch (reply->status) {
    case PY_REPLY_NO_JOURNAL:
        return wk_fail(error, WK_ERROR_FAILED,
                       "cannot collect types from process %d: it cannot share memory: %s; see its "
                       "ulimits",
                       self->pid, g_strerror(reply->number));
    case PY_REPLY_EXITING:
        return fail_ended(self, error);
    case PY_REPLY_TOOLS_TAKEN:
        return wk_fail(error, WK_ERROR_FAILED,
                       "cannot collect types from process %d: %s hold both free tool ids of "
                       "sys.monitoring; stop one of them",
                       self->pid, detail);
    case PY_REPLY_OTHER_PROFILER:
        return wk_fail(error, WK_ERROR_FAILED,
                       "cannot collect types from process %d: another profiler (%s) has the "
                       "profile function, and before Python 3.12 there is only one; stop it first",
                       self->pid, *detail ? detail : "written in C");
    default:
        return wk_fail(error, WK_ERROR_FAILED,
                       "cannot collect types from process %d: Python refused the hooks (%s); an "
                       "audit hook of the job's may forbid them",
                       self->pid, *detail ? detail : "no reason given");
    }
}

static bool ask(const collection *self, py_request request, const void *payload, py_reply *reply,
                GError **error) {
    uint32_t serial = py_channel_send(self->channel, request, payload);
    py_answer answer = py_channel_await(self->channel, serial, ANSWER_SECONDS, reply);
    if (answer == PY_SILENT)
        return wk_fail(error, WK_ERROR_FAILED,
                       "cannot collect types from process %d: the GIL has not been released for %d "
                       "seconds; `wick dump %d` shows what holds it",
                       self->pid, ANSWER_SECONDS, self->pid);
    if (answer == PY_GONE)
        return fail_ended(self, error);
    return reply->status == PY_REPLY_DONE || explain(self, reply, error);
}

/* The job could name any descriptor, and merely opening a device may do something. */
static bool map_journal(collection *self, int descriptor, GError **error) {
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fd/%d", wk_procfs_live_thread(self->pid), descriptor);
    wk_autoclose int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return wk_fail_process(error, self->pid, errno);
    g_autofree char *own_path = g_strdup_printf("/proc/self/fd/%d", handle);
    struct stat file;
    wk_autoclose int memory = fstat(handle, &file) == 0 && S_ISREG(file.st_mode)
                                  ? open(own_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                                  : -1;
    int seals = memory < 0 ? -1 : fcntl(memory, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &file) != 0 ||
        file.st_size != sizeof *self->journal)
        return fail_ended(self, error);
    void *pages = mmap(NULL, sizeof *self->journal, PROT_READ, MAP_SHARED, memory, 0);
    if (pages == MAP_FAILED)
        return wk_fail_errno(error, errno, "cannot map the types of process %d", self->pid);
    self->journal = pages;
    return true;
}

void *py_types_connect(const py_interpreter *python, GError **error) {
    py_channel *channel = py_channel_open(python, error);
    if (!channel)
        return NULL;
    collection *self = g_new(collection, 1);
    *self = (collection){.pid = python->pid, .channel = channel};
    py_reply greeting;
    if (!ask(self, (py_request){.kind = PY_REQUEST_JOURNAL}, NULL, &greeting, error) ||
        !map_journal(self, greeting.number, error)) {
        py_types_free(self);
        return NULL;
    }
    self->reader = py_journal_reader_new(self->journal, self->pid, python->layout.minor);
    return self;
}

bool py_types_configure(void *data, const wk_types_options *options, bool *script_has_begun,
                        GError **error) {
    const collection *self = data;
    g_autoptr(GByteArray) message = g_byte_array_new();
    for (char *const *package = options->include; package && *package; package++)
        if (**package)
            g_byte_array_append(message, (const guint8 *)*package, (guint)strlen(*package) + 1);
    if (message->len > PY_LONGEST_PACKAGES)
        return wk_fail(error, WK_ERROR_INVALID,
                       "the included packages' names pass %d bytes; name their parents instead",
                       PY_LONGEST_PACKAGES);
    py_request request = {.kind = PY_REQUEST_TYPES,
                          .flags = (options->every_call ? PY_TYPES_EVERY_CALL : 0) |
                                   (options->internal ? PY_TYPES_INTERNAL : 0),
                          .payload_size = message->len};
    py_reply reply;
    if (!ask(self, request, message->data, &reply, error))
        return false;
    *script_has_begun = reply.number;
    return true;
}

void py_types_read(void *data, wk_recording *recording, bool sampled) {
    py_journal_read(((collection *)data)->reader, recording, sampled);
}

void py_types_disconnect(void *data) {
    collection *self = data;
    py_journal_expect_closing(self->reader);
    py_channel_close(g_steal_pointer(&self->channel), PY_REQUEST_END_TYPES);
}

void py_types_free(void *data) {
    collection *self = data;
    if (self->channel)
        py_channel_close(self->channel, PY_REQUEST_END_TYPES);
    g_clear_pointer(&self->reader, py_journal_reader_free);
    if (self->journal)
        munmap(self->journal, sizeof *self->journal);
    g_free(self);
}

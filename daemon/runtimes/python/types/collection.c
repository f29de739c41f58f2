#include "collection.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "journal_reader.h"
#include "wick/agent_loader.h"
#include "wick/cleanup.h"
#include "wick/embed.h"
#include "wick/procfs.h"

WK_EMBED(agent_image, "agents/python.so");

enum {
    ANSWER_SECONDS = 5,
    FAREWELL_SECONDS = 1
};

typedef struct {
    pid_t pid;
    int channel;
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

static void set_patience(const collection *self, int seconds) {
    struct timeval limit = {.tv_sec = seconds};
    setsockopt(self->channel, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(self->channel, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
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

static bool receive_reply(const collection *self, py_reply *reply, GError **error) {
    ssize_t size = TEMP_FAILURE_RETRY(recv(self->channel, reply, sizeof *reply, MSG_WAITALL));
    if (size < 0 && errno == EAGAIN)
        return wk_fail(error, WK_ERROR_FAILED,
                       "cannot collect types from process %d: the GIL has not been released for %d "
                       "seconds; `wick dump %d` shows what holds it",
                       self->pid, ANSWER_SECONDS, self->pid);
    if (size != sizeof *reply)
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
    wk_agent_request request = {.image = agent_image,
                                .image_size = (size_t)(agent_image_end - agent_image),
                                .configuration = &python->layout,
                                .configuration_size = offsetof(py_layout, opcode_kinds),
                                .preferred_library = python->runtime};
    int channel = wk_agent_load(python->pid, &request, error);
    if (channel < 0)
        return NULL;
    collection *self = g_new(collection, 1);
    *self = (collection){.pid = python->pid, .channel = channel};
    set_patience(self, ANSWER_SECONDS);
    py_reply greeting;
    if (!receive_reply(self, &greeting, error) || !map_journal(self, greeting.number, error)) {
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
    if (message->len > PY_LONGEST_PAYLOAD)
        return wk_fail(error, WK_ERROR_INVALID,
                       "the included packages' names pass %d bytes; name their parents instead",
                       PY_LONGEST_PAYLOAD);
    py_request request = {.kind = PY_REQUEST_TYPES,
                          .flags = (options->every_call ? PY_TYPES_EVERY_CALL : 0) |
                                   (options->internal ? PY_TYPES_INTERNAL : 0),
                          .payload_size = message->len};
    g_byte_array_prepend(message, (const guint8 *)&request, sizeof request);
    if (TEMP_FAILURE_RETRY(send(self->channel, message->data, message->len, MSG_NOSIGNAL)) !=
        message->len)
        return fail_ended(self, error);
    py_reply reply;
    if (!receive_reply(self, &reply, error))
        return false;
    *script_has_begun = reply.number;
    return true;
}

void py_types_read(void *data, wk_recording *recording, bool sampled) {
    py_journal_read(((collection *)data)->reader, recording, sampled);
}

/* The agent hangs up once its hooks are gone. If the GIL is stuck, it removes them later. */
void py_types_disconnect(void *data) {
    collection *self = data;
    py_reply late;
    py_journal_expect_closing(self->reader);
    set_patience(self, FAREWELL_SECONDS);
    shutdown(self->channel, SHUT_WR);
    TEMP_FAILURE_RETRY(recv(self->channel, &late, sizeof late, MSG_WAITALL));
    wk_close(&self->channel);
}

void py_types_free(void *data) {
    collection *self = data;
    wk_close(&self->channel);
    g_clear_pointer(&self->reader, py_journal_reader_free);
    if (self->journal)
        munmap(self->journal, sizeof *self->journal);
    g_free(self);
}

#include "sink.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "loop.h"

enum {
    STALL_MS = 1000
};

/* Signals are blocked, so a reader that has stalled could otherwise hold Wick for ever. */
static bool wait_for_room(int descriptor) {
    while (poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, STALL_MS) == 0) {
        if (cli_interruption_is_pending()) {
            errno = EINTR;
            return false;
        }
    }
    return true;
}

static bool write_all(const cli_destination *to, const char *bytes, size_t size) {
    bool may_stall = !to->path;
    while (size) {
        if (may_stall && !wait_for_room(to->descriptor))
            return false;
        ssize_t count = write(to->descriptor, bytes, may_stall ? MIN(size, PIPE_BUF) : size);
        if (count >= 0) {
            bytes += count;
            size -= (size_t)count;
        } else if (errno != EAGAIN && errno != EINTR) {
            return false;
        }
    }
    return true;
}

static bool copy_written(const cli_sink *sink, const cli_destination *to) {
    for (off_t at = 0; at < sink->written;)
        if (sendfile(to->descriptor, sink->destination->descriptor, &at,
                     (size_t)(sink->written - at)) <= 0)
            return false;
    return true;
}

/* After a failure: goes on in the next rescue file that takes what was written, or gives up. */
static void move_on(cli_sink *sink) {
    while (sink->may_move) {
        g_autoptr(cli_destination) next = cli_destination_for_rescue(&sink->rescue_attempt);
        if (!next)
            break;
        if (!copy_written(sink, next))
            continue;
        if (sink->destination)
            cli_destination_end(sink->destination);
        g_clear_pointer(&sink->rescue, cli_destination_free);
        sink->destination = sink->rescue = g_steal_pointer(&next);
        return;
    }
    sink->lost = true;
}

static GError **first_failure(cli_sink *sink) {
    return sink->failure ? NULL : &sink->failure;
}

static ssize_t write_bytes(void *data, const char *bytes, size_t size) {
    cli_sink *sink = data;
    while (!sink->lost && !write_all(sink->destination, bytes, size)) {
        cli_destination_fail(sink->destination, errno, first_failure(sink));
        move_on(sink);
    }
    sink->written += (int64_t)size;
    return (ssize_t)size;
}

static cli_sink *open_sink(cli_destination *destination, bool may_move) {
    cli_sink *sink = g_new(cli_sink, 1);
    *sink = (cli_sink){.destination = destination, .may_move = may_move};
    sink->out = fopencookie(sink, "w", (cookie_io_functions_t){.write = write_bytes});
    return sink;
}

cli_sink *cli_sink_new(cli_destination *destination, bool may_move) {
    cli_sink *sink = open_sink(destination, may_move);
    if (!cli_destination_begin(destination, &sink->failure))
        move_on(sink);
    return sink;
}

cli_sink *cli_sink_for_rescue(void) {
    cli_sink *sink = open_sink(NULL, true);
    move_on(sink);
    return sink;
}

void cli_sink_commit(cli_sink *sink) {
    (void)fflush(sink->out);
    while (!sink->lost && !cli_destination_commit(sink->destination, first_failure(sink)))
        move_on(sink);
}

void cli_sink_free(cli_sink *sink) {
    (void)fclose(sink->out);
    if (sink->destination)
        cli_destination_end(sink->destination);
    g_clear_pointer(&sink->rescue, cli_destination_free);
    g_clear_error(&sink->failure);
    g_free(sink);
}

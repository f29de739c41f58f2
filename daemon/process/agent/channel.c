/* The socket sits in the job's descriptor table, where the job may close or replace it. So it has a
 * number far above those that `open` hands out, and is identified before every use. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "runtime.h"

enum {
    HIGH_DESCRIPTOR = 1000,
    CHECK_PERIOD_MS = 200,
    MILLISECOND = 1000000
};

static struct {
    int descriptor;
    dev_t device;
    ino_t inode;
} channel = {.descriptor = -1};
static wk_agent_control *control;

static bool is_ours(void) {
    struct stat file = {0};
    return channel.descriptor >= 0 && SYSCALL(fstat, channel.descriptor, &file) == 0 &&
           file.st_dev == channel.device && file.st_ino == channel.inode;
}

static long high_number(void) {
    struct rlimit limit = {0};
    SYSCALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    return limit.rlim_cur >= 1024 ? HIGH_DESCRIPTOR : (long)limit.rlim_cur * 7 / 8;
}

void wk_channel_prepare(void) {
    /* Growing the table of a threaded process takes many milliseconds. This grows it and fails. */
    SYSCALL(dup3, -1, high_number(), O_CLOEXEC);
}

static long connect_to(uint64_t rendezvous) {
    long near = SYSCALL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct sockaddr_un address = wk_agent_address(rendezvous);
    long result = near < 0 ? 0 : SYSCALL(connect, near, &address, sizeof address);
    if (result < 0)
        SYSCALL(close, near);
    return result < 0 ? result : near;
}

/* The loader sees each system call of this thread, and so finds the far end on offer. If it has
 * died instead, closing that end hangs up. */
static long offer_pair(void) {
    int ends[2] = {-1, -1};
    long result = SYSCALL(socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    if (result < 0)
        return result;
    __atomic_store_n(&control->offered, ends[1] + 1, __ATOMIC_SEQ_CST);
    SYSCALL(close, ends[1]);
    __atomic_store_n(&control->offered, 0, __ATOMIC_SEQ_CST);
    return ends[0];
}

long wk_channel_open(wk_agent_control *shared, uint64_t rendezvous) {
    control = shared;
    long near = rendezvous ? connect_to(rendezvous) : offer_pair();
    if (near < 0)
        return near;
    struct stat file = {0};
    SYSCALL(fstat, near, &file);
    long high = SYSCALL(fcntl, near, F_DUPFD_CLOEXEC, high_number());
    if (high >= 0)
        SYSCALL(close, near);
    channel.device = file.st_dev;
    channel.inode = file.st_ino;
    channel.descriptor = high >= 0 ? high : near;
    return 0;
}

void wk_channel_hang_up(void) {
    if (is_ours())
        SYSCALL(shutdown, channel.descriptor, SHUT_RDWR);
}

/* The number is kept, for a fork that has copied the descriptors and has yet to copy memory. */
void wk_channel_close(void) {
    if (is_ours())
        SYSCALL(close, channel.descriptor);
}

/* From now on another Wick waits for the agent to leave, instead of giving up. */
static wk_agent_event closed(void) {
    __atomic_store_n(&control->state, WK_AGENT_PASSING, __ATOMIC_SEQ_CST);
    return WK_AGENT_CLOSED;
}

static wk_agent_event wait_for(short events, int timeout_ms) {
    int64_t deadline = wk_agent_now_ns() + (int64_t)timeout_ms * MILLISECOND;
    for (;;) {
        int64_t left = timeout_ms < 0 ? INT64_MAX : deadline - wk_agent_now_ns();
        bool is_final = left <= CHECK_PERIOD_MS * MILLISECOND;
        struct timespec pause = {.tv_nsec = is_final ? left : CHECK_PERIOD_MS * MILLISECOND};
        if (left < 0)
            pause.tv_nsec = 0;
        if (!is_ours())
            return closed();
        struct pollfd watched = {.fd = channel.descriptor, .events = events};
        long ready = SYSCALL(ppoll, &watched, 1, &pause, NULL, 8);
        if ((ready < 0 && ready != -EINTR) || !is_ours() || wk_is_last_thread())
            return closed();
        if (ready > 0 && (watched.revents & (POLLHUP | POLLERR))) {
            char byte; /* what Wick sent before it left can still be read */
            bool unread = events == POLLIN && SYSCALL(recvfrom, channel.descriptor, &byte, 1,
                                                      MSG_PEEK | MSG_DONTWAIT) > 0;
            return unread ? WK_AGENT_READABLE : closed();
        }
        if (ready > 0)
            return WK_AGENT_READABLE;
        if (ready == 0 && is_final)
            return WK_AGENT_TIMEOUT;
    }
}

wk_agent_event wk_agent_wait(int timeout_ms) {
    return wait_for(POLLIN, timeout_ms);
}

static bool transfer(long number, short events, uintptr_t bytes, size_t size) {
    while (size) {
        long count = is_ours() ? wk_agent_syscall(number, channel.descriptor, (long)bytes,
                                                  (long)size, MSG_DONTWAIT | MSG_NOSIGNAL, 0, 0)
                               : 0;
        if (count > 0) {
            bytes += count;
            size -= count;
        } else if (count != -EAGAIN || wait_for(events, -1) == WK_AGENT_CLOSED) {
            closed();
            return false;
        }
    }
    return true;
}

bool wk_agent_send(const void *bytes, size_t size) {
    return transfer(SYS_sendto, POLLOUT, (uintptr_t)bytes, size);
}

bool wk_agent_receive(void *bytes, size_t size) {
    return transfer(SYS_recvfrom, POLLIN, (uintptr_t)bytes, size);
}

#include "wait_reason.h"

#include <fcntl.h>
#include <sys/syscall.h>

enum {
    MOST_WORDS = 8
};

static wk_state state_in_call(int64_t number, uint64_t first, uint64_t second) {
    switch (wk_generic_system_call(number)) {
    case SYS_futex:
    case SYS_futex_waitv:
    case SYS_flock:
    case SYS_semop:
    case SYS_semtimedop:
        return WK_STATE_LOCK;
    case SYS_fcntl:
        return second == F_SETLKW || second == F_OFD_SETLKW ? WK_STATE_LOCK : WK_STATE_OTHER;

    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return WK_STATE_SLEEP;

    /* With no descriptors these only sleep, which is how CPython does it before 3.11. */
    case SYS_pselect6:
        return (uint32_t)first ? WK_STATE_IO : WK_STATE_SLEEP;
    case SYS_ppoll:
        return (uint32_t)second ? WK_STATE_IO : WK_STATE_SLEEP;

    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_copy_file_range:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
    case SYS_ioctl:
    case SYS_openat:
    case SYS_openat2:
    case SYS_close:
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_getdents64:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_msync:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
        return WK_STATE_IO;
    default:
        return WK_STATE_OTHER;
    }
}

/* The text is "running", or "-1 SP PC" outside a system call, or "NUMBER ARGUMENTS... SP PC". */
wk_wait_reason wk_parse_wait_reason(const char *text) {
    if (text[0] == 'r')
        return (wk_wait_reason){.state = WK_STATE_RUNNING};
    char *rest = NULL;
    int64_t number = g_ascii_strtoll(text, &rest, 10);
    uint64_t words[MOST_WORDS] = {0};
    size_t count = number >= 0 ? MOST_WORDS : 2;
    for (size_t i = 0; i < count; i++)
        words[i] = g_ascii_strtoull(rest, &rest, 16);
    return (wk_wait_reason){
        .state = state_in_call(number, words[0], words[1]),
        .futex_address = number == SYS_futex ? words[0] : 0,
        .in_system_call = number >= 0,
        .restarted = number == SYS_restart_syscall,
        .sp = words[count - 2],
        .pc = words[count - 1],
    };
}

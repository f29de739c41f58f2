/* Ways for a process to give up rights. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FILTER_KILL 0x80000000U
#define FILTER_FAIL 0x00050000U
#define FILTER_TRACE 0x7ff00000U
#define FILTER_ALLOW 0x7fff0000U

/* Adds a one-rule seccomp filter. It avoids the kernel's headers, which musl-gcc lacks. */
static inline bool filter_call(uint32_t number, uint32_t action) {
    enum {
        LOAD = 0x20,
        IF_EQUAL = 0x15,
        RETURN = 0x06,
        FILTER_MODE = 2
    };
    struct step {
        uint16_t code;
        uint8_t if_true, if_false;
        uint32_t value;
    } steps[] = {{LOAD, 0, 0, 0},
                 {IF_EQUAL, 0, 1, number},
                 {RETURN, 0, 0, action},
                 {RETURN, 0, 0, FILTER_ALLOW}};
    struct {
        uint16_t count;
        struct step *steps;
    } program = {4, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, FILTER_MODE, &program) == 0;
}

/* Does nothing unless this is root. */
static inline bool become_nobody(void) {
    return getuid() != 0 ||
           (setgid(65534) == 0 && setuid(65534) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0);
}

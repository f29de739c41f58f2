/* What the loader and the runtime inside a target both know. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define WK_AGENT_THREAD_NAME "wick-agent"

typedef enum {
    WK_AGENT_IDLE,
    WK_AGENT_PASSING, /* its thread is preparing or leaving, and will end unasked */
    WK_AGENT_SERVING
} wk_agent_state;

/* One build of Wick reads this in another's image, so fields are only ever added. */
typedef struct {
    int32_t entered; /* the pid while a borrowed thread is inside; a forked copy so reads as free */
    int32_t owner;   /* the pid that `state` is true of, as the process knows itself */
    int32_t state;
    int32_t offered; /* 1 + a descriptor for the loader to take before it is closed; else 0 */
} wk_agent_control;

/* The loader's first message. The configuration follows, and the runtime answers with ~key. */
typedef struct {
    uint64_t key;
    uint64_t configuration_size;
} wk_agent_greeting;

/* The image's entry point, which runs on a borrowed thread. Only one who may trace the process can
 * know `key`. A `rendezvous` other than 0 names a socket to connect to, instead of offering one.
 * Returns 0, -EBUSY to be called again later, or another negated errno value. */
long wk_agent_enter(wk_agent_control *shared, int32_t pid, uint64_t key, uint64_t rendezvous);

static inline struct sockaddr_un wk_agent_address(uint64_t rendezvous) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "\0wick-"};
    for (int digit = 0; digit < 16; digit++)
        address.sun_path[6 + digit] = "0123456789abcdef"[(rendezvous >> (4 * digit)) & 15];
    return address;
}

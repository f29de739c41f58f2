/* What can be learned of a Node process from outside, without touching it. */
#pragma once

#include <sys/socket.h>

#include "wick/error.h"
#include "wick/symbols.h"

enum {
    NODE_OLDEST_VERSION = 20
};

typedef struct {
    pid_t pid;
    char version[48];
    uint64_t inspector_code; /* the function that the inspector's thread runs; 0 if there is none */
    wk_image image, libuv;   /* often the same */
    uint64_t heap_start;
} node_process;

/* Returns false without an error if it is not Node. */
bool node_locate(pid_t pid, const GArray *mappings, node_process *node, GError **error);

/* Whether the process has any handler for SIGUSR1, without which it would die of it. */
bool node_catches_signal(pid_t pid);

/* What a thread is doing. `call` is -1 if it is in no system call, or may not be. */
typedef struct {
    long call;
    uint64_t first_argument, stack_pointer;
} node_activity;

bool node_read_activity(pid_t pid, pid_t tid, node_activity *activity);
bool node_waits_for_events(const node_activity *activity);

/* Where the open inspector listens, in the process's network. No other socket is ever taken for it:
 * its inode must be one that the inspector's own thread waits on. */
bool node_find_inspector(const node_process *node, struct sockaddr_storage *address);

/* The address of the port that SIGUSR1 would open on 127.0.0.1, or 0 if that is not found. */
uint64_t node_find_port_setting(const node_process *node, uint16_t *port);

/* The script on a command line, for the caller to free, or NULL. */
char *node_script_name(char *const *arguments);

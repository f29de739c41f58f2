/* The JVM's attach listener, a Unix socket in its /tmp. These block, for seconds at worst, and give
 * up early once `*cancelled` is set. */
#pragma once

#include "vm.h"

/* Whether the JVM's options allow an agent. The error says what to change. */
bool jvm_listener_is_allowed(const jvm_vm *vm, GError **error);

/* Opens a directory in the process's root, or returns -1. */
int jvm_open_directory(pid_t pid, const char *path);

/* Whether the JVM has got as far as running the job. It does not block. */
bool jvm_has_started(const jvm_vm *vm);

/* Waits until the JVM listens. It is asked to, once it is fit to be signalled. */
bool jvm_listener_await(const jvm_vm *vm, const int *cancelled, GError **error);

/* Reads until the other end closes, adds a NUL, and returns the size before that. */
size_t jvm_receive_reply(int connection, const int *cancelled, char *reply, size_t size);

/* Has the JVM open a library by its own name for it, and call Agent_OnAttach with `order`. */
bool jvm_listener_load(const jvm_vm *vm, const char *library, const char *order,
                       const int *cancelled, GError **error);

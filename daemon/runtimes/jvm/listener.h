/* The JVM's attach listener, a Unix socket in its /tmp. These block, for seconds at worst, and give
 * up early once `*cancelled` is set. */
#pragma once

#include "vm.h"

/* Whether the JVM's options allow an agent. The error says what to change. */
bool jvm_listener_is_allowed(const jvm_vm *vm, GError **error);

/* Opens a directory in the process's root, or returns -1. */
int jvm_open_directory(pid_t pid, const char *path);

/* Waits until the JVM listens. With `may_signal` it is asked to, once it is fit to be signalled. */
bool jvm_listener_await(const jvm_vm *vm, bool may_signal, const int *cancelled, GError **error);

/* Has the JVM open a library by its own name for it, and call Agent_OnAttach with `order`. */
bool jvm_listener_load(const jvm_vm *vm, const char *library, const char *order,
                       const int *cancelled, GError **error);

/* Loads a library into a JVM that Wick's job has started, with no signal and no attach socket. */
#pragma once

#include "vm.h"

/* Like jvm_listener_load, and it blocks as that does. */
bool jvm_starter_load(const jvm_vm *vm, const char *library, const char *order,
                      const int *cancelled, GError **error);

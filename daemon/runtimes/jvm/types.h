/* The operations of wk_types_operations for a JVM. */
#pragma once

#include "vm.h"
#include "wick/recording.h"

/* It never signals: the sampler has opened the way, if it may be opened. */
void *jvm_types_connect(const jvm_vm *vm, GError **error);
bool jvm_types_configure(void *data, const wk_types_options *options, bool *script_has_begun,
                         GError **error);
void jvm_types_read(void *data, wk_recording *recording, bool sampled);
void jvm_types_disconnect(void *data);
void jvm_types_free(void *data);

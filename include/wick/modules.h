/* The programs and libraries that processes have loaded.
 *
 *     wk_address_space (one process) -> wk_module (one file) <- wk_module_cache (all processes)
 *
 * A module is opened when an address in it is first looked up. Its file may be in another mount
 * namespace, deleted or replaced; failing every way to it, the process's memory stands in.
 */
#pragma once

#include "wick/file_access.h"
#include "wick/procfs.h"

/* Reference-counted. Any thread may use one. */
typedef struct wk_module wk_module;

wk_module *wk_module_ref(wk_module *module);
void wk_module_unref(wk_module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_module, wk_module_unref)

/* As the first process to load it named it, or "[vdso]". */
const char *wk_module_path(const wk_module *module);

/* From 1, and never used again, so it can key a cache that holds no reference. */
uint32_t wk_module_id(const wk_module *module);

/* Copies code or constants from an address as the file states it. */
bool wk_module_read(wk_module *module, uint64_t address, void *buffer, size_t size);

/* The extent of the function at `address`, by the unwind table. It never waits for symbols. */
bool wk_module_function_range(wk_module *module, uint64_t address, uint64_t *start, uint64_t *end);

/* Shares modules between processes, and keeps a bounded number that none uses any more.
 * Reference-counted. Any thread may use one. */
typedef struct wk_module_cache wk_module_cache;

/* A new reference to the program's one cache, which lasts as long as somebody holds one. */
wk_module_cache *wk_module_cache_shared(void);
void wk_module_cache_unref(wk_module_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_module_cache, wk_module_cache_unref)

/* The code of one process between two execs. One thread owns it. It goes on working after the
 * process has ended, for the mappings that it knew by then. */
typedef struct wk_address_space wk_address_space;

/* Reads the process's mappings, and holds the shared cache. */
wk_address_space *wk_address_space_new(pid_t pid, GError **error);

/* For a process that may be gone already: it has the root and the rights of `origin`, unless its
 * own can be read. It starts with the mappings of `origin` after a fork, and none after an exec. */
wk_address_space *wk_address_space_after_fork(const wk_address_space *origin, pid_t pid);
wk_address_space *wk_address_space_after_exec(const wk_address_space *origin, pid_t pid);

void wk_address_space_free(wk_address_space *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_address_space, wk_address_space_free)

/* Takes note of an executable mapping that the kernel reported, in place of whatever was there.
 * `path` is copied; one that does not start with a single "/" and is not "[vdso]" means no file.
 * Without such reports, an address that is used again is noticed within a quarter of a second. */
void wk_address_space_add(wk_address_space *space, const wk_mapping *mapping);

typedef struct {
    wk_module *module; /* NULL for code with no file, such as a JIT compiler's */
    uint64_t address;  /* as the module's file states it; without one, as the process sees it */
} wk_code_address;

/* False if no code is there. An unknown address makes it read the mappings again, at a bounded
 * rate. The module is lent until the next call with this space, unwinding included. */
bool wk_address_space_find(wk_address_space *space, uint64_t address, wk_code_address *code);

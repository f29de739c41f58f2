/* The process that is to take an agent: its memory, its libraries and the stub's place in them. */
#pragma once

#include "wick/error.h"
#include "wick/symbols.h"

typedef struct {
    wk_image image;
    uint64_t start, end;
    uint64_t gap_start, data_start;      /* the kernel may put other things between these */
    uint64_t padding_start, padding_end; /* executable, but past the end of its code */
} wk_library;

typedef struct {
    pid_t pid;
    int32_t own_pid; /* in its own namespace */
    int memory;      /* /proc/PID/mem, which can also write to code */
    int handle;      /* a pidfd, or -1 if Wick may not take descriptors through one */
    uint64_t identity_address, identity[2];
    GArray *libraries; /* wk_library, in the order in which symbols are looked up */
    wk_library libc, linker, allocator, vdso;
    wk_library threads; /* libpthread before glibc 2.34, if it is loaded; otherwise libc */
    bool is_glibc;
    uint64_t stub; /* its address, once written */
} wk_host;

bool wk_host_open(wk_host *host, pid_t pid, GError **error);
void wk_host_close(wk_host *host);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wk_host, wk_host_close)

/* Finds the libraries. NOT_READY until the dynamic linker has loaded the program. */
bool wk_host_survey(wk_host *host, GError **error);

/* False once the process has gone or called exec, which makes every address here wrong. */
bool wk_host_is_unchanged(const wk_host *host);

/* The address of an export, or 0. */
uint64_t wk_host_symbol(const wk_host *host, const char *name, uint64_t preferred_library);

bool wk_host_write(const wk_host *host, uint64_t address, const void *bytes, size_t size,
                   GError **error);

/* Finds this build's stub in the padding of a library, or writes it there. */
bool wk_host_place_stub(wk_host *host, GError **error);

/* A copy of one of its descriptors, or -1. */
int wk_host_take_descriptor(const wk_host *host, int descriptor);

/* Sets "cannot load the agent into process N: " and the reason. Returns false. */
G_GNUC_PRINTF(4, 5)
bool wk_host_refuse(const wk_host *host, GError **error, wk_error_code code, const char *format,
                    ...);

static inline bool wk_library_has(const wk_library *library, uint64_t address) {
    return address >= library->start && address < library->end &&
           (address < library->gap_start || address >= library->data_start);
}

/* Finds symbols in the programs and libraries that another process has loaded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* An ELF image, as the loader left it in memory. Nothing here opens its file, which may have been
 * deleted, replaced, or be in another mount namespace. */
typedef struct {
    pid_t pid;
    uint64_t bias; /* what the loader added to its addresses */
    uint64_t symbols, strings, gnu_hash, sysv_hash;
    uint64_t zeroed_start, zeroed_end; /* .bss */
} wk_image;

/* `start` is where the first page of the file is mapped. False if no ELF image is there. */
bool wk_image_open(wk_image *image, pid_t pid, uint64_t start);

/* The address of a symbol that the image exports, or 0. */
uint64_t wk_image_export(const wk_image *image, const char *name);

/* For a main program that exports nothing: fills `addresses` from its file's own symbol table, with
 * 0 for what is missing. Such tables can be huge, so it looks only if the file has `section`. */
void wk_image_find_private(const wk_image *program, const char *section, const char *const *names,
                           uint64_t *addresses, size_t count);

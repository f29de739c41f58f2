/* Names native addresses. Debug information can take seconds to load, so threads of its own do the
 * work, and asking never waits. Any thread may call any of these. */
#pragma once

#include "wick/modules.h"
#include "wick/stack_table.h"

typedef struct {
    const char *name; /* "" if it has none; "..." for C's variable arguments, whose type is "" */
    const char *type; /* as the language writes it, such as "const char *" */
} wk_declared_parameter;

typedef struct {
    const char *returns; /* "void" in C and C++, "()" in Rust and "" in Go, if nothing */
    uint32_t parameter_count;
    const wk_declared_parameter *parameters;
} wk_declared_signature;

typedef struct {
    wk_frame function; /* for wk_intern_frame; without source, its file is the module's path */
    uint32_t line;     /* being executed in function.file; 0 when unknown */
    uint32_t column;   /* likewise */
    const wk_declared_signature *signature; /* NULL unless asked for and found */
} wk_symbol_frame;

/* Never changes, and lives as long as its module. */
typedef struct {
    bool named;     /* false for a name such as "libz.so.1+0x3f20", the start of the function */
    uint32_t count; /* at least 1 */
    wk_symbol_frame frames[]; /* the real function, then those inlined into it, outermost first */
} wk_symbol;

typedef enum {
    WK_SYMBOL_NAMES,
    WK_SYMBOL_SIGNATURES, /* as well */
} wk_symbol_detail;

/* Reference-counted. Letting go of the last reference never waits for a server. */
typedef struct wk_symbolizer wk_symbolizer;

/* A new reference to the program's one symbolizer, which lasts as long as somebody holds one. */
wk_symbolizer *wk_symbolizer_shared(void);
void wk_symbolizer_unref(wk_symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_symbolizer, wk_symbolizer_unref)

/* The symbol, or NULL if it is not ready: then it is being worked on, so ask again later, holding
 * a reference to the module meanwhile. Code with no module is "(generated code)" at once. */
const wk_symbol *wk_symbolizer_find(wk_symbolizer *symbolizer, wk_code_address code,
                                    wk_symbol_detail detail);

/* For when time is up. Never NULL: an address that is not ready gets its name from the module's
 * own symbol table, with no lines or inlined frames. It reads that table on the calling thread. */
const wk_symbol *wk_symbolizer_find_now(wk_symbolizer *symbolizer, wk_code_address code,
                                        wk_symbol_detail detail);

/* For the end of a recording or a dump: waits until all that was asked for is ready, and returns
 * false if the time ran out first. Downloads get at most half a second more. */
bool wk_symbolizer_finish(wk_symbolizer *symbolizer, int64_t timeout_ns);

/* A trace in memory. docs/traces.md has the grammar. */
#pragma once

#include "wick/debug_trace.h"

#define TRACE_GLOBALS "<static>"

enum {
    TRACE_MOST_NESTING = 64,
    TRACE_LONGEST_LINE = 65536,
};

typedef enum {
    TRACE_CONTINUE,
    TRACE_STEP_INTO,
    TRACE_STEP_OVER,
    TRACE_STEP_OUT,
    TRACE_UNWIND,
    TRACE_KILL,
    TRACE_NONE,
} trace_action;

typedef enum {
    TRACE_INT,
    TRACE_CHAR,
    TRACE_FLOAT32,
    TRACE_FLOAT64,
    TRACE_ADDRESS,
    TRACE_EXACT,
    TRACE_ANY, /* this and those below have no value */
    TRACE_UNAVAILABLE,
    TRACE_STRUCTURED,
} trace_kind;

/* The words for the two enumerations, each ending with NULL. */
extern const char *const TRACE_ACTIONS[], *const TRACE_KINDS[];

typedef struct {
    uint32_t at; /* its line in the trace */
    trace_kind kind;
    const char *type, *name, *value;
    bool buggy;         /* its own flag or an ancestor's */
    GPtrArray *members; /* if structured */
} trace_member;

typedef struct {
    uint32_t at;
    const char *name; /* NULL if any will do */
    bool partial;
    GPtrArray *members;
} trace_scope;

typedef struct {
    uint32_t at;
    bool is_breakpoint;
    uint32_t line;
    trace_action action;
    const char *function;
    GPtrArray *scopes;
    uint32_t member_count; /* at all depths */
} trace_stop;

struct wk_trace {
    bool suspends;
    GPtrArray *stops;
    GPtrArray *members; /* owns them all, so that freeing does not recurse */
    GStringChunk *texts;
};

wk_trace *trace_new(void);

/* Each appends a zeroed part, which the trace owns. */
trace_stop *trace_add_stop(wk_trace *trace);
trace_scope *trace_add_scope(trace_stop *stop);
trace_member *trace_add_member(wk_trace *trace, GPtrArray *siblings, trace_kind kind);

const char *trace_keep(wk_trace *trace, const char *text);

/* Whether a text can be written as one token. */
bool trace_can_spell(const char *text);

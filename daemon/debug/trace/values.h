/* Compares what a trace says with what a debugger shows. */
#pragma once

#include "trace.h"

/* Whether a member of this kind can have this value. */
bool trace_value_is_valid(trace_kind kind, const char *value);

/* For a member that has a value. */
bool trace_value_matches(const trace_member *member, const wk_debug_value *found);

/* Whether two spellings name one type. */
bool trace_types_match(const char *left, const char *right);

/* Without its namespace, class, template arguments and parameters. The caller frees it. */
char *trace_unqualified_name(const char *function);

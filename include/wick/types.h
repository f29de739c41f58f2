/* The types table: which types were seen in each slot of each function, and how often.
 *
 * A type is text in this grammar, with spaces exactly as shown:
 *
 *     type    = "None" | "Any" | class | "type[" class "]" | "tuple[()]"
 *             | "tuple[" type { ", " type } "]" | "tuple[" members ", ...]"
 *             | ("list" | "set" | "frozenset") "[" members "]" | "dict[" members ", " members "]"
 *     members = "Never" | type { " | " type }
 *     class   = [ module "." ] name { "::" name }
 *
 * - The last dot ends the module, and "::" nests: `shop.cart.Cart::Item`, `app.make::<locals>::C`.
 * - A class without a module is built in, though not always by that name: `int`, but also
 *   `function`, `generator` and `dict_keys`. A bare `list` is one too deep to be looked into.
 * - `Never` is what an empty container holds. `Any` stands for whatever went past a limit.
 * - Members are distinct and sorted as bytes. A union never stands alone: that is several rows.
 * - Every mock is a class of `unittest.mock`, whatever it was derived into or pretends to be.
 * - In a module or name, any ASCII character but letters, digits and `_<>` has become `?`, except
 *   for a module's dots.
 */
#pragma once

#include <stdbool.h>

#include "wick/stack_table.h"

/* The numbers of these three enumerations are stored in files. */
typedef enum {
    WK_FUNCTION_PLAIN,
    WK_FUNCTION_GENERATOR,
    WK_FUNCTION_COROUTINE,
    WK_FUNCTION_ASYNC_GENERATOR,
    /* Its types are as its source declares them, in that language's words. Counts mean nothing. */
    WK_FUNCTION_DECLARED,
    WK_FUNCTION_KIND_COUNT,
} wk_function_kind;

typedef enum {
    WK_PARAMETER_POSITIONAL_ONLY,
    WK_PARAMETER_ORDINARY,
    WK_PARAMETER_VARIADIC, /* *args; its rows count the calls in which an element had that type */
    WK_PARAMETER_KEYWORD_ONLY,
    WK_PARAMETER_VARIADIC_KEYWORD, /* **kwargs; likewise, for its values */
    WK_PARAMETER_KIND_COUNT,
} wk_parameter_kind;

/* A slot is one of these, or from 0 up the index of a parameter. */
enum {
    WK_SLOT_CALL = -4,  /* the type is "". Resuming a generator or coroutine is no call. */
    WK_SLOT_RAISE = -3, /* the type is "": a call ended in an exception, and so had no return */
    WK_SLOT_YIELD = -2, /* never an await */
    WK_SLOT_RETURN = -1,
};

enum {
    WK_MAX_FUNCTIONS = 1 << 18,
    WK_MAX_PARAMETERS = 255,
};
#define WK_NO_FUNCTION UINT32_MAX

typedef struct {
    const char *name; /* without stars */
    wk_parameter_kind kind;
} wk_parameter;

typedef struct {
    uint32_t frame; /* the one that samples of it have; its line is the first, or a decorator's */
    const char *module; /* such as "__main__"; "" when unknown */
    wk_function_kind kind;
    uint32_t last_line; /* the last that has code; 0 when unknown */
    uint32_t parameter_count;
    const wk_parameter *parameters; /* in the order of the source */
} wk_function;

/* Functions live in the stack table, under the same rules as its frames: they are interned by
 * value, with their strings and parameters copied, and never change. A full table, or too many
 * parameters, gives WK_NO_FUNCTION. */
uint32_t wk_intern_function(wk_stack_table *table, const wk_function *function);
uint32_t wk_function_count(const wk_stack_table *table);
const wk_function *wk_function_at(const wk_stack_table *table, uint32_t id);

/* In a batch or profile the rows are sorted by function, slot and type, and no two share all three.
 * Counts add up from batch to batch. */
typedef struct {
    uint32_t function;
    int32_t slot;
    const char *type; /* lives as long as the table */
    int64_t count;
    bool sampled; /* calls may have gone unseen; it holds for a function if for any of its rows */
} wk_type_row;

/* What to collect. The default is a sample of the calls of the job's own code. */
typedef struct {
    bool every_call;
    bool internal;        /* libraries and the standard library too */
    char *const *include; /* these packages or modules too; NULL, or ends with NULL */
} wk_types_options;

/* Whether the options ask for a function. A recording holds what any client asked for. */
bool wk_types_options_cover(const wk_types_options *options, wk_category category,
                            const char *module);

/* The outputs of `wick types`. Each takes a GArray of wk_signature. */
#pragma once

#include "options.h"
#include "wick/language.h"

/* How the notices begin that say why a recording made with --types has none. */
#define CLI_NO_TYPES_SEEN "no types were seen"
#define CLI_TYPES_REFUSED "sampling without types: "

bool cli_types_are_sampled(const GArray *signatures);

void cli_types_json(const GArray *signatures);

/* Writes under the options' `stubs`, and says what it wrote and what it left alone. */
bool cli_types_stubs(const GArray *signatures, const cli_options *options, GError **error);

/* Compiles Java's expressions for the agent. docs/jvm.md lists what they may have. */
#pragma once

#include "literals.h"

/* Adds instructions that leave one value. `text` is valid UTF-8. */
bool jvm_compile(jvm_builder *builder, const char *text, GError **error);

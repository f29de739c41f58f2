/* Writes the tables of commands and options in the languages of man, bash and zsh. */
#pragma once

#include "../../cli/command.h"

/* Each appends what stands for one command in its template. */
void describe_for_man(const cli_command *command, GString *out);
void describe_for_bash(const cli_command *command, GString *out);
void describe_for_zsh(const cli_command *command, GString *out);

/* The lines of a command's usage, each without "wick" and the command's name. */
GStrv describe_usages(const cli_command *command);

void describe_formats_for_man(GString *out);

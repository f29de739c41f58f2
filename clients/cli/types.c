#include "types.h"

#include <string.h>

#include "command.h"
#include "input.h"
#include "terminal.h"
#include "wick/phrase.h"

bool cli_types_are_sampled(const GArray *signatures) {
    for (guint i = 0; i < signatures->len; i++)
        if (g_array_index(signatures, wk_signature, i).sampled)
            return true;
    return false;
}

/* Says how often each type was seen, in a slot that has several. */
static void print_counts(const char *name, wk_slot_types slot) {
    if (slot.count < 2)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t i = 0; i < slot.count; i++) {
        g_autofree char *type = wk_type_name(slot.rows[i].type);
        g_string_append_printf(line, "%s%s %s", i ? "; " : "", type,
                               wk_count_phrase(slot.rows[i].count, "time").text);
    }
    cli_print("    # %s: %s", name, line->str);
}

static bool is_declared(const wk_signature *signature) {
    return signature->function->kind == WK_FUNCTION_DECLARED;
}

static void print_declaration(const wk_signature *signature) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < signature->function->parameter_count; i++) {
        const char *name = signature->function->parameters[i].name;
        const char *type =
            signature->parameters[i].count ? signature->parameters[i].rows->type : "";
        g_string_append_printf(text, "%s%s%s%s", i ? ", " : "", name, *name && *type ? ": " : "",
                               type);
    }
    bool returns = signature->returns.count > 0;
    cli_print("%s(%s)%s%s  # line %u, declared", signature->frame->name, text->str,
              returns ? " -> " : "", returns ? signature->returns.rows->type : "",
              signature->frame->line);
}

static const char *coverage_of(const GArray *signatures) {
    if (cli_types_are_sampled(signatures))
        return "Sampled: counts are of the calls seen, and a rare type may be missing.";
    for (guint i = 0; i < signatures->len; i++)
        if (!is_declared(&g_array_index(signatures, wk_signature, i)))
            return "Every call was seen, in each process that got an agent.";
    return "Declared in the source, not observed.";
}

static void print_signature(const wk_signature *signature) {
    const wk_language *language = wk_language_named(signature->frame->language);
    g_autofree char *text =
        language ? language->format_signature(signature) : g_strdup(signature->frame->name);
    g_autofree char *raises =
        signature->raises
            ? g_strconcat(", ", wk_count_phrase(signature->raises, "raise").text, NULL)
            : g_strdup("");
    cli_print("%s  # line %u, %s%s", text, signature->frame->line,
              wk_count_phrase(signature->calls, "call").text, raises);
    for (uint32_t i = 0; i < signature->function->parameter_count; i++)
        print_counts(signature->function->parameters[i].name, signature->parameters[i]);
    print_counts("yield", signature->yields);
    print_counts("return", signature->returns);
}

static void print_signatures(const GArray *signatures) {
    cli_print("# %s. %s", wk_count_phrase(signatures->len, "function").text,
              coverage_of(signatures));
    const wk_frame *previous = NULL;
    for (guint i = 0; i < signatures->len; i++) {
        const wk_signature *signature = &g_array_index(signatures, wk_signature, i);
        if (!previous || previous->file_id != signature->frame->file_id) {
            putchar('\n');
            cli_print("# %s", *signature->frame->file ? signature->frame->file : "(no file)");
        }
        previous = signature->frame;
        if (is_declared(signature))
            print_declaration(signature);
        else
            print_signature(signature);
    }
}

static bool explain_absence(const wk_profile *profile, const char *name, GError **error) {
    for (guint i = 0; i < profile->notices->len; i++) {
        const char *notice = profile->notices->pdata[i];
        if (g_str_has_prefix(notice, CLI_NO_TYPES_SEEN))
            return wk_fail(error, WK_ERROR_NOT_FOUND, "%s was recorded with --types, but %s", name,
                           notice);
        if (g_str_has_prefix(notice, CLI_TYPES_REFUSED))
            return wk_fail(error, WK_ERROR_NOT_FOUND,
                           "%s holds no types, since --types was refused: %s", name,
                           notice + strlen(CLI_TYPES_REFUSED));
    }
    return wk_fail(
        error, WK_ERROR_NOT_FOUND,
        "%s holds no types; record with `wick record --types`, and add --include PACKAGE "
        "if the job's code is an installed Python or Node package, or in a JDK package",
        name);
}

static int types(const cli_options *options, GError **error) {
    g_autoptr(wk_profile) profile = cli_read_input(options, error);
    if (!profile)
        return CLI_EXIT_ERROR;
    g_autoptr(GArray) signatures = wk_signatures_new(profile->table, profile->types);
    if (!signatures->len) {
        explain_absence(profile,
                        options->operand_count == 1 ? options->operands[0] : "each of the files",
                        error);
        return CLI_EXIT_ERROR;
    }
    if (options->stubs && !cli_types_stubs(signatures, options, error))
        return CLI_EXIT_ERROR;
    if (options->given & CLI_JSON)
        cli_types_json(signatures);
    else if (!options->stubs)
        print_signatures(signatures);
    return 0;
}

const cli_command cli_types_command = {
    .name = "types",
    .usage = "[OPTIONS] FILE...",
    .summary = "print the signatures that --types observed, or write stubs",
    .details = "Prints each function's argument and return types, most frequent first. Several\n"
               "files merge; - is standard input. --stubs writes .pyi files, and takes defaults\n"
               "and decorators from the sources under --source-root (default: this directory).",
    .syntax = {CLI_JSON | CLI_STUBS | CLI_SOURCE_ROOT, CLI_OPERANDS_FILES, 1, CLI_ANY_NUMBER},
    .run = types,
};

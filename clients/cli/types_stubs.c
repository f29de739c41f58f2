/* Stub files on disk. Each starts with a checksum of the rest, so that Wick replaces a file only if
 * it wrote it and nobody has edited it since. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "sink.h"
#include "terminal.h"
#include "types.h"
#include "wick/phrase.h"

typedef struct {
    const char *directory;
    uint32_t written, kept;
    GError *failure;
} stub_folder;

static char *first_line_for(const char *body) {
    g_autoptr(GString) text = g_string_new(body);
    g_string_replace(text, "\r\n", "\n", 0); /* as version control may have converted it */
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return g_strdup_printf("# Observed types, from `wick types`. It keeps an edited file (%.12s).",
                           sum);
}

static bool is_untouched(const char *path) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !strchr(text, '\n'))
        return false;
    char *body = strchr(text, '\n');
    *body++ = '\0';
    g_autofree char *expected = first_line_for(body);
    return g_str_equal(g_strchomp(text), expected);
}

static bool is_taken(const char *name, void *data) {
    stub_folder *folder = data;
    g_autofree char *path = g_build_filename(folder->directory, name, NULL);
    struct stat status;
    if (lstat(path, &status) != 0 || (S_ISREG(status.st_mode) && is_untouched(path)))
        return false;
    cli_say("kept %s, which was written or edited by hand; remove it to get a new one", path);
    folder->kept++;
    return true;
}

static bool write_file(const char *path, const char *text, GError **error) {
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_mkdir_with_parents(directory, 0777) != 0)
        return wk_fail_errno(error, errno, "cannot create the directory %s", directory);
    g_autoptr(cli_destination) destination = cli_destination_new(path, error);
    if (!destination)
        return false;
    g_autoptr(cli_sink) sink = cli_sink_new(destination, false);
    g_autofree char *first_line = first_line_for(text);
    fprintf(sink->out, "%s\n%s", first_line, text);
    cli_sink_commit(sink);
    return !sink->failure || wk_fail(error, WK_ERROR_FAILED, "%s", sink->failure->message);
}

static void write_stub(const char *name, const char *text, void *data) {
    stub_folder *folder = data;
    g_autofree char *path = g_build_filename(folder->directory, name, NULL);
    if (!folder->failure)
        folder->written += write_file(path, text, &folder->failure);
}

bool cli_types_stubs(const GArray *signatures, const cli_options *options, GError **error) {
    const char *root = options->source_root ? options->source_root : ".";
    g_autoptr(wk_file_access) sources = wk_file_access_for_directory(root, error);
    if (!sources)
        return false;
    stub_folder folder = {.directory = options->stubs};
    wk_stub_options settings = {sources, is_taken, write_stub, &folder};
    wk_stub_counts total = {0};
    for (const wk_language *const *language = wk_languages; *language; language++) {
        if (!(*language)->write_stubs)
            continue;
        wk_stub_counts counts = (*language)->write_stubs(signatures, &settings);
        total.functions += counts.functions;
        total.unconfirmed += counts.unconfirmed;
    }
    if (folder.failure) {
        g_propagate_error(error, folder.failure);
        return false;
    }
    if (!folder.written && !folder.kept)
        return wk_fail(error, WK_ERROR_NOT_FOUND,
                       "there is nothing to write stubs for: every function is local, in the "
                       "standard library, or in a file that cannot be imported by its name");
    if (total.unconfirmed)
        cli_say("the source of %s is not under '%s' or has changed, so their parameters are all "
                "optional and what may be a property is left out; give --source-root DIR",
                wk_count_phrase(total.unconfirmed, "function").text, root);
    cli_say("wrote %s with %s to %s%s", wk_count_phrase(folder.written, "stub").text,
            wk_count_phrase(total.functions, "function").text, folder.directory,
            cli_types_are_sampled(signatures)
                ? "; the types are sampled, so a rare one may be missing"
                : "");
    return true;
}

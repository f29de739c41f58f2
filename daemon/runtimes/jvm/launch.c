/* A JVM that cannot load an agent from its command line does not start. So the option is given only
 * where it is sure to work, and names a descriptor of the job's own, which outlasts Wick. Any other
 * JVM of the job gets the agent from starter.h. No variable is set, since a JVM prints those that
 * it picks up, and every descendant would inherit them. */
#include "launch.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "link.h"
#include "wick/cleanup.h"

enum {
    LARGEST_FILE = 16 << 20
};

/* NULL unless it is a plain file, since reading a pipe would take its words from the job. */
static char *read_plain_file(const char *path, size_t *size) {
    struct stat status;
    char *contents = NULL;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_FILE)
        g_file_get_contents(path, &contents, size, NULL);
    return contents;
}

/* `java` and the JDK's tools are all one small program. */
static bool is_launcher(const char *program) {
    static const char ENTRY[] = "JLI_Launch";
    size_t size = 0;
    g_autofree char *bytes = read_plain_file(program, &size);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    return bytes && size > sizeof *header && memcmp(bytes, ELFMAG, SELFMAG) == 0 &&
           header->e_machine == EM_X86_64 && memmem(bytes, size, ENTRY, sizeof ENTRY);
}

static bool is_known_release(const char *program) {
    static const char KEY[] = "JAVA_VERSION=\"";
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *path = g_build_filename(folder, "..", "release", NULL);
    g_autofree char *release = read_plain_file(path, NULL);
    const char *version = release ? strstr(release, KEY) : NULL;
    uint64_t major = version ? g_ascii_strtoull(version + strlen(KEY), NULL, 10) : 0;
    return major >= JVM_OLDEST_MAJOR && major <= JVM_NEWEST_MAJOR && !strstr(release, "OPENJ9");
}

/* A JVM that writes an archive of classes ends at once if it has a native agent. True also if some
 * of its options cannot be seen. */
static bool may_refuse_agents(char *const *arguments) {
    static const char *const VARIABLES[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
                                            "_JAVA_OPTIONS"};
    static const char DOUBTFUL[] =
        "Xshare:dump|ArchiveClassesAtExit|AutoCreateSharedArchive|DynamicDump|DumpSharedSpaces|"
        "AOTMode|AOTConfig|AOTCacheOutput|VMOptionsFile|XX:Flags=|XXaltjvm";
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++)
        g_string_append_printf(text, "%s\n", g_getenv(VARIABLES[i]) ?: "");
    if (strchr(text->str, '@'))
        return true;
    for (char *const *word = arguments + 1; *word; word++) {
        g_autofree char *more = **word == '@' ? read_plain_file(*word + 1, NULL) : NULL;
        if (**word == '@' && !more && access(*word + 1, F_OK) == 0)
            return true;
        g_string_append_printf(text, "%s\n", more ? more : *word);
    }
    return g_regex_match_simple(DOUBTFUL, text->str, G_REGEX_RAW, 0);
}

/* A security policy may forbid code in memory files. */
static bool can_run(int file) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    wk_autoclose int again = open(path, O_RDONLY | O_CLOEXEC);
    void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, again, 0);
    return page != MAP_FAILED && munmap(page, 1) == 0;
}

char **jvm_prepare_command(const wk_launch_terms *terms, int *file) {
    g_autofree char *found = g_find_program_in_path(terms->arguments[0]);
    g_autofree char *program = found ? realpath(found, NULL) : NULL;
    if (!program || !jvm_agent_is_built(NULL) || !is_known_release(program) ||
        !is_launcher(program) || may_refuse_agents(terms->arguments))
        return NULL;
    wk_autoclose int image = jvm_agent_open();
    if (image < 0 || !can_run(image) ||
        (*file = fcntl(image, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
        return NULL;
    unsigned awaited = 1U << JVM_SERVICE_STACKS | terms->wants_types << JVM_SERVICE_TYPES |
                       terms->holds_start << JVM_SERVICE_DEBUG;
    g_autofree char *option = g_strdup_printf(
        "%s" JVM_AGENT_OPTION "%d=%d,%u,%d", g_str_has_suffix(program, "/java") ? "" : "-J", *file,
        *file, awaited, terms->may_debug || terms->holds_start);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, terms->arguments[0], option, NULL);
    g_strv_builder_addv(command, (const char **)terms->arguments + 1);
    return g_strv_builder_end(command);
}

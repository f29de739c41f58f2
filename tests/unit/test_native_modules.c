#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "native/subject.h"

/* libelf 0.188 loses its copy of the sections' names when that section's header is damaged. The
 * other native tests, which have no such files, would show a handle that Wick had not closed. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libelf.so";
}

static void build_samples(void) {
    SHELL("test -e shapes && exit; gcc -O2 -g $SAMPLES/shapes.c -o shapes -pthread;"
          "for name in first other; do"
          "  gcc -O2 -g -shared -fPIC -DNAME=$name $SAMPLES/plugin.c -o $name.so; done");
}

/* Root can open a deleted library through /proc/PID/map_files, and others cannot. */
static void set_privileged(bool privileged) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {0};
    syscall(SYS_capget, &header, halves);
    halves[0].effective = halves[0].permitted & ~(privileged ? 0 : CAP_TO_MASK(CAP_SYS_ADMIN));
    halves[1].effective =
        halves[1].permitted & ~(privileged ? 0 : CAP_TO_MASK(CAP_CHECKPOINT_RESTORE));
    syscall(SYS_capset, &header, halves);
}

static void shares_a_file_between_processes(void) {
    build_samples();
    g_autoptr(subject) one = start_subject("./shapes"), two = start_subject("./shapes");
    blocked_stack(one);
    blocked_stack(two);
    CU_ASSERT_PTR_EQUAL(one->frames[1].code.module, two->frames[1].code.module);
    CHECK_INT(one->frames[1].code.address, two->frames[1].code.address);
    CHECK_MATCH(wk_module_path(one->frames[1].code.module), "/shapes$");
}

static void report_mappings(const subject *job, wk_address_space *space) {
    g_autoptr(GArray) mappings = wk_procfs_mappings(job->pid, NULL);
    for (guint i = 0; i < mappings->len; i++)
        if (g_array_index(mappings, wk_mapping, i).executable)
            wk_address_space_add(space, &g_array_index(mappings, wk_mapping, i));
}

static void notices_libraries_that_come_and_go(void) {
    build_samples();
    g_autoptr(subject) job = start_subject("./shapes plugins ./first.so ./other.so ./first.so");
    blocked_stack(job);
    advance(job);
    CHECK_MATCH(blocked_stack(job), "^root;.*;plugins;enter;first;rest;read;$");
    uint64_t pc = job->frames[2].pc;

    advance(job);
    int64_t end_ns = wk_now_ns() + PATIENCE_NS;
    while (strstr(blocked_stack(job), ";first;") && wk_now_ns() < end_ns)
        g_usleep(10000);
    CHECK_MATCH(job->text, "^root;.*;plugins;enter;other;rest;read;$");
    CHECK_INT(job->frames[2].pc, pc);

    advance(job);
    report_mappings(job, job->space);
    CHECK_MATCH(blocked_stack(job), "^root;.*;plugins;enter;first;rest;read;$");
}

static void reads_a_program_that_was_replaced(void) {
    build_samples();
    SHELL("cp shapes upgraded");
    g_autoptr(subject) job = start_subject("./upgraded");
    SHELL("rm upgraded; cp first.so upgraded");
    set_privileged(false);
    CHECK_MATCH(blocked_stack(job), "^root;.*;main;outer;inner;inlined;rest;read;$");
    set_privileged(true);
}

static void reads_a_replaced_library_from_memory(void) {
    build_samples();
    SHELL("cp first.so upgraded.so");
    g_autoptr(subject) job = start_subject("./shapes plugins ./upgraded.so");
    advance(job);
    SHELL("rm upgraded.so; cp other.so upgraded.so");
    set_privileged(false);
    CHECK_MATCH(blocked_stack(job), "^root;.*;plugins;enter;upgraded.so\\+0x\\w+;rest;read;$");
    set_privileged(true);
}

static void opens_files_in_another_mount_namespace(void) {
    build_samples();
    if (!can_run("unshare -rm true 2>/dev/null", "user namespaces are not allowed"))
        return;
    SHELL("mkdir private; cp other.so private/plugin.so");
    g_autoptr(subject) job = start_subject(
        "unshare -rm sh -c 'mount -t tmpfs none private && cp first.so private/plugin.so &&"
        " exec ./shapes plugins private/plugin.so'");
    advance(job);
    set_privileged(false);
    CHECK_MATCH(blocked_stack(job), "^root;.*;plugins;enter;first;rest;read;$");
    set_privileged(true);
}

static void works_after_the_process_has_ended(void) {
    build_samples();
    g_autoptr(subject) job = start_subject("./shapes");
    wk_registers registers = blocked_registers(job);
    uint64_t words[64];
    wk_stack_copy copy = {wk_registers_sp(&registers), words, .size = sizeof words};
    CU_ASSERT(wk_memory_read(job->pid, copy.address, words, sizeof words));
    g_autoptr(wk_address_space) parent = wk_address_space_new(getpid(), NULL);
    g_autoptr(GArray) mappings = wk_procfs_mappings(job->pid, NULL);
    kill(job->pid, SIGKILL);
    waitid(P_PID, (id_t)job->pid, &(siginfo_t){0}, WEXITED | WNOWAIT);

    g_autoptr(wk_address_space) told = wk_address_space_after_exec(parent, job->pid);
    for (guint i = 0; i < mappings->len; i++)
        if (g_array_index(mappings, wk_mapping, i).executable)
            wk_address_space_add(told, &g_array_index(mappings, wk_mapping, i));
    g_autoptr(wk_address_space) forked = wk_address_space_after_fork(told, job->pid);
    wk_address_space *spaces[] = {job->space, told, forked};
    for (size_t i = 0; i < G_N_ELEMENTS(spaces); i++) {
        wk_unwind(spaces[i], &registers, &copy, job->frames, MOST_FRAMES, &job->result);
        CHECK_MATCH(stack_text(job), ";main;outer;inner;inlined;rest;read;$");
    }
}

/* Maps a file of the scratch folder in thought only, and looks up an address in it. */
static wk_module *open_as_mapped(wk_address_space *space, const char *name) {
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    struct stat status;
    CHECK_INT(stat(path, &status), 0);
    wk_address_space_add(space, &(wk_mapping){.start = 0x10000, .end = 0x11000, .path = ""});
    wk_address_space_add(space,
                         &(wk_mapping){0x10000, 0x11000, 0x1000, status.st_ino, .path = path});
    wk_code_address code = {0};
    CU_ASSERT(wk_address_space_find(space, 0x10000, &code));
    return code.module;
}

static void survives_a_truncated_file(void) {
    build_samples();
    SHELL("cp shapes cut");
    g_autoptr(wk_address_space) space = wk_address_space_new(getpid(), NULL);
    g_autoptr(wk_symbolizer) symbolizer = wk_symbolizer_shared();
    wk_code_address code = {open_as_mapped(space, "cut"), 0x1100};
    SHELL(": > cut");
    wk_registers registers;
    wk_registers_from_blocked(&registers, 0x20000, 0x10100);
    wk_native_frame frame;
    wk_unwind_result result;
    wk_unwind(space, &registers, &(wk_stack_copy){0}, &frame, 1, &result);
    CHECK_INT(result.end, WK_UNWIND_FAILED);
    wk_symbolizer_find(symbolizer, code, WK_SYMBOL_NAMES);
    CU_ASSERT(wk_symbolizer_finish(symbolizer, PATIENCE_NS));
    CHECK_STRING(wk_symbolizer_find_now(symbolizer, code, WK_SYMBOL_NAMES)->frames[0].function.name,
                 "cut+0x1100");
}

static unsigned open_descriptors(void) {
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

static void survives_damaged_files_and_forgets_them(void) {
    /* With no path of this run in it, the seed alone decides the damage. */
    SHELL("gcc -O2 -g -ffile-prefix-map=$SAMPLES=/samples -ffile-prefix-map=$PWD=/build "
          "$SAMPLES/shapes.c -o intact -pthread");
    g_autofree char *original = g_build_filename(scratch, "intact", NULL);
    g_autoptr(wk_address_space) space = wk_address_space_new(getpid(), NULL);
    g_autoptr(wk_symbolizer) symbolizer = wk_symbolizer_shared();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned descriptors = open_descriptors();
    for (int round = 0; round < 300; round++) {
        g_autofree char *bytes = NULL;
        size_t size = 0;
        CU_ASSERT_FATAL(g_file_get_contents(original, &bytes, &size, NULL));
        for (int change = 0; change < 40; change++)
            bytes[g_rand_int_range(random, 4, (int)size)] = (char)g_rand_int(random);
        g_autofree char *name = g_strdup_printf("damaged%d", round);
        g_autofree char *path = g_build_filename(scratch, name, NULL);
        g_file_set_contents_full(path, bytes, (gssize)size, 0, 0600, NULL);
        wk_module *module = open_as_mapped(space, name);
        static const uint64_t words[64] = {0x10200, 0x10300, 0x10400};
        for (uint64_t offset = 0; offset < 0x900; offset += 23) {
            wk_registers registers;
            wk_registers_from_blocked(&registers, 0x20000, 0x10000 + offset);
            wk_native_frame frames[8];
            wk_unwind_result result;
            wk_unwind(space, &registers, &(wk_stack_copy){0x20000, words, .size = sizeof words},
                      frames, 8, &result);
            wk_symbolizer_find(symbolizer, (wk_code_address){module, 0x1000 + offset},
                               WK_SYMBOL_SIGNATURES);
        }
        CU_ASSERT(wk_symbolizer_finish(symbolizer, PATIENCE_NS));
    }
    CU_ASSERT(open_descriptors() < descriptors + 64);
}

CHECK_MAIN(TEST(shares_a_file_between_processes), TEST(notices_libraries_that_come_and_go),
           TEST(reads_a_program_that_was_replaced), TEST(reads_a_replaced_library_from_memory),
           TEST(opens_files_in_another_mount_namespace), TEST(works_after_the_process_has_ended),
           TEST(survives_a_truncated_file), TEST(survives_damaged_files_and_forgets_them))

/* Builds the sample programs of this folder, runs them, and reads their stacks as text. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "../check.h"
#include "wick/clock.h"
#include "wick/memory.h"
#include "wick/symbolizer.h"
#include "wick/unwinder.h"

#define PATIENCE_NS (120 * WK_SECOND)

/* The text must match a regular expression. */
#define CHECK_MATCH(text, pattern) check_match(text, pattern, __FILE__, __LINE__)

static inline void check_match(const char *text, const char *pattern, const char *file,
                               unsigned line) {
    g_autofree char *message = g_strdup_printf("\"%s\" does not match /%s/", text, pattern);
    CU_assertImplementation(g_regex_match_simple(pattern, text, 0, 0), line, message, file, "",
                            CU_FALSE);
}

static char *scratch;

/* Runs in a scratch folder, with this one as $SAMPLES. */
static inline bool try_shell(const char *command);

static inline void remove_scratch(void) {
    try_shell("rm -rf \"$PWD\"");
    g_free(scratch);
}

static inline bool try_shell(const char *command) {
    if (!scratch) {
        scratch = g_dir_make_tmp("wick-native-XXXXXX", NULL);
        g_autofree char *samples = g_canonicalize_filename("tests/unit/native", NULL);
        g_setenv("SAMPLES", samples, true);
        g_unsetenv("DEBUGINFOD_URLS");
        if (!scratch || atexit(remove_scratch))
            abort();
    }
    const char *words[] = {"/bin/sh", "-ec", command, NULL};
    int status;
    return g_spawn_sync(scratch, (char **)words, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL) &&
           status == 0;
}

#define SHELL(command) CU_ASSERT_FATAL(try_shell(command))

/* Otherwise it counts the running test as skipped. */
static inline bool can_run(const char *command, const char *reason) {
    if (try_shell(command))
        return true;
    SKIP("%s", reason);
    return false;
}

enum {
    MOST_FRAMES = 2048,
    COPY_SIZE = 64 << 10,
};

typedef struct {
    pid_t pid, tid; /* the thread is the one that last said that it is ready */
    int input;
    FILE *output;
    wk_address_space *space;
    wk_symbolizer *symbolizer;
    wk_native_frame frames[MOST_FRAMES];
    wk_unwind_result result;
    char *text;
} subject;

static inline void end_subject(subject *job) {
    kill(job->pid, SIGKILL);
    while (waitpid(job->pid, NULL, 0) < 0 && errno == EINTR) {
    }
    close(job->input);
    fclose(job->output);
    wk_symbolizer_unref(job->symbolizer);
    g_clear_pointer(&job->space, wk_address_space_free);
    g_free(job->text);
    g_free(job);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(subject, end_subject)

/* A sample prints the id of a thread when that thread is where the test wants it. */
static inline void await_ready(subject *job) {
    char line[32];
    if (!fgets(line, sizeof line, job->output))
        g_error("the sample program has ended");
    job->tid = (pid_t)g_ascii_strtoll(line, NULL, 10);
}

static inline void die_with_parent(void *unused G_GNUC_UNUSED) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static inline subject *start_subject(const char *command) {
    subject *job = g_new0(subject, 1);
    g_autofree char *script = g_strconcat("exec ", command, NULL);
    const char *words[] = {"/bin/sh", "-c", script, NULL};
    int output;
    if (!g_spawn_async_with_pipes(scratch, (char **)words, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                  die_with_parent, NULL, &job->pid, &job->input, &output, NULL,
                                  NULL))
        g_error("cannot start %s", command);
    job->output = fdopen(output, "r");
    await_ready(job);
    job->space = wk_address_space_new(job->pid, NULL);
    job->symbolizer = wk_symbolizer_shared();
    return job;
}

/* Lets a sample that reads its input go on to its next stop. */
static inline void advance(subject *job) {
    CHECK_INT(write(job->input, "", 1), 1);
    await_ready(job);
}

/* Waits until the thread is in `read` on its standard input. */
static inline wk_registers blocked_registers(const subject *job) {
    g_autofree char *name = g_strdup_printf("task/%d/syscall", job->tid);
    for (int64_t end_ns = wk_now_ns() + PATIENCE_NS; wk_now_ns() < end_ns; g_usleep(1000)) {
        g_autofree char *text = wk_procfs_read(job->pid, name, NULL, NULL);
        uint64_t sp, pc;
        if (text && sscanf(text, "0 0x0 %*s %*s %*s %*s %*s %" SCNx64 " %" SCNx64, &sp, &pc) == 2) {
            wk_registers registers;
            wk_registers_from_blocked(&registers, sp, pc);
            return registers;
        }
    }
    g_error("the sample program never blocked");
}

static inline void hold(const subject *job) {
    if (ptrace(PTRACE_SEIZE, job->tid, 0, 0) || ptrace(PTRACE_INTERRUPT, job->tid, 0, 0) ||
        waitpid(job->tid, NULL, __WALL) != job->tid)
        g_error("cannot stop the sample program");
}

static inline void release(const subject *job) {
    ptrace(PTRACE_DETACH, job->tid, 0, 0);
}

static inline wk_registers held_registers(const subject *job) {
    struct user_regs_struct values;
    ptrace(PTRACE_GETREGS, job->tid, 0, &values);
    wk_registers registers;
    wk_registers_from_ptrace(&registers, &values);
    return registers;
}

/* As a perf sample has it: from the stack pointer up, and no more than `size` bytes. */
static inline void unwind_copy(subject *job, const wk_registers *registers, size_t size) {
    g_autofree char *bytes = g_malloc(size);
    wk_stack_copy copy = {.address = wk_registers_sp(registers), .bytes = bytes};
    for (size_t part; copy.size < size; copy.size += part) {
        part = MIN(size - copy.size, 4096 - (copy.address + copy.size) % 4096);
        if (!wk_memory_read(job->pid, copy.address + copy.size, bytes + copy.size, part))
            break;
    }
    wk_unwind(job->space, registers, &copy, job->frames, MOST_FRAMES, &job->result);
}

static inline const wk_symbol *symbol_of(const subject *job, size_t index) {
    wk_code_address code = job->frames[index].code;
    const wk_symbol *symbol = wk_symbolizer_find(job->symbolizer, code, WK_SYMBOL_SIGNATURES);
    if (symbol)
        return symbol;
    wk_symbolizer_finish(job->symbolizer, PATIENCE_NS);
    symbol = wk_symbolizer_find(job->symbolizer, code, WK_SYMBOL_SIGNATURES);
    if (!symbol)
        g_error("an address was never named");
    return symbol;
}

/* The last walk, such as "root;_start;main;work;". It lasts until the next call. */
static inline const char *stack_text(subject *job) {
    static const char *const ends[] = {"root;", "switched;", "out of copy;", "full;", "failed;"};
    GString *text = g_string_new(ends[job->result.end]);
    for (size_t i = job->result.count; i-- > 0;) {
        const wk_symbol *symbol = symbol_of(job, i);
        for (size_t inlined = 0; inlined < symbol->count; inlined++)
            g_string_append_printf(text, "%s;", symbol->frames[inlined].function.name);
    }
    g_free(job->text);
    return job->text = g_string_free(text, false);
}

/* With only the stack pointer and the program counter. */
static inline const char *blocked_stack(subject *job) {
    wk_registers registers = blocked_registers(job);
    wk_unwind(job->space, &registers, &(wk_stack_copy){.holds_still = true}, job->frames,
              MOST_FRAMES, &job->result);
    return stack_text(job);
}

/* With every register, and a copy of the stack. */
static inline const char *sampled_stack(subject *job) {
    blocked_registers(job);
    hold(job);
    wk_registers registers = held_registers(job);
    unwind_copy(job, &registers, COPY_SIZE);
    release(job);
    return stack_text(job);
}

/* The innermost frame of the last walk whose name starts so. It fails the test if there is none. */
static inline const wk_symbol_frame *frame_named(const subject *job, const char *prefix) {
    for (size_t i = 0; i < job->result.count; i++) {
        const wk_symbol *symbol = symbol_of(job, i);
        for (size_t inlined = 0; inlined < symbol->count; inlined++)
            if (g_str_has_prefix(symbol->frames[inlined].function.name, prefix))
                return &symbol->frames[inlined];
    }
    static const wk_symbol_frame missing = {.function = {.name = "", .file = "", .language = ""}};
    CHECK_STRING(job->text, prefix);
    return &missing;
}

/* The number of the first line of a sample's source that has this text. */
static inline uint32_t line_with(const char *sample, const char *text) {
    g_autofree char *path = g_build_filename(g_getenv("SAMPLES"), sample, NULL);
    g_autofree char *source = NULL;
    const char *found =
        g_file_get_contents(path, &source, NULL, NULL) ? strstr(source, text) : NULL;
    uint32_t line = 1;
    for (const char *at = source; found && at < found; at++)
        line += *at == '\n';
    return found ? line : UINT32_MAX;
}

/* Such as "(count: int, name: char *) -> void". */
#define CHECK_SIGNATURE(frame, expected) check_signature(frame, expected, __FILE__, __LINE__)

static inline void check_signature(const wk_symbol_frame *frame, const char *expected,
                                   const char *file, unsigned line) {
    const wk_declared_signature *signature = frame->signature;
    g_autoptr(GString) text = g_string_new(signature ? "(" : "none");
    for (size_t i = 0; signature && i < signature->parameter_count; i++)
        g_string_append_printf(text, "%s%s: %s", i ? ", " : "", signature->parameters[i].name,
                               signature->parameters[i].type);
    if (signature)
        g_string_append_printf(text, ") -> %s", signature->returns);
    check_string(text->str, expected, frame->function.name, file, line);
}

/* Real programs, optimised and without frame pointers. */
#include "native/subject.h"

#define TO_MAIN "^root;_start;([^;]+;){1,2}main;"
#define TO_REST "outer;inner;inlined;rest;read;$"

static subject *start_shape(const char *arguments) {
    SHELL("test -e shapes || gcc -O2 -g -fomit-frame-pointer $SAMPLES/shapes.c -o shapes -pthread");
    g_autofree char *command = g_strconcat("./shapes ", arguments, NULL);
    return start_subject(command);
}

static void walks_to_the_start_of_the_program(void) {
    g_autoptr(subject) job = start_shape("");
    CHECK_MATCH(sampled_stack(job), TO_MAIN TO_REST);
    CHECK_MATCH(blocked_stack(job), TO_MAIN TO_REST);
    for (size_t i = 0; i + 1 < job->result.count; i++) {
        CU_ASSERT(job->frames[i].sp < job->frames[i].cfa);
        CHECK_INT(job->frames[i].cfa, job->frames[i + 1].sp);
    }
}

static void walks_however_the_program_was_built(void) {
    static const char *const builds[] = {
        "gcc -O0",
        "gcc -O2 -fno-omit-frame-pointer",
        "gcc -O2 -static -w",
        "gcc -O2 -no-pie -Wl,-z,noseparate-code",
        "gcc -O2 -fno-asynchronous-unwind-tables -gz", /* .debug_frame alone */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *command =
            g_strconcat(builds[i], " -g $SAMPLES/shapes.c -o built -pthread 2>/dev/null", NULL);
        SHELL(command);
        g_autoptr(subject) job = start_subject("./built");
        CHECK_MATCH(sampled_stack(job), TO_MAIN "outer;inner;inlined;rest;_*(libc_)?read;$");
        CHECK_MATCH(blocked_stack(job), TO_MAIN "outer;inner;inlined;rest;_*(libc_)?read;$");
    }
}

static void walks_to_the_start_of_a_thread(void) {
    g_autoptr(subject) job = start_shape("thread");
    CHECK_MATCH(blocked_stack(job), "^root;[^;]+;[^;]+;in_thread;" TO_REST);
}

static void crosses_a_signal_frame(void) {
    g_autoptr(subject) job = start_shape("signal");
    CHECK_MATCH(sampled_stack(job), TO_MAIN "signalled;raise;.*;handler;rest;read;$");
    CU_ASSERT(job->frames[3].is_signal);

    g_autoptr(subject) elsewhere = start_shape("altstack");
    CHECK_MATCH(blocked_stack(elsewhere), TO_MAIN "signalled;raise;.*;handler;rest;read;$");
    CHECK_MATCH(sampled_stack(elsewhere), "^out of copy;.*;handler;rest;read;$");
}

static void goes_on_from_where_a_copy_ended(void) {
    g_autoptr(subject) job = start_shape("deep");
    CHECK_MATCH(blocked_stack(job), TO_MAIN "deep;(recurse;){1000}rest;read;$");
    size_t whole = job->result.count;

    CHECK_MATCH(sampled_stack(job), "^out of copy;(recurse;)+rest;read;$");
    wk_unwind_result first = job->result;
    wk_stack_copy still = {.holds_still = true};
    wk_unwind(job->space, &first.last, &still, job->frames, 10, &job->result);
    CHECK_MATCH(stack_text(job), "^full;(recurse;){10}$");
    wk_registers last = job->result.last;
    wk_unwind(job->space, &last, &still, job->frames, MOST_FRAMES, &job->result);
    CHECK_INT(job->result.end, WK_UNWIND_ROOT);
    CHECK_INT(first.count - 1 + 9 + job->result.count, whole);
}

static void does_not_guess_the_size_of_a_growing_frame(void) {
    g_autoptr(subject) job = start_shape("alloca");
    CHECK_MATCH(sampled_stack(job), TO_MAIN "growing;rest;read;$");
    CHECK_STRING(blocked_stack(job), "failed;growing;rest;read;");

    g_autoptr(subject) realigned = start_shape("realigned");
    CHECK_MATCH(sampled_stack(realigned), TO_MAIN "realigned;rest;read;$");
    CHECK_STRING(blocked_stack(realigned), "failed;realigned;rest;read;");
}

static void takes_no_old_frame_for_a_blocked_threads_caller(void) {
    static const char *const flags[] = {"-O0", "-O2", "-O2 -fstack-clash-protection"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autofree char *command = g_strconcat(
            "gcc -fno-omit-frame-pointer $SAMPLES/shapes.c -o built -pthread ", flags[i], NULL);
        SHELL(command);
        g_autoptr(subject) job = start_subject("./built littered");
        CHECK_MATCH(blocked_stack(job), TO_MAIN "roomy;many;rest;read;$");
        advance(job);
        CHECK_MATCH(blocked_stack(job), TO_MAIN "roomy;rest;read;$");
    }
}

static void follows_the_frame_pointer_of_generated_code(void) {
    g_autoptr(subject) job = start_shape("generated");
    CHECK_MATCH(sampled_stack(job), TO_MAIN "generated;\\(generated code\\);" TO_REST);
}

static void ends_at_the_start_of_a_coroutine(void) {
    g_autoptr(subject) job = start_shape("coroutine");
    CHECK_MATCH(blocked_stack(job), "^switched;" TO_REST);
}

static void takes_no_frame_from_a_stack_of_rubbish(void) {
    g_autoptr(subject) job = start_shape("");
    blocked_stack(job);
    uint64_t start = 0, end, words[512];
    const wk_native_frame *outer = &job->frames[3];
    CU_ASSERT(wk_module_function_range(outer->code.module, outer->code.address, &start, &end));
    /* An address in code, but not after a call; and one in no code. */
    const uint64_t fillers[] = {outer->pc - (outer->code.address + 1 - start) + 1, 0x1234};
    wk_registers registers = blocked_registers(job);
    for (size_t filler = 0; filler < G_N_ELEMENTS(fillers); filler++) {
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            words[i] = fillers[filler];
        wk_stack_copy copy = {wk_registers_sp(&registers), words, sizeof words,
                              .holds_still = false};
        wk_unwind(job->space, &registers, &copy, job->frames, MOST_FRAMES, &job->result);
        CHECK_STRING(stack_text(job), "failed;read;");
    }
}

/* Calls `check` with the stack at each of the next instructions. */
static void single_step(subject *job, int count, bool (*check)(subject *job)) {
    blocked_registers(job);
    hold(job);
    CHECK_INT(write(job->input, "", 1), 1);
    for (int step = 0; step < count; step++) {
        ptrace(PTRACE_SINGLESTEP, job->tid, 0, 0);
        waitpid(job->tid, NULL, __WALL);
        wk_registers registers = held_registers(job);
        unwind_copy(job, &registers, 16 << 10);
        if (!check(job)) {
            CHECK_STRING(job->text, "a whole stack");
            break;
        }
    }
    release(job);
}

static struct { int in_plt, in_vdso, in_loader, on_system_stack, on_goroutine; } steps;

static bool is_under_busy(subject *job) {
    const char *stack = stack_text(job);
    steps.in_plt += g_str_has_suffix(stack, "@plt;");
    steps.in_vdso += g_str_equal(wk_module_path(job->frames[0].code.module), "[vdso]");
    steps.in_loader += strstr(stack, "_dl_") || strstr(stack, "ld-linux");
    return g_str_has_prefix(stack, "root;_start;") && strstr(stack, ";main;busy;");
}

static void walks_from_every_instruction(void) {
    g_autoptr(subject) job = start_shape("busy");
    single_step(job, 8000, is_under_busy);
    CU_ASSERT(steps.in_plt > 0);
    CU_ASSERT(steps.in_vdso > 0);
    CU_ASSERT(steps.in_loader > 0);
}

static bool is_no_different_without_registers(subject *job) {
    wk_registers all = held_registers(job), few;
    wk_registers_from_blocked(&few, wk_registers_sp(&all), all.pc);
    wk_native_frame frames[64];
    wk_unwind_result result;
    wk_unwind(job->space, &few, &(wk_stack_copy){.holds_still = true}, frames, 64, &result);
    bool same = result.end == WK_UNWIND_FAILED || result.count == job->result.count;
    for (size_t i = 0; i < result.count; i++)
        same = same && frames[i].pc == job->frames[i].pc;
    stack_text(job);
    return same;
}

static void lacking_registers_only_shortens_a_stack(void) {
    SHELL("gcc -O0 $SAMPLES/shapes.c -o built -pthread");
    g_autoptr(subject) job = start_subject("./built busy");
    single_step(job, 3000, is_no_different_without_registers);
    CHECK_MATCH(job->text, TO_MAIN "busy;");
}

#define GO_STACK                                                                                   \
    "^root;runtime.goexit;main.main.func1;main.\\(\\*cart\\).price;main.inlined;main.rest;"        \
    "syscall.Read;syscall.read;syscall.Syscall;"

static bool has_go(void) {
    return can_run("command -v go >/dev/null", "there is no Go compiler");
}

static void walks_go_with_and_without_symbols(void) {
    if (!has_go())
        return;
    SHELL("go build -o routines $SAMPLES/routines.go;"
          "go build -ldflags='-s -w' -o stripped $SAMPLES/routines.go");
    static const char *const programs[] = {"./stripped", "./routines"};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autoptr(subject) job = start_subject(programs[i]);
        CHECK_MATCH(sampled_stack(job), GO_STACK);
        CHECK_MATCH(blocked_stack(job), GO_STACK);
        const wk_symbol_frame *price = frame_named(job, "main.(*cart).price");
        CHECK_MATCH(price->function.file, "/routines.go$");
        CHECK_STRING(price->function.language, "go");
        CHECK_INT(price->function.line, line_with("routines.go", ") price("));
        CHECK_INT(price->line, line_with("routines.go", "return inlined()"));
        CHECK_INT(frame_named(job, "main.inlined")->line, line_with("routines.go", "return rest"));
        CHECK_INT(price->function.category, WK_CATEGORY_OWN);
        CHECK_INT(frame_named(job, "syscall.Read")->function.category, WK_CATEGORY_STDLIB);
        CHECK_SIGNATURE(price,
                        i ? "(c: *main.cart, name: string, count: int) -> (int, error)" : "none");
    }
}

static bool is_whole_in_go(subject *job) {
    const char *stack = stack_text(job);
    bool on_system_stack =
        g_str_has_prefix(stack, "switched;runtime.") || g_str_equal(stack, "switched;gogo;");
    bool on_goroutine = g_str_has_prefix(stack, "root;runtime.goexit;main.main.func1;main.busy;");
    steps.on_system_stack += on_system_stack;
    steps.on_goroutine += on_goroutine;
    return on_system_stack || on_goroutine;
}

static void walks_go_from_every_instruction(void) {
    if (!has_go())
        return;
    g_autoptr(subject) job = start_subject("./stripped busy");
    single_step(job, 8000, is_whole_in_go);
    CU_ASSERT(steps.on_system_stack > 0);
    CU_ASSERT(steps.on_goroutine > 0);
}

static void walks_from_c_back_into_go(void) {
    if (!has_go())
        return;
    SHELL("CGO_ENABLED=1 go build -o bridge $SAMPLES/bridge.go");
    g_autoptr(subject) job = start_subject("./bridge");
    CHECK_MATCH(blocked_stack(job),
                "^root;runtime.goexit;runtime.main;main.main;.*runtime.asmcgocall;.*in_c;rest;");
    CHECK_MATCH(sampled_stack(job), "^switched;runtime.asmcgocall;.*in_c;rest;");
}

CHECK_MAIN(TEST(walks_to_the_start_of_the_program), TEST(walks_however_the_program_was_built),
           TEST(walks_to_the_start_of_a_thread), TEST(crosses_a_signal_frame),
           TEST(goes_on_from_where_a_copy_ended), TEST(does_not_guess_the_size_of_a_growing_frame),
           TEST(takes_no_old_frame_for_a_blocked_threads_caller),
           TEST(follows_the_frame_pointer_of_generated_code),
           TEST(ends_at_the_start_of_a_coroutine), TEST(takes_no_frame_from_a_stack_of_rubbish),
           TEST(walks_from_every_instruction), TEST(lacking_registers_only_shortens_a_stack),
           TEST(walks_go_with_and_without_symbols), TEST(walks_go_from_every_instruction),
           TEST(walks_from_c_back_into_go))

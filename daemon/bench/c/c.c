/* The benchmark is a translation unit of its own, with a few lines after it that know the type of
 * run(). They call it through a volatile pointer, so no compiler can inline it or drop its result.
 */
#include "../internal.h"
#include "wick/embed.h"

WK_EMBED(bench_c_harness, "daemon/bench/c/agent/harness.c");

#define CALLER "wick_caller.c"

/* An #include has no escapes, so the path goes between whichever marks it lacks. */
static bool write_caller(const bench_plan *plan, GError **error) {
    const char *marks = strchr(plan->file, '"') ? "<>" : "\"\"";
    if (strchr(plan->file, marks[1]) || strpbrk(plan->file, "\r\n"))
        return wk_fail(
            error, WK_ERROR_INVALID,
            "C cannot include %s, whose path has a line break, or both \" and >; move it",
            plan->file);
    g_autofree char *text = g_strdup_printf("#include %c%s%c\n"
                                            "static __typeof__(run) *volatile wick_run = run;\n"
                                            "void wick_timed_call(void);\n"
                                            "void wick_timed_call(void) { (void)wick_run(); }\n",
                                            marks[0], plan->file, marks[1]);
    return bench_folder_add(plan->folder, &(bench_file){CALLER, text}, error);
}

static bool plan_c(bench_plan *plan, GError **error) {
    if (!write_caller(plan, error))
        return false;
    g_autofree char *caller = g_build_filename(plan->folder, CALLER, NULL);
    g_autofree char *program = g_build_filename(plan->folder, "benchmark", NULL);
    g_strv_builder_add_many(plan->build, plan->runtime, "-O2", "-g", caller, plan->harness, NULL);
    bench_add_arguments(plan->build, plan);
    /* Wrapping main leaves the file free to have one of its own. */
    g_strv_builder_add_many(plan->build, "-Wl,--wrap=main", "-pthread", "-lm", "-o", program, NULL);
    g_strv_builder_add(plan->command, program);
    return true;
}

const bench_language bench_c = {
    .name = "c",
    .extensions = {".c"},
    .runtime = "cc",
    .files = {{"wick_harness.c", bench_c_harness}, {.name = CALLER}},
    .is_native = true,
    .no_interpreter = "C is compiled before it runs; for unoptimised code, add -- -O0",
    .no_jit_time = "C is compiled before it runs, so no iteration has any",
    .plan = plan_c,
};

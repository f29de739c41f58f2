#include "../internal.h"
#include "wick/embed.h"

WK_EMBED(bench_python_harness, "daemon/bench/python/harness.py");

/* GraalPy takes further options from this, split at vertical tabs, and other Pythons ignore it. */
#define TRUFFLE_VARIABLE "GRAAL_PYTHON_ARGS"

/* Waiting for the compiler on these parts of `import` would add minutes to GraalPy's start. */
#define NOT_IMPORTS "~_find_and_load,~find_spec,~_load_unlocked,~__build_class__"

static bool plan_python(bench_plan *plan, GError **error G_GNUC_UNUSED) {
    if (plan->request->interpreted) {
        plan->variables = g_environ_setenv(plan->variables, "PYTHON_JIT", "0", true);
        plan->variables =
            g_environ_setenv(plan->variables, TRUFFLE_VARIABLE,
                             "--experimental-options\v--engine.Compilation=false", true);
    } else if (plan->request->metric->is_of_jit) {
        g_autofree char *options =
            g_strdup_printf("--experimental-options\v--engine.BackgroundCompilation=false\v"
                            "--engine.CompileOnly=" NOT_IMPORTS "\v"
                            "--engine.TraceCompilation=true\v--log.file=%s/compilations",
                            plan->folder);
        plan->variables = g_environ_setenv(plan->variables, TRUFFLE_VARIABLE, options, true);
    }
    g_strv_builder_add(plan->command, plan->runtime);
    bench_add_arguments(plan->command, plan);
    g_strv_builder_add(plan->command, plan->harness);
    return true;
}

const bench_language bench_python = {
    .name = "python",
    .extensions = {".py"},
    .runtime = "python3",
    .files = {{"wick_harness.py", bench_python_harness}},
    .plan = plan_python,
};

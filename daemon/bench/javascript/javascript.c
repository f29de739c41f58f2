/* JavaScript and WebAssembly, which share Node and a harness. */
#include "../internal.h"
#include "wick/embed.h"

WK_EMBED(bench_node_harness, "daemon/bench/javascript/harness.js");

/* As a library, it gets none of the breakpoints by which types are observed. */
#define HARNESS "node_modules/wick/wick_harness.cjs"

static bool plan_node(bench_plan *plan, GError **error G_GNUC_UNUSED) {
    g_strv_builder_add(plan->command, plan->runtime);
    bench_add_arguments(plan->command, plan);
    if (plan->request->interpreted)
        g_strv_builder_add(plan->command, "--jitless");
    if (plan->request->metric->is_of_jit) {
        g_autofree char *log =
            g_strdup_printf("--redirect-code-traces-to=%s/compilations", plan->folder);
        g_strv_builder_add_many(plan->command, "--trace-opt", "--trace-baseline",
                                "--no-concurrent-recompilation", "--no-concurrent-osr",
                                "--no-concurrent-sparkplug", "--redirect-code-traces", log, NULL);
    }
    g_strv_builder_add(plan->command, plan->harness);
    return true;
}

const bench_language bench_javascript = {
    .name = "javascript",
    .extensions = {".js", ".mjs", ".cjs"},
    .runtime = "node",
    .files = {{HARNESS, bench_node_harness}},
    .is_sampled_from_start = true,
    .plan = plan_node,
};

const bench_language bench_webassembly = {
    .name = "webassembly",
    .extensions = {".wasm"},
    .runtime = "node",
    .files = {{HARNESS, bench_node_harness}},
    .is_sampled_from_start = true,
    .no_interpreter = "Node always compiles WebAssembly; for its baseline compiler alone, add "
                      "-- --liftoff-only",
    .no_jit_time = "V8 has no counter of WebAssembly's compilers that a program can read",
    .no_types = "Wick observes no calls in WebAssembly",
    .plan = plan_node,
};

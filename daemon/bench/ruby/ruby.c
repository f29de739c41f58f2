#include "../internal.h"
#include "wick/embed.h"

WK_EMBED(bench_ruby_harness, "daemon/bench/ruby/harness.rb");

static bool plan_ruby(bench_plan *plan, GError **error G_GNUC_UNUSED) {
    g_strv_builder_add(plan->command, plan->runtime);
    bench_add_arguments(plan->command, plan);
    if (plan->request->interpreted)
        g_strv_builder_add(plan->command, "--disable=jit");
    g_strv_builder_add(plan->command, plan->harness);
    return true;
}

const bench_language bench_ruby = {
    .name = "ruby",
    .extensions = {".rb"},
    .runtime = "ruby",
    .files = {{"wick_harness.rb", bench_ruby_harness}},
    .no_types = "Wick has no agent for Ruby",
    .plan = plan_ruby,
};

#include "../internal.h"
#include "wick/embed.h"

WK_EMBED(bench_java_harness, "daemon/bench/java/WickHarness.java");
WK_EMBED(bench_java_builder, "daemon/bench/java/WickBuilder.java");

/* Otherwise a JVM that is killed leaves a file in /tmp. */
#define NO_SHARED_COUNTERS "-XX:+PerfDisableSharedMem"

/* What the user's arguments or environment put on the class path; may be NULL. */
static const char *given_class_path(char *const *arguments) {
    static const char *const OPTIONS[] = {"-cp", "-classpath", "--class-path", NULL};
    const char *path = g_getenv("CLASSPATH");
    for (char *const *word = arguments; *word; word++) {
        if (g_strv_contains(OPTIONS, *word))
            path = word[1];
        else if (g_str_has_prefix(*word, "--class-path="))
            path = strchr(*word, '=') + 1;
    }
    return path;
}

/* With these, a JVM still calls its mode mixed. */
static bool stops_compilers(char *const *arguments) {
    const char *const *words = (const char *const *)arguments;
    return g_strv_contains(words, "-XX:-UseCompiler") ||
           g_strv_contains(words, "-XX:TieredStopAtLevel=0");
}

static bool plan_java(bench_plan *plan, GError **error G_GNUC_UNUSED) {
    g_autofree char *builder = g_build_filename(plan->folder, "WickBuilder.java", NULL);
    const char *given = given_class_path(plan->request->arguments);
    g_strv_builder_add_many(plan->build, plan->runtime, NO_SHARED_COUNTERS,
                            "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", NULL);
    if (given)
        g_strv_builder_add_many(plan->build, "-cp", given, NULL);
    g_strv_builder_add_many(plan->build, builder, plan->folder, plan->file, NULL);
    bench_add_arguments(plan->build, plan);
    /* In the C locale, a JVM can open no path that is not ASCII. */
    plan->build_variables = g_environ_setenv(NULL, "LC_ALL", "C.UTF-8", true);

    g_strv_builder_add_many(plan->command, plan->runtime, NO_SHARED_COUNTERS, NULL);
    bench_add_arguments(plan->command, plan);
    if (plan->request->interpreted)
        g_strv_builder_add(plan->command, "-Xint");
    if (stops_compilers(plan->request->arguments))
        g_strv_builder_add(plan->command, "-Dwick.interprets=true");
    if (plan->request->metric->is_of_jit)
        g_strv_builder_add(plan->command, "-Xbatch");
    /* The builder writes the class path and main class, which depend on the file's package. */
    g_autofree char *launch = g_strdup_printf("@%s/launch", plan->folder);
    g_strv_builder_add(plan->command, launch);
    return true;
}

const bench_language bench_java = {
    .name = "java",
    .extensions = {".java"},
    .runtime = "java",
    .files = {{"WickHarness.java", bench_java_harness}, {"WickBuilder.java", bench_java_builder}},
    .is_sampled_from_start = true,
    .plan = plan_java,
};

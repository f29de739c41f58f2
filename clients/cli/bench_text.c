/* The lines that start with [NAME] have PolyBench's form, which scripts parse. */
#include <math.h>

#include "bench.h"
#include "terminal.h"
#include "wick/phrase.h"

enum {
    MOST_DECIMALS = 6, /* nanoseconds, of a time in milliseconds */
    COLUMN_COUNT = 8,
    TEXT_COLUMNS = 2,
};

/* Two decimals, or as many as three digits take, so that nothing brief reads as zero. */
static wk_phrase figure(double value) {
    wk_phrase phrase = {"-"};
    double size = fabs(value);
    int decimals = size > 0 && size < 0.1 ? MIN(2 - (int)floor(log10(size)), MOST_DECIMALS) : 2;
    if (!isnan(value))
        g_snprintf(phrase.text, sizeof phrase.text, "%.*f", decimals, value);
    return phrase;
}

static void print_heading(FILE *out, const wk_bench_result *result) {
    const wk_bench_request *request = result->request;
    cli_print_to(out, "::: Starting %s :::", request->path);
    cli_print_to(out, "language:   %s", result->language);
    cli_print_to(out, "size:       %" G_GINT64_FORMAT " bytes", result->size);
    cli_print_to(out, "runtime:    %s", result->runtime);
    cli_print_to(out, "mode:       %s (JIT: %s)", wk_bench_mode_name(request->interpreted),
                 result->jit);
    cli_print_to(out, "metric:     %s", request->metric->name);
    if (!isnan(result->load_ms))
        cli_print_to(out, "load time:  %s ms", figure(result->load_ms).text);
    if (request->warmup)
        fputs("\n::: Running warmup :::\n", out);
}

static void print_iteration(FILE *out, const wk_bench_result *result, const GArray *values) {
    guint last = values->len - 1;
    cli_print_to(out, "[%s] iteration %u: %s %s", result->name, last,
                 figure(g_array_index(values, double, last)).text, result->request->metric->unit);
}

static void print_aggregate(FILE *out, const wk_bench_result *result, const char *phase,
                            const GArray *values) {
    const wk_bench_metric *metric = result->request->metric;
    if (!values->len)
        return;
    fputs("------\n", out);
    cli_print_to(out, "[%s] after %s: %s %s", result->name, phase,
                 figure(wk_bench_summarise(values, metric->aggregate).value).text, metric->unit);
}

void cli_bench_print_event(FILE *out, const wk_bench_result *result, wk_bench_event event) {
    switch (event) {
    case WK_BENCH_LOADED:
        print_heading(out, result);
        break;
    case WK_BENCH_WARMUP_VALUE:
        print_iteration(out, result, result->warmup);
        break;
    case WK_BENCH_WARM:
        print_aggregate(out, result, "warmup", result->warmup);
        fputs("\n::: Running :::\n", out);
        break;
    case WK_BENCH_VALUE:
        print_iteration(out, result, result->iterations);
        break;
    default:
        break;
    }
}

void cli_bench_print_summary(FILE *out, const wk_bench_result *result) {
    const wk_bench_metric *metric = result->request->metric;
    if (result->error) /* a script must not take a part for the whole */
        return;
    print_aggregate(out, result, "run", result->iterations);
    wk_bench_summary summary = wk_bench_summarise(result->iterations, metric->aggregate);
    if (isnan(summary.margin))
        return;
    cli_print_to(out, "median:     %s %s", figure(summary.median).text, metric->unit);
    cli_print_to(out, "spread:     %s to %s %s, standard deviation %s %s",
                 figure(summary.minimum).text, figure(summary.maximum).text, metric->unit,
                 figure(summary.deviation).text, metric->unit);
    cli_print_to(out, "interval:   %s to %s %s (95%% confidence, of the mean)",
                 figure(summary.low).text, figure(summary.high).text, metric->unit);
}

static wk_bench_summary summary_of(const wk_bench_result *result) {
    return wk_bench_summarise(result->iterations, result->request->metric->aggregate);
}

static void add_row(GPtrArray *cells, const wk_bench_result *result, double lowest) {
    wk_bench_summary summary = summary_of(result);
    const char *runtime = result->runtime ? result->runtime : result->request->runtime;
    g_ptr_array_add(cells, g_utf8_make_valid(result->request->path, -1));
    g_ptr_array_add(cells, g_utf8_make_valid(runtime ? runtime : "-", -1));
    double figures[] = {summary.value, summary.margin, summary.median, summary.minimum,
                        summary.maximum};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        g_ptr_array_add(cells, g_strdup(figure(result->error ? NAN : figures[i]).text));
    g_ptr_array_add(cells, result->error ? g_strdup("failed")
                           : lowest > 0  ? g_strdup_printf("%.2fx", summary.value / lowest)
                                         : g_strdup("-"));
}

static void print_table(FILE *out, const GPtrArray *cells) {
    long widths[COLUMN_COUNT] = {0};
    for (guint i = 0; i < cells->len; i++)
        widths[i % COLUMN_COUNT] =
            MAX(widths[i % COLUMN_COUNT], g_utf8_strlen(cells->pdata[i], -1));
    for (guint first = 0; first < cells->len; first += COLUMN_COUNT) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (guint column = 0; column < COLUMN_COUNT; column++) {
            const char *cell = cells->pdata[first + column];
            int padding = (int)(widths[column] - g_utf8_strlen(cell, -1));
            bool is_text = column < TEXT_COLUMNS;
            g_string_append_printf(line, "%*s%s%*s  ", is_text ? 0 : padding, "", cell,
                                   is_text ? padding : 0, "");
        }
        cli_print_to(out, "%s", g_strchomp(line->str));
    }
}

void cli_bench_print_comparison(FILE *out, const GPtrArray *results) {
    static const char *const HEADINGS[COLUMN_COUNT] = {
        "benchmark", "runtime", "after run", "+-95%", "median", "min", "max", "ratio"};
    const wk_bench_metric *metric = ((const wk_bench_result *)results->pdata[0])->request->metric;
    double lowest = NAN;
    for (guint i = 0; i < results->len; i++)
        if (!((const wk_bench_result *)results->pdata[i])->error)
            lowest = fmin(lowest, summary_of(results->pdata[i]).value);
    if (isnan(lowest))
        return;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        g_ptr_array_add(cells, g_strdup(HEADINGS[i]));
    for (guint i = 0; i < results->len; i++)
        add_row(cells, results->pdata[i], lowest);
    fprintf(out, "\n::: Comparison of %s, in %s :::\n", metric->name, metric->unit);
    print_table(out, cells);
}

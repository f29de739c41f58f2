/* A diff for people: the same tables and sentences on a terminal and in Markdown. */
#include "diff.h"
#include "terminal.h"
#include "wick/clock.h"
#include "wick/phrase.h"

enum {
    ROWS_PER_TABLE = 12,
    MOST_VERDICTS = 20,
    MOST_NOTES = 10,
};

static const double SMALLEST_SHOWN = 0.05; /* points, which round to 0.1 */

/* How a name from a file is set off in a sentence. The caller frees the result. */
typedef char *quoter(const char *text);

typedef struct {
    wk_phrase old, new;
    char growth[32], noise[32];
    char *function, *place;
    const char *remark;
} table_row;

static void clear_row(void *data) {
    table_row *row = data;
    g_free(row->function);
    g_free(row->place);
}

static wk_phrase amount(const wk_profile *profile, int64_t ns) {
    int64_t units = (ns + WK_MICROSECOND / 2) / WK_MICROSECOND;
    return profile->untimed ? wk_count_phrase(units, "sample") : wk_time_phrase(units);
}

static wk_phrase amount_and_share(const wk_profile *profile, int64_t ns, double share) {
    wk_phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s %5.1f%%", amount(profile, ns).text, share);
    return phrase;
}

static char *place_of(const wk_frame *frame) {
    return frame->line && *frame->file ? g_strdup_printf("%s:%u", frame->file, frame->line)
                                       : g_strdup(frame->file);
}

static const char *remark_on(const wk_function_change *row) {
    static const char *const remarks[][2] = {
        [WK_VERDICT_PASSED] = {"", ""},
        [WK_VERDICT_UNCLEAR] = {"within noise", "within noise, with callees"},
        [WK_VERDICT_FAILED] = {"FAILED", "FAILED, with callees"},
    };
    const wk_change *change = wk_telling_change(row);
    return remarks[change->verdict][change == &row->total];
}

/* The table_row of one measure, and how many more there would be. */
static GArray *make_table(const cli_comparison *compared, wk_measure measure, guint *left_out) {
    GArray *table = g_array_new(false, false, sizeof(table_row));
    g_array_set_clear_func(table, clear_row);
    *left_out = 0;
    for (guint i = 0; i < compared->diff->functions->len; i++) {
        const wk_function_change *from =
            &g_array_index(compared->diff->functions, wk_function_change, i);
        const wk_change *change = wk_telling_change(from);
        if (from->measure != measure || (!change->verdict && fabs(change->growth) < SMALLEST_SHOWN))
            continue;
        if (table->len == ROWS_PER_TABLE) {
            ++*left_out;
            continue;
        }
        table_row row = {.old = amount_and_share(compared->old, change->old_ns, change->old_share),
                         .new = amount_and_share(compared->new, change->new_ns, change->new_share),
                         .function = g_strdup(cli_diff_function_name(from->frame, compared->new)),
                         .place = place_of(from->frame),
                         .remark = remark_on(from)};
        g_snprintf(row.growth, sizeof row.growth, "%+.1f", change->growth);
        g_snprintf(row.noise, sizeof row.noise, "%.1f", change->noise);
        g_array_append_val(table, row);
    }
    return table;
}

static const char *title_of(wk_measure measure) {
    return measure == WK_MEASURE_CPU ? "CPU" : "Waiting";
}

static const char *unit_of(const wk_diff *diff, wk_measure measure) {
    if (diff->options.absolute)
        return "Self time; changes are in percent of the old CPU time and waiting together";
    return measure == WK_MEASURE_CPU
               ? "Self time; changes are in points of the share of CPU time"
               : "Self time; changes are in points of the share of CPU time and waiting together";
}

static char *describe_totals(const cli_comparison *compared, wk_measure measure) {
    int64_t old_ns = compared->diff->old_ns[measure], new_ns = compared->diff->new_ns[measure];
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: %s to %s", title_of(measure), amount(compared->old, old_ns).text,
                    amount(compared->new, new_ns).text);
    if (old_ns && compared->old->untimed == compared->new->untimed)
        g_string_append_printf(text, " (%+.1f%%)", 100 * ((double)new_ns / (double)old_ns - 1));
    return g_string_free(text, false);
}

static bool has_time(const wk_diff *diff, wk_measure measure) {
    return measure == WK_MEASURE_CPU || diff->old_ns[measure] || diff->new_ns[measure];
}

static char *describe_fault(const cli_comparison *compared, const char *subject,
                            const wk_change *change) {
    g_autofree char *growth =
        compared->diff->options.absolute
            ? g_strdup_printf("%s to %s, by %.1f%% of the old total",
                              amount(compared->old, change->old_ns).text,
                              amount(compared->new, change->new_ns).text, change->growth)
            : g_strdup_printf("%.1f%% to %.1f%%", change->old_share, change->new_share);
    if (change->verdict == WK_VERDICT_FAILED)
        return g_strdup_printf("failed: %s grew from %s; the limit is %g", subject, growth,
                               compared->diff->options.threshold);
    return g_strdup_printf("unclear: %s grew from %s, but noise could explain that; record for "
                           "longer",
                           subject, growth);
}

/* Sentences about what has the diff's own verdict. */
static GPtrArray *make_verdicts(const cli_comparison *compared, quoter *quote) {
    const wk_diff *diff = compared->diff;
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    if (diff->verdict == WK_VERDICT_PASSED) {
        g_ptr_array_add(lines, g_strdup_printf("passed: nothing grew by more than %g%s",
                                               diff->options.threshold,
                                               diff->options.absolute ? "%" : " points"));
        return lines;
    }
    if (diff->overall.verdict == diff->verdict)
        g_ptr_array_add(lines, describe_fault(compared, "the total", &diff->overall));
    for (guint i = 0; i < diff->functions->len && lines->len < MOST_VERDICTS; i++) {
        const wk_function_change *row = &g_array_index(diff->functions, wk_function_change, i);
        const wk_change *change = wk_telling_change(row);
        if (change->verdict != diff->verdict)
            break;
        g_autofree char *name = quote(cli_diff_function_name(row->frame, compared->new));
        g_autofree char *subject = g_strdup_printf(
            "%s %s%s", row->measure == WK_MEASURE_CPU ? "CPU time in" : "waiting in", name,
            change == &row->total ? " and its callees" : "");
        g_ptr_array_add(lines, describe_fault(compared, subject, change));
    }
    return lines;
}

void cli_diff_say_verdict(const cli_comparison *compared) {
    g_autoptr(GPtrArray) lines = make_verdicts(compared, g_strdup);
    for (guint i = 0; i < lines->len; i++)
        cli_say("%s", (const char *)lines->pdata[i]);
}

static void print_table(const cli_comparison *compared, wk_measure measure) {
    guint left_out;
    g_autoptr(GArray) table = make_table(compared, measure, &left_out);
    g_autofree char *totals = describe_totals(compared, measure);
    putchar('\n');
    cli_print("%s", totals);
    if (!table->len)
        return;
    int width = compared->old->untimed || compared->new->untimed ? 25 : 16;
    cli_print("%s", unit_of(compared->diff, measure));
    cli_print("  %*s  %*s  %7s  %6s  %s", width, "old", width, "new", "change", "noise",
              "function");
    for (guint i = 0; i < table->len; i++) {
        const table_row *row = &g_array_index(table, table_row, i);
        g_autofree char *place = *row->place ? g_strdup_printf(" (%s)", row->place) : g_strdup("");
        cli_print("  %*s  %*s  %7s  %6s  %s%s%s%s", width, row->old.text, width, row->new.text,
                  row->growth, row->noise, row->function, place, *row->remark ? "  <- " : "",
                  row->remark);
    }
    if (left_out)
        cli_print("  and %s", wk_count_phrase(left_out, "more function").text);
}

/* What a reader of the figures should know about either file, each said once. */
static GPtrArray *make_notes(const cli_comparison *compared) {
    GPtrArray *notes = g_ptr_array_new();
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *const notices[] = {compared->old->notices, compared->new->notices};
    for (size_t side = 0; side < G_N_ELEMENTS(notices); side++)
        for (guint i = 0; i < notices[side]->len && notes->len < MOST_NOTES; i++)
            if (g_hash_table_add(said, notices[side]->pdata[i]))
                g_ptr_array_add(notes, notices[side]->pdata[i]);
    if (compared->old->untimed || compared->new->untimed)
        g_ptr_array_add(notes, "each count is taken for a sample, so noise is understated if they "
                               "are microseconds, as in Wick's .folded");
    return notes;
}

void cli_diff_text(const cli_comparison *compared) {
    cli_print("Old: %s", compared->old_name);
    cli_print("New: %s", compared->new_name);
    g_autoptr(GPtrArray) notes = make_notes(compared);
    for (guint i = 0; i < notes->len; i++)
        cli_print("Note: %s", (const char *)notes->pdata[i]);
    for (int measure = 0; measure < WK_MEASURE_COUNT; measure++)
        if (has_time(compared->diff, measure))
            print_table(compared, measure);
}

/* Nothing in a code span is markup, a link or a mention. Only a table looks inside, for pipes, and
 * its parsers disagree on a backslash before an escaped one, so a space parts the two. */
static char *code_span(const char *text, bool in_table) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) content = g_string_new("");
    size_t backticks = 0, most_backticks = 0;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        backticks = character == '`' ? backticks + 1 : 0;
        most_backticks = MAX(most_backticks, backticks);
        if (in_table && character == '|')
            g_string_append(content, at > valid && at[-1] == '\\' ? " \\" : "\\");
        g_string_append_unichar(content, g_unichar_isprint(character) ? character : ' ');
    }
    g_autofree char *fence = g_strnfill(most_backticks + 1, '`');
    const char *padding = most_backticks ? " " : "";
    return g_strconcat(fence, padding, content->str, padding, fence, NULL);
}

static char *code_in_text(const char *text) {
    return code_span(text, false);
}

static void write_markdown_table(const cli_comparison *compared, wk_measure measure, FILE *out) {
    guint left_out;
    g_autoptr(GArray) table = make_table(compared, measure, &left_out);
    g_autofree char *totals = describe_totals(compared, measure);
    fprintf(out, "\n#### %s\n", totals);
    if (!table->len)
        return;
    fprintf(out,
            "\n%s.\n\n| Function | Place | Old | New | Change | Noise | |\n"
            "|---|---|--:|--:|--:|--:|---|\n",
            unit_of(compared->diff, measure));
    for (guint i = 0; i < table->len; i++) {
        const table_row *row = &g_array_index(table, table_row, i);
        g_autofree char *function = code_span(row->function, true);
        g_autofree char *place = *row->place ? code_span(row->place, true) : g_strdup("");
        fprintf(out, "| %s | %s | %s | %s | %s | %s | %s |\n", function, place, row->old.text,
                row->new.text, row->growth, row->noise, row->remark);
    }
    if (left_out)
        fprintf(out, "\nAnd %s.\n", wk_count_phrase(left_out, "more function").text);
}

void cli_diff_markdown(const cli_comparison *compared, FILE *out) {
    g_autofree char *old_name = code_in_text(compared->old_name);
    g_autofree char *new_name = code_in_text(compared->new_name);
    fprintf(out, "### Profile changes from %s to %s\n", old_name, new_name);
    if (cli_diff_has_gate(compared->diff)) {
        g_autoptr(GPtrArray) lines = make_verdicts(compared, code_in_text);
        putc('\n', out);
        for (guint i = 0; i < lines->len; i++)
            fprintf(out, "- %s\n", (const char *)lines->pdata[i]);
    }
    for (int measure = 0; measure < WK_MEASURE_COUNT; measure++)
        if (has_time(compared->diff, measure))
            write_markdown_table(compared, measure, out);
    g_autoptr(GPtrArray) notes = make_notes(compared);
    for (guint i = 0; i < notes->len; i++) {
        g_autofree char *note = code_in_text(notes->pdata[i]);
        fprintf(out, "\nNote: %s\n", note);
    }
}

#include "trace.h"

/* XML 1.0 has no way to write most control characters. */
static char *escaped(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) clean = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool is_allowed =
            !g_unichar_iscntrl(character) && character != 0xfffe && character != 0xffff;
        g_string_append_unichar(clean, is_allowed ? character : 0xfffd);
    }
    return g_markup_escape_text(clean->str, -1);
}

static void write_case(GString *out, const wk_trace_case *each, const char *suite) {
    g_autofree char *title = escaped(each->title);
    g_string_append_printf(out, "    <testcase classname=\"%s\" name=\"%s\">", suite, title);
    if (!each->was_tried)
        g_string_append(out, "<skipped message=\"not reached\"/>");
    for (guint i = 0; i < each->mismatches->len; i++) {
        g_autofree char *text = escaped(each->mismatches->pdata[i]);
        if (!i)
            g_string_append_printf(out, "<failure message=\"%s:%s\">", suite, text);
        g_string_append_printf(out, "%s:%s\n", suite, text);
    }
    g_string_append(out, each->mismatches->len ? "</failure></testcase>\n" : "</testcase>\n");
}

GString *wk_trace_report_junit(const wk_trace_report *report, const char *name, double seconds) {
    g_autofree char *suite = escaped(name);
    g_autoptr(GString) cases = g_string_new(NULL);
    guint failures = 0, skipped = 0;
    for (guint i = 0; i < report->cases->len; i++) {
        const wk_trace_case *each = &g_array_index(report->cases, wk_trace_case, i);
        failures += each->mismatches->len > 0;
        skipped += !each->was_tried;
        write_case(cases, each, suite);
    }
    GString *out = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    g_string_append_printf(out,
                           "  <testsuite name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"0\" "
                           "skipped=\"%u\" time=\"%.3f\">\n%s  </testsuite>\n</testsuites>\n",
                           suite, report->cases->len, failures, skipped, seconds, cases->str);
    return out;
}

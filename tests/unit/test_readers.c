#include <zlib.h>

#include "check.h"
#include "reader_samples.h"
#include "wick/format.h"

static wk_profile *read_sample(GBytes *bytes, GError **error) {
    return wk_profile_read_bytes("f", g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                 error);
}

/* The stacks as "main 3|main;work 5", after "cut off|" if so; or else the error. */
static char *describe(GBytes *bytes) {
    g_autoptr(GError) error = NULL;
    g_autoptr(wk_profile) profile = read_sample(bytes, &error);
    if (!profile)
        return g_strdup(error->message);
    g_autofree char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    fputs(profile->cut_off ? ";cut off\n" : "", out);
    wk_format_named("folded", NULL)
        ->write(profile, &(wk_write_options){.clock = WK_CLOCK_WALL}, out);
    fclose(out);
    g_autoptr(GRegex) thread = g_regex_new("^[^;]*;", G_REGEX_MULTILINE, 0, NULL);
    char *stacks = g_regex_replace_literal(thread, text, -1, 0, "", 0, NULL);
    return g_strdelimit(g_strchomp(stacks), "\n", '|');
}

#define CHECK_BYTES(bytes, pattern) check_bytes(bytes, pattern, __LINE__)
#define CHECK_TEXT(text, pattern) check_bytes(text_sample(text), pattern, __LINE__)

/* Frees the bytes. The pattern may have `*`. */
static void check_bytes(GBytes *bytes, const char *pattern, unsigned line) {
    g_autofree char *result = describe(bytes);
    check_string(g_pattern_match_simple(pattern, result) ? pattern : result, pattern, "the result",
                 __FILE__, line);
    g_bytes_unref(bytes);
}

static GBytes *repeated(const char *start, const char *middle, int count, const char *end) {
    g_autoptr(GString) text = g_string_new(start);
    while (count--)
        g_string_append(text, middle);
    return text_sample(g_string_append(text, end)->str);
}

/* Frees `plain`. */
static GBytes *gzipped(GBytes *plain) {
    z_stream zlib = {0};
    deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    zlib.next_in = (Bytef *)g_bytes_get_data(plain, NULL);
    zlib.avail_in = (uInt)g_bytes_get_size(plain);
    zlib.avail_out = (uInt)deflateBound(&zlib, zlib.avail_in);
    Bytef *packed = zlib.next_out = g_malloc(zlib.avail_out);
    deflate(&zlib, Z_FINISH);
    deflateEnd(&zlib);
    g_bytes_unref(plain);
    return g_bytes_new_take(packed, zlib.total_out);
}

static void every_format_gives_its_stacks(void) {
    g_autoptr(GPtrArray) samples = reader_samples();
    for (guint i = 0; i < samples->len; i++) {
        CHECK_BYTES(g_bytes_ref(samples->pdata[i]), "main 3|main;work 5");
        CHECK_BYTES(gzipped(gzipped(g_bytes_ref(samples->pdata[i]))), "main 3|main;work 5");
    }
}

#define X(name, start, length) "{'ph':'X','name':'" name "','ts':" #start ",'dur':" #length "}"
#define B(name, time) "{'ph':'B','name':'" name "','ts':" #time "}"
#define E(name, time) "{'ph':'E','name':'" name "','ts':" #time "}"

static void overlapping_calls_count_each_instant_once(void) {
    CHECK_TEXT("[" X("a", 0, 10) "," X("b", 1, 10) "]", "a 1|a;b 10");
    CHECK_TEXT("[" X("a", 0, 10) "," X("b", 9, 10) "]", "a 9|b 10");
    CHECK_TEXT("[" X("a", 0, 10) "," X("b", 1, 12) "," X("c", 11, 1) "]", "a 1|a;b 11|a;b;c 1");
    CHECK_TEXT("[" X("b", 0, 1) "," X("a", 0, 2) "]", "a 1|a;b 1");
}

static void marks_pair_in_any_order(void) {
    CHECK_TEXT("[" B("a", 0) "," B("b", 2) "," E("a", 2) "," E("b", 5) "]", "a 2|b 3");
    CHECK_TEXT("[" B("a", 0) "," B("b", 1) "," E("a", 4) "," E("b", 4) "]", "a 1|a;b 3");
    CHECK_TEXT("[" B("a", 0) "," E("b", 1) "," B("b", 1) "," E("a", 4) "]", "a 4");
    CHECK_TEXT("[" B("a", 0) "," B("a", 1) "," E("", 2) "," E("other", 4) "]", "a 3|a;a 1");
    CHECK_TEXT("[" E("z", 0) "," B("a", 1) "," X("b", 2, 3) "]", "a 1|a;b 3");
}

static void times_keep_their_nanoseconds(void) {
    g_autoptr(GBytes) bytes =
        text_sample("[" X("a", 1700000000000000.001, 1) "," X("b", 1700000000000000.004, 1) "]");
    g_autoptr(wk_profile) profile = read_sample(bytes, NULL);
    CHECK_INT(profile->origin_unix_us, 1700000000000000);
    CHECK_INT(((wk_chunk *)profile->chunks->pdata[0])->samples[0].wall_ns, 3);
}

static void check_label(const char *label, const char *expected) {
    g_autofree char *text = g_strdup_printf("%s 1\n", label);
    g_autoptr(wk_profile) profile = wk_profile_read_bytes("f", text, strlen(text), NULL);
    const wk_frame *frame = wk_frame_at(profile->table, 1);
    g_autofree char *actual = g_strdup_printf("%s|%s|%u|%s", frame->name, frame->file, frame->line,
                                              wk_category_name(frame->category));
    CHECK_STRING(actual, expected);
}

static void names_are_sorted_by_their_structure(void) {
    check_label("cann/scanner.py(7): aclnnAdd", "aclnnAdd|cann/scanner.py|7|own");
    check_label("my_torch/a.py(1): f", "f|my_torch/a.py|1|own");
    check_label("torch_npu/a.py(1): f", "f|torch_npu/a.py|1|library");
    check_label("f (/env/site-packages/a.py:2)", "f|/env/site-packages/a.py|2|library");
    check_label("f(int) (/a (copy)/b.cc:2)", "f(int)|/a (copy)/b.cc|2|own");
    check_label("get (x) (node:fs:9)", "get (x)|node:fs|9|stdlib");
    check_label("scanner", "scanner||0|unknown");
    check_label("aclaim", "aclaim||0|unknown");
    check_label("my::aten::add", "my::aten::add||0|unknown");
    check_label("aclrtMemcpy", "aclrtMemcpy||0|accelerator");
    check_label("<built-in method get of dict object at 0xff>",
                "<built-in method get of dict object>||0|own");
}

static void a_waiting_leaf_is_a_state_again(void) {
    g_autoptr(GBytes) bytes = text_sample("main;(waiting: io) 7\n");
    g_autoptr(wk_profile) profile = read_sample(bytes, NULL);
    const wk_total *total = &g_array_index(profile->totals, wk_total, 0);
    CHECK_INT(total->state, WK_STATE_IO);
    CHECK_INT(total->cpu_ns, 0);
    CHECK_STRING(
        wk_frame_at(profile->table, wk_stack_at(profile->table, total->stack)->frame)->name,
        "main");
}

static GBytes *cut_before(const char *text, const char *first_lost) {
    g_autofree char *kept = g_strndup(text, (size_t)(strstr(text, first_lost) - text));
    return text_sample(kept);
}

static void a_cut_off_file_gives_what_it_holds(void) {
    CHECK_TEXT("[" X("a", 0, 2) ",{'ph':'X','name':'b','ts':2,'dur':10", "cut off|a 2");
    CHECK_TEXT("[{'ph':'X'", "*cut off before its first sample*");
    CHECK_TEXT("a;b 2\na;", "cut off|a;b 2");
    CHECK_BYTES(cut_before(CPUPROFILE_SAMPLE, "5,-1]"), "cut off|main 3");
    CHECK_BYTES(cut_before(CPUPROFILE_SAMPLE, "'startTime"), "cut off|main 1|main;work 2");
    CHECK_BYTES(cut_before(PROFILED_TRACE_SAMPLE, "]\n"), "cut off|main 3|main;work 5");
    CHECK_BYTES(cut_before(EVENTED_SAMPLE, "{'name':'work"), "cut off|main 3|main;(frame 1) 5");
    CHECK_BYTES(cut_before(PERF_SAMPLE, "+0x2c"), "cut off|main 3");
    CHECK_BYTES(g_bytes_new(PPROF_SAMPLE, sizeof PPROF_SAMPLE - 3),
                "cut off|main 3|main;[unknown] 5");
}

static void an_error_gives_the_position_and_the_cause(void) {
    CHECK_TEXT("[\r\n" X("a", 0, 1) ",\r\n{'ts': oops}]",
               "*f: line 3, column 8: the JSON is damaged*");
    CHECK_TEXT("[{'ph':'X',\n'ts':[]}]", "*line 2, column 6: expected a number after \"ts\"*");
    CHECK_TEXT("[" X("a", 0, 1) "] more", "*line 1, column *trailing garbage*");
    CHECK_TEXT("[" X("a", 0, 1e17) "]", "*line 1, column *too large*");
    CHECK_TEXT("[{'a':1}]", "*not a trace*");
    CHECK_TEXT("{'nodes':[{'id':1}],'samples':[7],'timeDeltas':[1]}", "*sample 1 is in node 7*");
    CHECK_TEXT("{'nodes':[{'id':1,'parent':1}],'samples':[1]}", "*node 1 is its own ancestor*");
    CHECK_TEXT("{'profiles':[{'samples':[[4]],'weights':[1]}]}", "*frame 4 is used*");
    CHECK_TEXT("a;b 1\n\na;c\na;d 2\n", "*line 3: it does not end in a weight*");
    CHECK_TEXT("a;b 1\na;c -2\n", "*line 2: a weight is negative*");
    CHECK_TEXT("job 1 5.0: 1 cpu-clock:\n\t1 f (a)\nWarning!\n", "*line 3: it is neither*");
    CHECK_TEXT("Dear reader,\nthis is no profile.\nPage 1\n", "*not a profile that Wick knows*");
    CHECK_TEXT("PERFILE2", "*perf script -i*");
    CHECK_BYTES(g_bytes_new("a\0;\0b\0 \0001\0", 10), "*UTF-16 without a byte order mark*");
    g_autoptr(GString) pprof = g_string_new_len(PPROF_SAMPLE, sizeof PPROF_SAMPLE - 1);
    pprof->str[9] = 9;
    CHECK_BYTES(g_bytes_new(pprof->str, pprof->len), "*byte 6 of the pprof data: location 9*");
    CHECK_BYTES(database_sample("CREATE TABLE STRING_IDS (id, value);"
                                "CREATE TABLE PYTORCH_API (startNs, endNs, globalTid, name);"
                                "INSERT INTO PYTORCH_API VALUES (1, 2, 1, 1), (1, 'x', 1, 1)"),
                "*row 2 of PYTORCH_API: endNs is \"x\"*");
}

static void input_past_a_limit_is_refused(void) {
    CHECK_BYTES(repeated("", "f;", 99999, "g 1"), "f;f;*;g 1");
    CHECK_BYTES(repeated("", "f;", 100000, "g 1"), "*line 1: *more than 100000 frames*");
    CHECK_BYTES(repeated("{'a':", "[", 300000, ""), "*column 2000*nests more than*");
    CHECK_BYTES(repeated("{'head':", "{'functionName':'f','hitCount':0,'children':[", 50000,
                         "{'id':1,'functionName':'g','hitCount':2,"),
                "cut off|*g 2");
    CHECK_BYTES(gzipped(repeated("[", "                ", 3 << 20, "]")), "*expands to over*");
    CHECK_BYTES(database_sample("CREATE VIEW STRING_IDS AS WITH RECURSIVE t (id, value) AS"
                                " (SELECT 1, 1 UNION ALL SELECT id, value FROM t) SELECT * FROM t"),
                "*not one of the Ascend*");
}

CHECK_MAIN(TEST(every_format_gives_its_stacks), TEST(overlapping_calls_count_each_instant_once),
           TEST(marks_pair_in_any_order), TEST(times_keep_their_nanoseconds),
           TEST(names_are_sorted_by_their_structure), TEST(a_waiting_leaf_is_a_state_again),
           TEST(a_cut_off_file_gives_what_it_holds),
           TEST(an_error_gives_the_position_and_the_cause), TEST(input_past_a_limit_is_refused))

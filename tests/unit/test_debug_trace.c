#include <string.h>

#include "../../daemon/debug/trace/values.h"
#include "check.h"

static wk_trace *parse(const char *text, GError **error) {
    return wk_trace_parse("t", text, strlen(text), error);
}

static void a_trace_reads_back_as_it_is_written(void) {
    static const char CLEAN[] = "SUSPEND\n\n"
                                "STOP 3 UNWIND \"f\"\n"
                                "    OPEN_SCOPE partial\n"
                                "        MEMBER structured \"struct box\" \"b\" buggy\n"
                                "            MEMBER char \"char\" \"c\" \" \" buggy\n"
                                "            MEMBER any \"\" \"#\"\n"
                                "        END_MEMBERS\n"
                                "        MEMBER exact \"str\" \"s\" a\"b\n"
                                "    OPEN_SCOPE \"partial\" partial\n"
                                "        MEMBER unavailable \"int\" \"u\"\n\n"
                                "BREAK 4 KILL \"g\"\n";
    g_autoptr(wk_trace) trace = parse("\xef\xbb\xbf# it's \"odd\r\nSUSPEND\r\n\r\n"
                                      "\tSTOP\t3  UNWIND f \r\nOPEN_SCOPE partial\n"
                                      "MEMBER structured \"struct box\" b buggy\n"
                                      "MEMBER char char c \" \"\nMEMBER any \"\" #\nEND_MEMBERS\n"
                                      "MEMBER exact str s a\"b\nOPEN_SCOPE partial partial\n"
                                      "MEMBER unavailable int u\nBREAK 4 KILL g",
                                      NULL);
    CU_ASSERT_PTR_NOT_NULL_FATAL(trace);
    g_autoptr(GString) text = wk_trace_text(trace);
    CHECK_STRING(text->str, CLEAN);
}

#define SCOPE "STOP 1 NONE f\nOPEN_SCOPE\n"

static void a_malformed_trace_names_its_line(void) {
    static const char *const CASES[][2] = {
        {"\nHALT", "t:2: 'HALT' is no directive"},
        {"BREAK 0 NONE f", "t:1: '0' is no line number"},
        {"BREAK 1 GO f", "t:1: 'GO' is no action"},
        {"BREAK 1 NONE", "t:1: BREAK lacks its function name"},
        {"BREAK 1 NONE f g", "t:1: 'g' does not belong"},
        {"BREAK 1 NONE \"f", "t:1: a quote is not closed"},
        {"BREAK 1 NONE f\nSTOP 1 NONE f", "t:2: two stops in a row"},
        {"BREAK 1 NONE f\nSUSPEND", "t:2: SUSPEND can only"},
        {"OPEN_SCOPE", "t:1: OPEN_SCOPE needs"},
        {"BREAK 1 NONE f\nMEMBER any a b", "t:2: MEMBER needs"},
        {SCOPE "OPEN_SCOPE a partail", "t:3: 'partail' does not belong"},
        {SCOPE "MEMBER int int a 1 bugy", "t:3: 'bugy' does not belong"},
        {SCOPE "MEMBER any int a buggy", "t:3: 'buggy' does not belong"},
        {SCOPE "MEMBER int int a 1.5", "t:3: '1.5' is no int value"},
        {SCOPE "MEMBER char char a ab", "t:3: 'ab' is no char value"},
        {SCOPE "MEMBER float32 float a x", "t:3: 'x' is no float32 value"},
        {SCOPE "END_MEMBERS", "t:3: END_MEMBERS has no"},
        {SCOPE "MEMBER structured a b\n\n", "t:3: the structured member 'b' of line 3"},
        {SCOPE "MEMBER structured a b\nOPEN_SCOPE", "t:4: the structured member 'b' of line 3"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(wk_trace) trace G_GNUC_UNUSED = parse(CASES[i][0], &error);
        g_autofree char *start = g_strndup(error ? error->message : "", strlen(CASES[i][1]));
        CHECK_STRING(start, CASES[i][1]);
    }
}

static void deep_nesting_is_refused(void) {
    g_autoptr(GString) text = g_string_new(SCOPE);
    for (int i = 0; i < 100000; i++)
        g_string_append(text, "MEMBER structured a b\n");
    g_autoptr(GError) error = NULL;
    CU_ASSERT_PTR_NULL(parse(text->str, &error));
    CHECK_STRING(error->message, "t:67: members nest more than 64 deep");
}

static void check_types(const char *const (*pairs)[2], size_t count, bool match) {
    for (size_t i = 0; i < count; i++)
        if (trace_types_match(pairs[i][0], pairs[i][1]) != match ||
            trace_types_match(pairs[i][1], pairs[i][0]) != match)
            CHECK_STRING(pairs[i][0], match ? pairs[i][1] : "no match");
}

static void equivalent_spellings_are_one_type(void) {
    static const char *const SAME[][2] = {
        {"long unsigned int", "unsigned long"},
        {"short", "signed short int"},
        {"unsigned", "unsigned int"},
        {"char const *", "const char*"},
        {"struct box", "box"},
        {"_Bool", "bool"},
        {"(unsigned int)[3]", "unsigned int [3]"},
        {"int[3]*", "int (*)[3]"},
        {"void()*", "void (*)(void)"},
        {"void(...)*", "void (*)()"},
        {"(int(int, ...))*", "int (*)(int, ...)"},
        {"void(int(long int)*)*[2]", "void (*[2])(int (*)(long))"},
        {"a<b<long int>>", "a<b<long> >"},
    };
    static const char *const DIFFERENT[][2] = {
        {"long", "long long"},
        {"int", "unsigned int"},
        {"char", "signed char"},
        {"long double", "double"},
        {"const char *", "char *const"},
        {"int *[3]", "int (*)[3]"},
        {"int[2]", "int[3]"},
        {"void()*", "void(...)*"},
        {"(i32, u8)", "i32, u8"},
        {"&mut a", "&muta"},
        {"int", ""},
        {"((((", "(*)("},
    };
    check_types(SAME, G_N_ELEMENTS(SAME), true);
    check_types(DIFFERENT, G_N_ELEMENTS(DIFFERENT), false);
}

static bool matches(trace_kind kind, const char *value, wk_value_kind found, const char *text,
                    const char *exact) {
    return trace_value_matches(
        &(trace_member){.kind = kind, .value = value},
        &(wk_debug_value){.kind = found, .text = text, .exact = exact ? exact : text});
}

static void values_compare_by_kind(void) {
    CU_ASSERT(matches(TRACE_INT, "+0018446744073709551616", WK_VALUE_INTEGER,
                      "18446744073709551616", NULL));
    CU_ASSERT(!matches(TRACE_INT, "18446744073709551617", WK_VALUE_INTEGER, "18446744073709551616",
                       NULL));
    CU_ASSERT(!matches(TRACE_INT, "12", WK_VALUE_STRING, "'12'", "12"));
    CU_ASSERT(matches(TRACE_INT, "55", WK_VALUE_CHARACTER, "55 '7'", "7"));
    CU_ASSERT(!matches(TRACE_INT, "7", WK_VALUE_CHARACTER, "55 '7'", "7"));
    CU_ASSERT(matches(TRACE_CHAR, "7", WK_VALUE_CHARACTER, "55 '7'", "7"));
    CU_ASSERT(matches(TRACE_FLOAT32, "16777217", WK_VALUE_FLOAT, "16777216.0", NULL));
    CU_ASSERT(!matches(TRACE_FLOAT64, "16777217", WK_VALUE_FLOAT, "16777216.0", NULL));
    CU_ASSERT(matches(TRACE_FLOAT64, "0.5000009", WK_VALUE_FLOAT, "0.5", NULL));
    CU_ASSERT(!matches(TRACE_FLOAT64, "0.500002", WK_VALUE_FLOAT, "0.5", NULL));
    CU_ASSERT(!matches(TRACE_FLOAT64, "1", WK_VALUE_FLOAT, "NaN", NULL));
    CU_ASSERT(matches(TRACE_ADDRESS, "0xAB", WK_VALUE_ADDRESS, "0xab \"x\"", "0xab"));
    CU_ASSERT(!matches(TRACE_ADDRESS, "0x0ab", WK_VALUE_ADDRESS, "0xab", NULL));
    CU_ASSERT(matches(TRACE_EXACT, "0xKbfffc000000000000000", WK_VALUE_FLOAT, "-1.5", NULL));
    CU_ASSERT(!matches(TRACE_EXACT, "0xKbfffc000000000000001", WK_VALUE_FLOAT, "-1.5", NULL));
    CU_ASSERT(!matches(TRACE_EXACT, "SNaN", WK_VALUE_FLOAT, "NaN", NULL));
}

static void functions_lose_their_qualifiers(void) {
    static const char *const CASES[][2] = {
        {"a::B<c::d>::f<g::h>(i::j)", "f"},
        {"A.b", "b"},
        {"f.<locals>.<lambda>", "<lambda>"},
        {"<module>", "<module>"},
        {"", ""},
        {"A::operator<", "operator<"},
        {"(anonymous)", "(anonymous)"},
        {"a::{closure#0}", "{closure#0}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *name = trace_unqualified_name(CASES[i][0]);
        CHECK_STRING(name, CASES[i][1]);
    }
}

CHECK_MAIN(TEST(a_trace_reads_back_as_it_is_written), TEST(a_malformed_trace_names_its_line),
           TEST(deep_nesting_is_refused), TEST(equivalent_spellings_are_one_type),
           TEST(values_compare_by_kind), TEST(functions_lose_their_qualifiers))

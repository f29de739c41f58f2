/* What every unit test program shares. A file lists its tests in CHECK_MAIN. */
#pragma once

#include <CUnit/Basic.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

/* These print both sides of a failed comparison, which CUnit's own macros do not. */
#define CHECK_INT(actual, expected) check_int(actual, expected, #actual, __FILE__, __LINE__)
#define CHECK_STRING(actual, expected) check_string(actual, expected, #actual, __FILE__, __LINE__)

static inline void check_int(int64_t actual, int64_t expected, const char *text, const char *file,
                             unsigned line) {
    g_autofree char *message =
        g_strdup_printf("%s is %" PRId64 ", expected %" PRId64, text, actual, expected);
    CU_assertImplementation(actual == expected, line, message, file, "", CU_FALSE);
}

static inline void check_string(const char *actual, const char *expected, const char *text,
                                const char *file, unsigned line) {
    g_autofree char *message =
        g_strdup_printf("%s is \"%s\", expected \"%s\"", text, actual ? actual : "(null)",
                        expected ? expected : "(null)");
    CU_assertImplementation(g_strcmp0(actual, expected) == 0, line, message, file, "", CU_FALSE);
}

/* Counts the running test as skipped, and gives the reason as printf would. */
#define SKIP(format, ...)                                                                          \
    do {                                                                                           \
        printf("%s skipped: " format "\n", CU_get_current_test()->pName, ##__VA_ARGS__);           \
        CU_get_run_summary()->nTestsInactive++;                                                    \
        CU_get_run_summary()->nTestsRun--;                                                         \
    } while (0)

#define TEST(function)                                                                             \
    { #function, function }

/* CU_basic_run_tests succeeds even when assertions fail, so the status comes from their count. */
#define CHECK_MAIN(...)                                                                            \
    int main(void) {                                                                               \
        CU_TestInfo tests[] = {__VA_ARGS__, CU_TEST_INFO_NULL};                                    \
        CU_SuiteInfo suites[] = {{.pName = __FILE__, .pTests = tests}, CU_SUITE_INFO_NULL};        \
        if (CU_initialize_registry() || CU_register_suites(suites))                                \
            return 2;                                                                              \
        CU_basic_run_tests();                                                                      \
        unsigned failures = CU_get_number_of_failures();                                           \
        CU_cleanup_registry();                                                                     \
        return failures ? 1 : 0;                                                                   \
    }

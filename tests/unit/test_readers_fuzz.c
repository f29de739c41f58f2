/* Damages each sample file in seeded ways. FUZZ_SEED and FUZZ_ROUNDS give another or longer run. */
#include "check.h"
#include "reader_contract.h"
#include "reader_samples.h"
#include "turbo_sample.h"

static const char *const WORDS[] = {"-1",
                                    "0",
                                    "4294967295",
                                    "9223372036854775807",
                                    "3999999999999999",
                                    "1e400",
                                    "-1e300",
                                    "0.5",
                                    "null",
                                    "[",
                                    "]",
                                    "{",
                                    "}",
                                    "\"",
                                    ",",
                                    ";",
                                    "\n",
                                    "\t",
                                    "\xff\xfe",
                                    "[]",
                                    "{}",
                                    "\x80",
                                    "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
                                    "(waiting: io)",
                                    "(root)"};

static guint below(GRand *random, guint limit) {
    return limit ? g_rand_int(random) % limit : 0;
}

static void replace_number(GString *bytes, guint at, const char *word) {
    while (at < bytes->len && !g_ascii_isdigit(bytes->str[at]))
        at++;
    g_string_erase(bytes, at, (gssize)strspn(bytes->str + at, "0123456789."));
    g_string_insert(bytes, at, word);
}

static void mutate(GString *bytes, GRand *random) {
    guint at = below(random, bytes->len), from = below(random, bytes->len);
    guint length = below(random, MIN(bytes->len - MAX(at, from), 80));
    switch (below(random, 7)) {
    case 0:
        if (bytes->len)
            bytes->str[at] = (char)g_rand_int(random);
        break;
    case 1:
        g_string_erase(bytes, at, length);
        break;
    case 2:
        g_string_insert_len(bytes, at, bytes->str + from, length);
        break;
    case 3:
        g_string_insert(bytes, at, WORDS[below(random, G_N_ELEMENTS(WORDS))]);
        break;
    case 4:
        replace_number(bytes, at, (char[]){(char)('0' + below(random, 10)), '\0'});
        break;
    default:
        replace_number(bytes, at, WORDS[below(random, 9)]);
    }
}

static guint setting(const char *name, guint usual) {
    const char *text = g_getenv(name);
    return text ? (guint)g_ascii_strtoull(text, NULL, 10) : usual;
}

static bool check_reading(const char *bytes, size_t length) {
    const char *fault = fault_of_reading(bytes, length);
    CHECK_STRING(fault, NULL);
    if (fault) {
        g_autofree char *text = g_base64_encode((const guchar *)bytes, length);
        printf("\nthe input, in base64: %s\n", text);
    }
    return !fault;
}

static GPtrArray *all_samples(void) {
    GPtrArray *samples = reader_samples();
    g_ptr_array_add(samples, text_sample(TURBO_SAMPLE));
    return samples;
}

static void damaged_files_give_a_profile_or_an_error(void) {
    g_autoptr(GPtrArray) samples = all_samples();
    g_autoptr(GRand) random = g_rand_new_with_seed(setting("FUZZ_SEED", 1));
    for (guint round = 0, rounds = setting("FUZZ_ROUNDS", 6000); round < rounds; round++) {
        size_t length = 0;
        const char *sample = g_bytes_get_data(samples->pdata[round % samples->len], &length);
        g_autoptr(GString) bytes = g_string_new_len(sample, (gssize)length);
        for (guint count = 1 + below(random, 3); count--;)
            mutate(bytes, random);
        if (!check_reading(bytes->str, bytes->len))
            return;
    }
}

static void files_cut_anywhere_give_a_profile_or_an_error(void) {
    g_autoptr(GPtrArray) samples = all_samples();
    for (guint i = 0; i < samples->len; i++) {
        size_t length = 0;
        const char *sample = g_bytes_get_data(samples->pdata[i], &length);
        for (size_t kept = 0; kept < length; kept++)
            if (!check_reading(sample, kept))
                return;
    }
}

CHECK_MAIN(TEST(damaged_files_give_a_profile_or_an_error),
           TEST(files_cut_anywhere_give_a_profile_or_an_error))

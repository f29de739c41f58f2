/* The readers under libFuzzer; `make stress PARTS=fuzz` runs it. */
#include <stdint.h>

#include "reader_contract.h"
#include "reader_samples.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* Puts the sample files in the folder of inputs, which is the first argument, unless
 * FUZZ_ONLY_GIVEN is set. */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    g_autoptr(GPtrArray) samples = reader_samples();
    for (guint i = 0; *argc > 1 && !g_getenv("FUZZ_ONLY_GIVEN") && i < samples->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/sample-%u", (*argv)[1], i);
        size_t length = 0;
        const char *bytes = g_bytes_get_data(samples->pdata[i], &length);
        g_file_set_contents(path, bytes, (gssize)length, NULL);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    const char *fault = fault_of_reading(bytes, length);
    if (fault)
        g_error("%s", fault);
    return 0;
}

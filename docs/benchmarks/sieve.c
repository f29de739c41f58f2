/* Counts the primes up to 600,000. */
#include <assert.h>
#include <stdbool.h>
#include <stdlib.h>

static int count_primes(long long limit) {
    bool *is_composite = calloc(limit + 1, sizeof *is_composite);
    int count = 0;
    for (long long number = 2; is_composite && number <= limit; number++) {
        if (is_composite[number])
            continue;
        count++;
        for (long long multiple = number * number; multiple <= limit; multiple += number)
            is_composite[multiple] = true;
    }
    free(is_composite);
    return count;
}

int run(void) {
    int count = count_primes(600000);
    assert(count == 49098);
    return count;
}

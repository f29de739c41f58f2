/* Finds the 27th Fibonacci number by recursion. */
#include <assert.h>

/* Volatile, so that the compiler cannot work out the answer beforehand. */
static volatile int position = 27;

static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int run(void) {
    int number = fibonacci(position);
    assert(number == 196418);
    return number;
}

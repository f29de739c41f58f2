/* A short job to launch in a debugger. Tests find lines by the comments at their ends. */
#include <stdio.h>

typedef struct {
    const char *name;
    int cents;
} item;

static int with_tax(int cents) {
    return cents + cents / 10; /* in with_tax */
}

int main(int count, char **words) {
    int total = 0; /* first */
    item items[] = {{"tea", 300}, {"rice", 200}, {"salt", 100}};
    for (int i = 0; i < 3; i++) {
        int price = with_tax(items[i].cents); /* calls */
        total += price;                       /* adds */
    }
    printf("%s %d\n", words[count - 1], total); /* prints */
    return 3;
}

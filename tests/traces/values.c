/* Every kind of C value, nested blocks, and each way to leave a stop. */
#include <stdbool.h>
#include <stddef.h>

enum colour {
    RED,
    GREEN
};

struct box {
    int width;
    unsigned sides[2];
    unsigned flags : 3;
    int tilt : 4;
    union {
        int whole;
        short half;
    } either;
    struct box *next;
};

struct wide {
    long words[4];
};

static char unit = 'm';
static unsigned long most = 18446744073709551615UL;

static double area(struct box *box, double scale, struct wide wide) {
    scale *= box->width;
    wide.words[3] = 0;
    return scale + (double)wide.words[3];
}

int main(void) {
    struct box box = {6, {1, 2}, 5, -3, {65537}, NULL};
    enum colour colour = GREEN;
    float third = 1.0F / 3;
    long double precise = 1.23L;
    bool ready = true;
    double (*measure)(struct box *, double, struct wide) = area;
    int level = 1;
    for (int round = 0; round < 1; round++) {
        int inner = level + 1;
        level = inner;
    }
    measure(&box, 0.5, (struct wide){{1, 2, 3, 4}});
    __asm__("int3");
    return !(ready && colour && third < precise && level && unit && most);
}

/* Keeps damaging the structures of the interpreter that has loaded it, and never returns to it.
 * It knows no layout: it follows pointers at random from given roots, and changes a word there. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_RANGES = 512,
    MOST_WOUNDS = 256,
    OBJECT_WORDS = 32,
    THREAD_BLOCK = 1 << 15
};

typedef struct {
    uint64_t start, end;
} range;

typedef struct {
    volatile uint64_t *word;
    uint64_t healthy;
} wound;

/* It lives on the stack, which is never damaged. */
typedef struct {
    range ranges[MOST_RANGES];
    size_t range_count;
    uint64_t roots[1024];
    size_t root_count;
    uint64_t random;
} scribbler;

void scribble(const uint64_t *roots, size_t count, uint64_t seed);

static uint64_t below(scribbler *self, uint64_t limit) {
    self->random = self->random * 6364136223846793005u + 1442695040888963407u;
    return (self->random >> 33) % limit;
}

static void find_ranges(scribbler *self) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[1024], rights[5];
    while (fgets(line, sizeof line, maps) && self->range_count < MOST_RANGES) {
        range *next = &self->ranges[self->range_count];
        sscanf(line, "%lx-%lx %4s", &next->start, &next->end, rights);
        bool is_pythons = !strchr(line, '/') || strstr(line, "python");
        self->range_count += rights[1] == 'w' && is_pythons && !strstr(line, "[stack]");
    }
    fclose(maps);
}

static bool may_damage(const scribbler *self, uint64_t address) {
    if (address % 8 || address - ((uint64_t)pthread_self() - THREAD_BLOCK) < 2 * THREAD_BLOCK)
        return false;
    for (size_t i = 0; i < self->range_count; i++)
        if (address >= self->ranges[i].start && address < self->ranges[i].end - 8 * OBJECT_WORDS)
            return true;
    return false;
}

static uint64_t wander(scribbler *self) {
    uint64_t at = self->roots[below(self, self->root_count)];
    for (uint64_t tries = below(self, 16); tries > 0; tries--) {
        uint64_t next = ((volatile uint64_t *)at)[below(self, OBJECT_WORDS / 2)];
        at = may_damage(self, next) ? next : at;
    }
    return at;
}

static wound inflict(scribbler *self) {
    uint64_t object = wander(self);
    volatile uint64_t *word = (uint64_t *)object + below(self, 1 + below(self, OBJECT_WORDS));
    uint64_t values[] = {0,
                         UINT64_MAX,
                         INT64_MAX,
                         (uint64_t)INT64_MIN,
                         INT32_MAX,
                         1ul << below(self, 64),
                         object,
                         wander(self),
                         *word + 8,
                         *word - 1,
                         *word ^ 1ul << below(self, 64),
                         *word ^ below(self, 256) << 8 * below(self, 8)};
    wound made = {word, *word};
    *word = values[below(self, sizeof values / sizeof *values)];
    return made;
}

void scribble(const uint64_t *roots, size_t count, uint64_t seed) {
    scribbler self = {.random = seed};
    find_ranges(&self);
    for (size_t i = 0; i < count && self.root_count < sizeof self.roots / sizeof *roots; i++)
        if (may_damage(&self, roots[i]))
            self.roots[self.root_count++] = roots[i];
    if (!self.root_count)
        return;
    puts("damaging");
    fflush(stdout);
    for (wound wounds[MOST_WOUNDS];;) {
        size_t made = 1 + below(&self, 1 + below(&self, MOST_WOUNDS));
        for (size_t i = 0; i < made; i++)
            wounds[i] = inflict(&self);
        for (int naps = 0; naps < 10; naps++)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        while (made--)
            *wounds[made].word = wounds[made].healthy;
    }
}

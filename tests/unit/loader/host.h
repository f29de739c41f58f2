/* Shared by the files of the host program. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : (fprintf(stderr, "host: not true: %s\n", #condition), _exit(1)))

enum {
    COUNTED_SIGNAL = 40 /* a real-time one, so that none merge */
};

/* Returns this process's pid as the test sees it, or 0 if the machine forbids the confinement. */
int confine(const char *name);

void die_with_parent(void);

bool registers_survive_spin(void);

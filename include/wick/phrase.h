/* Counts and times for people to read. */
#pragma once

#include <stdint.h>

/* Short texts by value, to be used within one expression. */
typedef struct {
    char text[64];
} wk_phrase;

wk_phrase wk_count_phrase(int64_t count, const char *noun); /* "1 thread", "12,000 samples" */
wk_phrase wk_time_phrase(int64_t microseconds);             /* "850 us", "12.3 ms", "4.56 s" */

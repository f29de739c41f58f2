/* The time between one client's start and stop, for the domains that record. Serving saved
 * profiles, a period is all of them. */
#pragma once

#include "call.h"

enum {
    WK_MAX_PERIOD_SAMPLES = 2000000 /* 80 MB; clients that record at once share theirs */
};

/* Starts as zeros, in a domain's state. */
typedef struct {
    wk_session *session; /* NULL unless it has been started */
    wk_capture *capture;
    wk_profile *filled; /* in place of the capture, once that has reached the limit */
    wk_step *after_stop;
} wk_period;

/* These two are the last thing that a step does. Starting again changes nothing. */
void wk_period_start(wk_period *period, wk_call *call);

/* Runs `next` with the call's `profile` and `profile_is_partial` set, and its scripts announced.
 * Without a start it fails the call, naming `start_method`. */
void wk_period_stop(wk_period *period, wk_call *call, const char *start_method, wk_step *next);

/* Discards a wk_period's samples. */
void wk_period_clear(void *data);

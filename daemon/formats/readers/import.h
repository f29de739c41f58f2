/* What the readers of other tools' files build a profile with. It enforces the stated limits.
 *
 * The first failure sticks, and every call stays safe after it. So a reader checks `error` once in
 * each loop, stops where the fault is, and adds that position with wk_import_locate.
 */
#pragma once

#include "../formats.h"
#include "wick/clock.h"
#include "wick/recording.h"

enum {
    WK_MAX_DEPTH = 100000,
    WK_MAX_THREADS = 1 << 18,
    WK_MAX_RECORDS = 200000000,
    WK_UNTIMED_SAMPLE = WK_MICROSECOND, /* the weight of one sample in a file without times */
};

typedef struct {
    wk_recording *recording;
    wk_stack_table *table;
    GError *error;
    bool cut_off;
    /* The file's time that is the profile's time 0. It counts as a date if it can be one. */
    int64_t origin_ns;

    GArray *stacks;      /* what is known of each, by id */
    GArray *thread_ends; /* int64_t: where each thread's last sample ended */
    GHashTable *totals;  /* wk_total, by thread, stack and state */
    GPtrArray *ordered_totals;
    int64_t records, time_sum_ns, count_sum;
} wk_import;

wk_import *wk_import_new(void);
void wk_import_free(wk_import *import);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_import, wk_import_free)

/* Returns false. */
G_GNUC_PRINTF(2, 3) bool wk_import_fail(wk_import *import, const char *format, ...);

/* Puts a position before the message of a failure, if there is one. */
G_GNUC_PRINTF(2, 3) void wk_import_locate(wk_import *import, const char *format, ...);

G_GNUC_PRINTF(2, 3) void wk_import_notice(wk_import *import, const char *format, ...);

/* For a file whose times are not CPU time, though the CPU clock shows them too. */
void wk_import_notice_elapsed(wk_import *import);

/* Counts one sample or event of the file against the limit. False after any failure. */
bool wk_import_count_record(wk_import *import);

/* Rounds a number from the file. One too large for a profile fails, and gives 0. */
int64_t wk_import_round(wk_import *import, long double value);

/* A name or host may be NULL, and an id 0, if the file has none. */
uint32_t wk_import_process(wk_import *import, int64_t pid, const char *name, const char *host);
uint32_t wk_import_thread(wk_import *import, uint32_t process, int64_t tid, const char *name);
void wk_import_rename_thread(wk_import *import, uint32_t thread, const char *name);

/* The stack in which `parent` calls `frame`. A leaf that Wick's own writers add for waiting, such
 * as "(waiting: io)", turns back into the state of the weight that is put on it. */
uint32_t wk_import_call(wk_import *import, uint32_t parent, uint32_t frame, uint32_t line);

/* A span of time on the file's clock, for both of our clocks. It moves later if it would overlap
 * the thread's previous one. */
void wk_import_span(wk_import *import, uint32_t thread, uint32_t stack, int64_t start_ns,
                    int64_t length_ns, uint32_t count);

/* Weight with no place in time. Its `state` is ignored. */
void wk_import_total(wk_import *import, wk_total total);

/* The profile, or the failure. A file that was cut off before any weight fails. */
wk_profile *wk_import_finish(wk_import *import, GError **error);

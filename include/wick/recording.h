/* A recording is the only model: back ends and importers append to it, and everything else reads
 * the batches and profiles that it hands out. One thread owns a recording, its feeds, listeners
 * and captures. Ids passed in must exist; whoever reads untrusted input checks them first.
 */
#pragma once

#include "wick/profile.h"

typedef struct wk_recording wk_recording;

/* How many samples a recording keeps in time order. Older ones become totals. */
#define WK_WINDOW_ALL SIZE_MAX
#define WK_WINDOW_LIVE ((size_t)500000)
#define WK_WINDOW_NONE ((size_t)0) /* keeps no weight at all: it only passes batches on */

wk_recording *wk_recording_new(int64_t origin_unix_us, size_t window);
void wk_recording_free(wk_recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_recording, wk_recording_free)

wk_stack_table *wk_recording_table(wk_recording *recording);

/* Adding ignores the row's id and returns the new one. Updating replaces the row that has its id.
 * Strings are copied and made valid UTF-8, and NULL means "". */
uint32_t wk_recording_add_process(wk_recording *recording, const wk_process *process);
uint32_t wk_recording_add_thread(wk_recording *recording, const wk_thread *thread);
void wk_recording_update_process(wk_recording *recording, const wk_process *process);
void wk_recording_update_thread(wk_recording *recording, const wk_thread *thread);

/* The pointers are good until the next row is added. */
uint32_t wk_recording_process_count(const wk_recording *recording);
uint32_t wk_recording_thread_count(const wk_recording *recording);
const wk_process *wk_recording_process(const wk_recording *recording, uint32_t id);
const wk_thread *wk_recording_thread(const wk_recording *recording, uint32_t id);

/* A sample that continues its thread's last one since the flush, with the same stack and state,
 * merges into it. Its stack may be located; see sites.h. */
void wk_recording_add_sample(wk_recording *recording, const wk_sample *sample);
void wk_recording_add_total(wk_recording *recording, const wk_total *total);
void wk_recording_add_gap(wk_recording *recording, const wk_gap *gap);

/* The type is copied, and rows that share function, slot and type are summed. */
void wk_recording_add_type(wk_recording *recording, const wk_type_row *row);

void wk_recording_add_stats(wk_recording *recording, const wk_sampler_stats *stats);
void wk_recording_add_notice(wk_recording *recording, const char *text);
void wk_recording_add_attachment(wk_recording *recording, const wk_attachment_row *row);
void wk_recording_mark_cut_off(wk_recording *recording);
void wk_recording_mark_untimed(wk_recording *recording);

/* Closes what was added since the last flush into a batch, and gives it to every listener. */
void wk_recording_flush(wk_recording *recording);

/* Flushes, and returns all that the recording holds. A listener added right after it misses
 * nothing and sees nothing twice. Not to be called from a listener. */
wk_profile *wk_recording_snapshot(wk_recording *recording);

/* A listener may keep the batch with wk_batch_ref, and may remove any listener. */
typedef void wk_batch_listener(const wk_batch *batch, void *data);
void wk_recording_listen(wk_recording *recording, wk_batch_listener *listener, void *data);
void wk_recording_unlisten(wk_recording *recording, wk_batch_listener *listener, void *data);

/* A capture pins every sample from its start, whatever the window. Free it before its recording. */
typedef struct wk_capture wk_capture;
wk_capture *wk_capture_new(wk_recording *recording);
wk_profile *wk_capture_snapshot(wk_capture *capture);
size_t wk_capture_sample_count(const wk_capture *capture);
void wk_capture_free(wk_capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_capture, wk_capture_free)

/* A feed appends the batches of one other recording, in order from its first, translating ids and
 * times. That is how a sampler thread hands over, and how files merge. It does not flush. */
typedef struct wk_feed wk_feed;
wk_feed *wk_feed_new(wk_recording *destination);
void wk_feed_append(wk_feed *feed, const wk_batch *batch);

/* The destination's id for a process of the source; UINT32_MAX until it has been appended. */
uint32_t wk_feed_process(const wk_feed *feed, uint32_t id);

void wk_feed_free(wk_feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_feed, wk_feed_free)

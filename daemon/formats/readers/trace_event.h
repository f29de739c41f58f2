/* One event of a trace. Its members come in any order, so all are read before any is used. */
#pragma once

#include "v8.h"

typedef struct {
    char phase;
    GString *name, *id;
    GString *pid, *tid; /* PyTorch names some of them */
    GString *label;     /* "name" among its arguments */
    int64_t time_ns, duration_ns;
    bool has_time, has_duration;
    enum {
        WK_EVENT_PLAIN,
        WK_EVENT_ON_DEVICE,
        WK_EVENT_OF_PROFILER, /* PyTorch's span of the whole recording */
        WK_EVENT_OF_WICK,
    } origin;
    bool is_task, has_data;
    wk_v8_profile *data;
} wk_trace_event;

wk_trace_event *wk_trace_event_new(void);
void wk_trace_event_free(wk_trace_event *event);

/* Replaces the event with the cursor's value. */
void wk_trace_event_read(wk_trace_event *event, wk_cursor *json);

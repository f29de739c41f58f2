#include "trace_event.h"

wk_trace_event *wk_trace_event_new(void) {
    wk_trace_event *event = g_new(wk_trace_event, 1);
    *event = (wk_trace_event){.name = g_string_new(""),
                              .id = g_string_new(""),
                              .pid = g_string_new(""),
                              .tid = g_string_new(""),
                              .label = g_string_new(""),
                              .data = wk_v8_profile_new()};
    return event;
}

void wk_trace_event_free(wk_trace_event *event) {
    g_string_free(event->name, true);
    g_string_free(event->id, true);
    g_string_free(event->pid, true);
    g_string_free(event->tid, true);
    g_string_free(event->label, true);
    wk_v8_profile_free(event->data);
    g_free(event);
}

static void clear_text(GString *text) {
    text->str[text->len = 0] = '\0';
}

static void clear_event(wk_trace_event *event) {
    clear_text(event->name);
    clear_text(event->id);
    clear_text(event->pid);
    clear_text(event->tid);
    clear_text(event->label);
    if (event->has_data)
        wk_v8_profile_clear(event->data);
    event->phase = '\0';
    event->time_ns = event->duration_ns = 0;
    event->has_time = event->has_duration = event->is_task = event->has_data = false;
    event->origin = WK_EVENT_PLAIN;
}

/* Passes over a value of another kind, since programs put anything in arguments. */
static void read_text(GString *text, wk_cursor *json) {
    wk_token_kind kind = wk_peek(json);
    if (kind != WK_TOKEN_STRING && kind != WK_TOKEN_NUMBER)
        return;
    const char *value = wk_take_text(json);
    size_t length = strlen(value);
    if (length >= text->allocated_len)
        g_string_set_size(text, length);
    memcpy(text->str, value, length + 1);
    text->len = length;
}

static void read_data(wk_trace_event *event, wk_cursor *json) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "cpuProfile") && wk_peek(json) == WK_TOKEN_OBJECT) {
            event->has_data = true;
            for (wk_enter_object(json); wk_next_member(json);)
                wk_v8_read_member(event->data, json);
        } else if (wk_at_key(json, "startTime") || wk_at_key(json, "timeDeltas") ||
                   wk_at_key(json, "lines")) {
            event->has_data = true;
            wk_v8_read_member(event->data, json);
        }
    }
}

static void read_arguments(wk_trace_event *event, wk_cursor *json) {
    for (bool is = wk_enter_object(json); is && wk_next_member(json);) {
        if (wk_at_key(json, "name"))
            read_text(event->label, json);
        else if (wk_at_key(json, "task"))
            event->is_task = wk_peek(json) == WK_TOKEN_TRUE;
        else if (wk_at_key(json, "data") && wk_peek(json) == WK_TOKEN_OBJECT)
            read_data(event, json);
    }
}

static void read_category(wk_trace_event *event, wk_cursor *json) {
    static const char *const on_device[] = {"kernel",       "gpu_memcpy",  "gpu_memset",
                                            "cuda_runtime", "cuda_driver", NULL};
    const char *category = wk_take_text(json);
    if (g_strv_contains(on_device, category))
        event->origin = WK_EVENT_ON_DEVICE;
    else if (g_str_equal(category, "Trace"))
        event->origin = WK_EVENT_OF_PROFILER;
    else if (g_str_equal(category, "wick"))
        event->origin = WK_EVENT_OF_WICK;
}

static int64_t take_time_ns(wk_cursor *json) {
    return wk_import_round(json->import, wk_take_number(json) * WK_MICROSECOND);
}

static void read_member(wk_trace_event *event, wk_cursor *json) {
    if (wk_at_key(json, "ph")) {
        event->phase = *wk_take_text(json);
    } else if (wk_at_key(json, "name")) {
        read_text(event->name, json);
    } else if (wk_at_key(json, "pid")) {
        read_text(event->pid, json);
    } else if (wk_at_key(json, "tid")) {
        read_text(event->tid, json);
    } else if (wk_at_key(json, "id")) {
        read_text(event->id, json);
    } else if (wk_at_key(json, "ts")) {
        event->time_ns = take_time_ns(json);
        event->has_time = true;
    } else if (wk_at_key(json, "dur") || (wk_at_key(json, "tdur") && !event->has_duration)) {
        event->duration_ns = take_time_ns(json);
        event->has_duration = true;
    } else if (wk_at_key(json, "cat") && wk_peek(json) == WK_TOKEN_STRING) {
        read_category(event, json);
    } else if (wk_at_key(json, "args") && wk_peek(json) == WK_TOKEN_OBJECT) {
        read_arguments(event, json);
    }
}

void wk_trace_event_read(wk_trace_event *event, wk_cursor *json) {
    clear_event(event);
    for (bool is = wk_enter_object(json); is && wk_next_member(json);)
        read_member(event, json);
}

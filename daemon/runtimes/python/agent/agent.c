/* The agent's thread: it answers Wick, tends the hooks, and removes them when Wick has gone. */
#include "debugger.h"
#include "debugger_services.h"
#include "exclusion.h"
#include "fork_warning.h"
#include "hooks.h"
#include "interpreter.h"
#include "journal.h"
#include "outbox.h"
#include "recorder.h"
#include "value_types.h"

enum {
    LONGEST_WAIT_MS = 250
};

py_layout layout;
static const hook_operations *hooks;
static _Atomic bool has_thread;
static bool wants_every_call;
static bool has_entered; /* in this session */

static void before_fork(void) {
    if (recording && wants_every_call)
        journal_note_missed(PY_MISSED_FORKED);
    if (has_thread)
        fork_warning_hide();
}

static void in_child(void) {
    fork_warning_restore();
    hooks->remove(true);
    debugger_end(true);
}

/* The hooks for types stay, since other exit handlers and finalisers have yet to run. A pause could
 * no longer be ended, since the agent's thread is barred. */
static void at_exit(void) {
    debugger_end(false);
    if (recording)
        hooks->exiting();
}

static const interpreter_events EVENTS = {before_fork, fork_warning_note_forked, in_child, at_exit};

void wk_agent_forked(void) {
    recording = has_thread = false;
    locks_reset();
    outbox_reset();
    services_close(true);
    interpreter_forget_thread();
    journal_close();
}

/* A job that Wick has just started may not have got so far yet. */
static bool enter_once_started(void) {
    while (!interpreter_enter())
        if (interpreter_is_exiting() || wk_agent_wait(1) != WK_AGENT_TIMEOUT)
            return false;
    has_entered = true;
    return true;
}

/* Python names the file just before it runs a script. Other code soon defines something. */
static bool script_has_begun(void) {
    py_object *module = loaded_module("__main__"), *name = NULL;
    if (!module || type_of(module) != &PyModule_Type)
        return module != NULL;
    bool begun = false;
    py_critical_section section;
    container_lock(&section, PyModule_GetDict(module));
    for (ptrdiff_t at = 0; !begun && PyDict_Next(PyModule_GetDict(module), &at, &name, NULL);)
        begun = !is_string(name) || !PyUnicode_GetLength(name) ||
                PyUnicode_ReadChar(name, 0) != '_' || string_is(name, "__file__");
    container_unlock(&section);
    return begun;
}

static py_reply collect_types(const py_request *request, const char *packages) {
    py_reply reply = {.status = PY_REPLY_DONE};
    if (!journal || !enter_once_started())
        return (py_reply){.status = PY_REPLY_EXITING};
    wants_every_call = request->flags & PY_TYPES_EVERY_CALL;
    recorder_lock();
    bool configured = recorder_configure(request, packages);
    recorder_unlock();
    recording =
        configured && interpreter_subscribe(&EVENTS) && hooks->install(wants_every_call, &reply);
    if (!recording && reply.status == PY_REPLY_DONE) {
        reply.status = PY_REPLY_PYTHON_ERROR;
        text name = TEXT_IN(reply.detail);
        if (PyErr_Occurred())
            text_add(&name, MEMBER(const char *, PyErr_Occurred(), type_name));
    }
    PyErr_Clear();
    reply.number = script_has_begun();
    if (!recording)
        hooks->remove(false);
    interpreter_leave();
    return reply;
}

/* Without the GIL there is no telling that no hook still writes, so the journal then stays. */
static void end_types(void) {
    recording = false;
    journal_close_descriptor();
    if (!has_entered) {
        journal_close();
    } else if (journal && interpreter_enter()) {
        hooks->remove(false);
        recorder_lock();
        journal_close();
        recorder_unlock();
        interpreter_leave();
    }
}

static py_reply open_journal(void) {
    int descriptor = journal_open();
    return (py_reply){.status = descriptor < 0 ? PY_REPLY_NO_JOURNAL : PY_REPLY_DONE,
                      .number = descriptor < 0 ? -descriptor : descriptor};
}

static void tell_debugging_is_over(py_object *exception) {
    char bytes[256];
    text event = TEXT_IN(bytes);
    text_add(&event, "{\"event\":\"closed\"");
    if (exception)
        text_add(&event, ",\"error\":\"Python refused the debugger; an audit hook of the job's may "
                         "forbid it\"");
    text_add(&event, "}");
    outbox_send_debugging(bytes, event.length);
}

static void serve_debugger(const py_request *request, const char *payload) {
    if (!enter_once_started()) {
        tell_debugging_is_over(NULL);
        return;
    }
    if (request->kind == PY_REQUEST_DEBUGGING)
        debugger_handle(payload, request->payload_size);
    else if (request->kind == PY_REQUEST_END_DEBUGGING)
        debugger_end(false);
    else if (!interpreter_subscribe(&EVENTS) || !debugger_begin(request, payload))
        tell_debugging_is_over(PyErr_Occurred());
    interpreter_leave();
}

static py_reply carry_out(const py_request *request, const char *payload) {
    switch (request->kind) {
    case PY_REQUEST_JOURNAL:
        end_types();
        return journal ? (py_reply){.status = PY_REPLY_EXITING} : open_journal();
    case PY_REQUEST_TYPES:
        journal_close_descriptor();
        return collect_types(request, payload);
    case PY_REQUEST_END_TYPES:
        end_types();
        break;
    default:
        serve_debugger(request, payload);
    }
    return (py_reply){.status = PY_REPLY_DONE};
}

static bool answer_request(void) {
    py_request request;
    if (!wk_agent_receive(&request, sizeof request))
        return false;
    size_t size = (size_t)request.payload_size + 1;
    char *payload = wk_agent_map(size);
    if (!payload)
        return false;
    bool open = wk_agent_receive(payload, request.payload_size);
    py_reply reply = open ? carry_out(&request, payload) : (py_reply){0};
    reply.serial = request.serial;
    wk_agent_unmap(payload, size);
    return open && (request.kind == PY_REQUEST_DEBUGGING || outbox_send(&reply));
}

static int64_t patience_ns(void) {
    int64_t for_hooks = recording ? hooks->patience_ns() : INT64_MAX;
    int64_t for_debugger = debugger_patience_ns();
    return for_hooks < for_debugger ? for_hooks : for_debugger;
}

/* Does what is due, and returns how long to wait. */
static int tend(void) {
    bool hooks_due = recording && hooks->patience_ns() <= 0;
    bool debugger_due = debugger_patience_ns() <= 0;
    if ((hooks_due || debugger_due || fork_warning_is_due_back()) && interpreter_enter()) {
        if (fork_warning_is_due_back())
            fork_warning_restore();
        if (hooks_due)
            hooks->tend();
        PyErr_Clear();
        if (debugger_due)
            debugger_tend();
        interpreter_leave();
    }
    if (interpreter_is_exiting())
        return LONGEST_WAIT_MS;
    int64_t wait_ms = patience_ns() / MILLISECOND + 1;
    return wait_ms < 1 ? 1 : wait_ms < LONGEST_WAIT_MS ? (int)wait_ms : LONGEST_WAIT_MS;
}

static void serve(void) {
    for (bool open = true; open;) {
        wk_agent_event event = wk_agent_wait(tend());
        open = event == WK_AGENT_TIMEOUT || (event == WK_AGENT_READABLE && answer_request());
    }
}

/* The process may have become another Python since Wick looked at it. */
static bool fits_this_python(const py_layout *offered) {
    int32_t minor = 0;
    for (const char *digit = Py_GetVersion() + strlen("3."); *digit >= '0' && *digit <= '9';
         digit++)
        minor = 10 * minor + (*digit - '0');
    return minor == offered->minor &&
           (minor < 13 || *(uint64_t *)(runtime_state() + offered->published_free_threaded) ==
                              (uint64_t)offered->free_threaded);
}

void wk_agent_main(const void *configuration, size_t size) {
    if (size > sizeof layout || !fits_this_python(configuration) || interpreter_is_exiting())
        return;
    if (!hooks)
        memcpy(&layout, configuration, size);
    hooks = layout.minor >= 12 ? &monitoring_hooks : &profile_function_hooks;
    has_entered = false;
    has_thread = true;
    serve();
    if (recording && !interpreter_is_exiting())
        journal_note_missed(PY_MISSED_CHANNEL_CLOSED);
    services_close(false);
    end_types();
    if (has_entered && interpreter_enter()) {
        debugger_end(false);
        fork_warning_restore();
        interpreter_leave_for_good();
    }
    has_thread = false;
}

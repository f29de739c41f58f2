/* Frames, scopes and values. No number is given out twice, so a stale one finds nothing. */
#include "session.h"

static int add_handle(dap_adapter *self, json_t *value) {
    g_hash_table_insert(self->handles, GINT_TO_POINTER(++self->last_handle), json_incref(value));
    return self->last_handle;
}

/* NULL after failing the request. */
static json_t *find_handle(dap_request *request, const char *argument, json_type type) {
    json_int_t number = wk_member_integer(request->arguments, argument);
    json_t *found = number > 0 && number <= INT_MAX
                        ? g_hash_table_lookup(request->adapter->handles, GINT_TO_POINTER(number))
                        : NULL;
    if (found && json_typeof(found) == type)
        return found;
    dap_fail(request, "nothing has this \"%s\"; one lasts only until the job resumes", argument);
    return NULL;
}

const json_t *dap_find_frame(dap_request *request) {
    return find_handle(request, "frameId", JSON_OBJECT);
}

static json_t *describe_frame(dap_adapter *self, json_t *frame) {
    json_t *source = dap_source_of_frame(self, frame);
    json_int_t line = wk_member_integer(json_object_get(frame, "location"), "lineNumber");
    const char *name = wk_member_text(frame, "functionName");
    return json_pack("{si ss sI si ss* so*}", "id", add_handle(self, frame), "name",
                     *name ? name : "(anonymous)", "line", source ? line + self->first_line : 0,
                     "column", source ? self->first_column : 0, "presentationHint",
                     source ? NULL : "subtle", "source", source);
}

static void respond_with_stack(dap_request *request, json_t *result G_GNUC_UNUSED) {
    dap_adapter *self = request->adapter;
    const json_t *thread =
        dap_paused_thread(self, wk_member_integer(request->arguments, "threadId"));
    if (!thread) {
        dap_fail(request, "that thread is not paused; pause it, or wait for a breakpoint");
        return;
    }
    const json_t *frames = json_object_get(thread, "callFrames");
    json_int_t total = (json_int_t)json_array_size(frames);
    json_int_t start = CLAMP(wk_member_integer(request->arguments, "startFrame"), 0, total);
    json_int_t levels = wk_member_integer(request->arguments, "levels");
    json_int_t end = levels > 0 && levels < total - start ? start + levels : total;
    json_t *list = json_array();
    for (json_int_t i = start; i < end; i++)
        json_array_append_new(list, describe_frame(self, json_array_get(frames, (size_t)i)));
    dap_respond(request, json_pack("{so sI}", "stackFrames", list, "totalFrames", total));
}

void dap_stack_trace(dap_request *request) {
    if (dap_paused_thread(request->adapter, wk_member_integer(request->arguments, "threadId")))
        respond_with_stack(request, NULL);
    else
        dap_load_paused_threads(request, respond_with_stack);
}

static int reference_to(dap_adapter *self, const json_t *object) {
    json_t *id = json_object_get(object, "objectId");
    return id ? add_handle(self, id) : 0;
}

static json_t *describe_scope(dap_adapter *self, const json_t *scope) {
    static const struct {
        const char *type, *title;
        bool is_local;
    } KINDS[] = {{"block", "Block", true},
                 {"local", "Locals", true},
                 {"closure", "Closure", false},
                 {"global", "Globals", false}};
    const char *title = wk_member_text(scope, "name");
    bool is_local = false;
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        if (g_str_equal(KINDS[i].type, wk_member_text(scope, "type"))) {
            title = KINDS[i].title;
            is_local = KINDS[i].is_local;
        }
    }
    return json_pack("{ss si sb ss*}", "name", *title ? title : "Module", "variablesReference",
                     reference_to(self, json_object_get(scope, "object")), "expensive", false,
                     "presentationHint", is_local ? "locals" : NULL);
}

void dap_scopes(dap_request *request) {
    const json_t *frame = dap_find_frame(request);
    if (!frame)
        return;
    const json_t *chain = json_object_get(frame, "scopeChain");
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(chain); i++)
        json_array_append_new(list, describe_scope(request->adapter, json_array_get(chain, i)));
    dap_respond(request, json_pack("{so}", "scopes", list));
}

const char *dap_bare_text(const json_t *object) {
    return wk_member_text(object, json_object_get(object, "description") ? "description" : "value");
}

/* `key` is what this kind of response calls the text. A string gets quotes and escapes that every
 * language reads, so that the user can edit it and set it. */
static json_t *describe_value(dap_adapter *self, const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, "value");
    g_autofree char *quoted = json_is_string(value) ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    const char *type = wk_member_text(object, "className");
    return json_pack("{ss ss* si}", key, quoted ?: dap_bare_text(object), "type",
                     *type ? type : NULL, "variablesReference", reference_to(self, object));
}

static void respond_with_variables(dap_request *request, json_t *result) {
    const json_t *members = json_object_get(result, "result");
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *member = json_array_get(members, i);
        json_t *variable =
            describe_value(request->adapter, json_object_get(member, "value"), "value");
        json_object_set(variable, "name", json_object_get(member, "name"));
        json_array_append_new(list, variable);
    }
    dap_respond(request, json_pack("{so}", "variables", list));
}

void dap_variables(dap_request *request) {
    json_t *id = find_handle(request, "variablesReference", JSON_STRING);
    if (id)
        dap_forward(request, "Runtime.getProperties", json_pack("{sO}", "objectId", id),
                    respond_with_variables);
}

static void respond_with_value(dap_request *request, const json_t *result, const char *key) {
    const json_t *object = json_object_get(result, "result");
    if (json_object_get(result, "exceptionDetails"))
        dap_fail(request, "%s", dap_bare_text(object));
    else
        dap_respond(request, describe_value(request->adapter, object, key));
}

static void respond_to_set(dap_request *request, json_t *result) {
    respond_with_value(request, result, "value");
}

void dap_set_variable(dap_request *request) {
    json_t *id = find_handle(request, "variablesReference", JSON_STRING);
    if (id)
        dap_forward(request, "Wick.setMember",
                    json_pack("{sO ss ss}", "objectId", id, "name",
                              wk_member_text(request->arguments, "name"), "expression",
                              wk_member_text(request->arguments, "value")),
                    respond_to_set);
}

static void respond_to_evaluate(dap_request *request, json_t *result) {
    respond_with_value(request, result, "result");
}

void dap_evaluate(dap_request *request) {
    const dap_adapter *self = request->adapter;
    const char *expression = wk_member_text(request->arguments, "expression");
    if (!wk_member_integer(request->arguments, "frameId")) {
        dap_forward(request, "Runtime.evaluate",
                    json_pack("{ss so*}", "expression", expression, "pid",
                              self->pid && !self->pause ? json_integer(self->pid) : NULL),
                    respond_to_evaluate);
        return;
    }
    const json_t *frame = dap_find_frame(request);
    if (frame)
        dap_forward(request, "Debugger.evaluateOnCallFrame",
                    json_pack("{ss ss}", "callFrameId", wk_member_text(frame, "callFrameId"),
                              "expression", expression),
                    respond_to_evaluate);
}

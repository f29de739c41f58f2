/* A file has one name in the job and one in the editor. One that the editor cannot open goes by a
 * sourceReference, which is its scriptId. */
#include <unistd.h>

#include "session.h"

char *dap_file_of_url(const char *url) {
    return g_filename_from_uri(url, NULL, NULL) ?: g_strdup(url);
}

char *dap_file_of_source(const dap_adapter *adapter, const json_t *source) {
    g_autofree char *local = dap_file_of_url(wk_member_text(source, "path"));
    return editor_remote_path(adapter->paths, local);
}

json_t *dap_source_of_frame(const dap_adapter *adapter, const json_t *frame) {
    g_autofree char *file = dap_file_of_url(wk_member_text(frame, "url"));
    if (!*file)
        return NULL;
    g_autofree char *mapped = editor_local_path(adapter->paths, file);
    g_autofree char *local = g_utf8_make_valid(mapped, -1);
    g_autofree char *name = g_path_get_basename(local);
    g_autofree char *uri = adapter->uses_uris ? g_filename_to_uri(local, NULL, NULL) : NULL;
    json_t *source = json_pack("{ss ss}", "name", name, "path", uri ?: local);
    if (!g_path_is_absolute(file))
        json_object_set_new(source, "presentationHint", json_string("deemphasize"));
    /* Through ssh the bridge does not see the editor's files, so a mapping is taken on trust. */
    g_autofree char *unmapped = g_canonicalize_filename(file, "/");
    if (!g_path_is_absolute(file) || (g_str_equal(mapped, unmapped) && access(local, R_OK) != 0)) {
        const char *script = wk_member_text(json_object_get(frame, "location"), "scriptId");
        json_object_set_new(source, "sourceReference",
                            json_integer(g_ascii_strtoll(script, NULL, 10)));
    }
    return source;
}

static void respond_with_text(dap_request *request, json_t *result) {
    json_t *text = json_object_get(result, "scriptSource") ?: json_object_get(result, "text");
    dap_respond(request, json_pack("{sO}", "content", text));
}

void dap_source(dap_request *request) {
    const json_t *source = json_object_get(request->arguments, "source");
    json_int_t script = wk_member_integer(source, "sourceReference")
                            ?: wk_member_integer(request->arguments, "sourceReference");
    g_autofree char *file = dap_file_of_source(request->adapter, source);
    if (script)
        dap_forward(request, "Debugger.getScriptSource",
                    json_pack("{so}", "scriptId", json_sprintf("%" JSON_INTEGER_FORMAT, script)),
                    respond_with_text);
    else
        dap_forward(request, "Wick.getSource", json_pack("{ss}", "file", file), respond_with_text);
}

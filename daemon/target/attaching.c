#include "attaching.h"

static void tell_of_fall_back(const wk_process_context *context, const GError *refusal) {
    g_autofree char *notice = g_strconcat("sampled as native code: ", refusal->message, NULL);
    wk_recording_add_notice(context->recording, notice);
}

static void begin_or_fall_back(wk_process_context *context) {
    wk_attachment *attachment = &context->attachment;
    g_autoptr(GError) refusal = NULL;
    if (attachment->runtime->delivery)
        wk_delivery_begin(context->sampling->deliveries, context->pid, attachment, &context->terms,
                          &context->delivery, &refusal);
    else if (attachment->runtime->begin)
        attachment->runtime->begin(attachment->session, &context->terms, &refusal);
    if (!refusal)
        return;
    tell_of_fall_back(context, refusal);
    wk_detach(attachment);
    wk_attach_as_native(context->pid, attachment);
    context->declined = true;
}

bool wk_attach_runtime(wk_process_context *context, wk_native_policy policy, GError **error) {
    g_autoptr(GError) refusal = NULL;
    wk_attachment *attachment = &context->attachment;
    if (!wk_attach(context->pid, wk_recording_table(context->recording), attachment, &refusal)) {
        if (!(refusal->code == WK_ERROR_NOT_READY && policy == WK_NATIVE_UNLESS_READY) &&
            !(refusal->code == WK_ERROR_UNSUPPORTED && context->sampling->options.native)) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return false;
        }
        if (context->terms.named && refusal->code == WK_ERROR_NOT_READY)
            tell_of_fall_back(context, refusal);
        wk_attach_as_native(context->pid, attachment);
    }
    if (wk_attachment_is_native(attachment) && policy == WK_NATIVE_NOT_YET)
        return wk_fail(error, WK_ERROR_NOT_READY, "process %d is starting; try again",
                       context->pid);
    begin_or_fall_back(context);
    return true;
}

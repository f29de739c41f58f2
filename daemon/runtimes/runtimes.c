/* The table of runtimes. */
#include <errno.h>
#include <string.h>

#include "jvm/jvm.h"
#include "native/native.h"
#include "node/node.h"
#include "python/python.h"
#include "wick/diagnosis.h"
#include "wick/memory.h"
#include "wick/procfs.h"
#include "wick/runtime.h"

static const wk_runtime *const RUNTIMES[] = {&wk_python_runtime, &wk_jvm_runtime, &wk_node_runtime,
                                             &wk_native_runtime};

static bool fail_no_runtime(pid_t pid, const wk_procfs_stat *stat, GError **error) {
    g_autofree char *name = g_strescape(stat->comm, NULL);
    return wk_fail(error, WK_ERROR_NO_RUNTIME,
                   "process %d (%s) is part of the kernel, or is ending; give the pid of a program",
                   pid, name);
}

bool wk_attach(pid_t pid, wk_stack_table *table, wk_attachment *attachment, GError **error) {
    wk_procfs_stat stat;
    if (!wk_procfs_read_stat(pid, &stat, error))
        return false;
    if (stat.state == 'Z' && wk_procfs_live_thread(pid) == pid)
        return wk_fail(error, WK_ERROR_NOT_FOUND,
                       "process %d has already exited; give the pid of a running one", pid);
    g_autoptr(GArray) mappings = wk_procfs_mappings(pid, error);
    if (!mappings)
        return false;
    /* Reading memory takes more rights than listing it. */
    char byte;
    if (mappings->len &&
        !wk_memory_read(pid, g_array_index(mappings, wk_mapping, 0).start, &byte, 1) &&
        errno != EFAULT)
        return wk_fail_process(error, pid, errno);

    for (size_t i = 0; i < G_N_ELEMENTS(RUNTIMES); i++) {
        GError *failure = NULL;
        void *session = RUNTIMES[i]->attach(pid, mappings, table, &failure);
        if (session) {
            *attachment = (wk_attachment){RUNTIMES[i], .session = session};
            return true;
        }
        if (failure) {
            attachment->refuser = RUNTIMES[i];
            g_propagate_error(error, failure);
            return false;
        }
    }
    return fail_no_runtime(pid, &stat, error);
}

bool wk_act_as_helper(const char *program_name) {
    for (size_t i = 0; i < G_N_ELEMENTS(RUNTIMES); i++) {
        if (RUNTIMES[i]->helper.name && g_strcmp0(RUNTIMES[i]->helper.name, program_name) == 0) {
            RUNTIMES[i]->helper.main();
            return true;
        }
    }
    return false;
}

const char *wk_code_absence(const wk_frame *frame) {
    for (size_t i = 0; *frame->language && i < G_N_ELEMENTS(RUNTIMES); i++) {
        const wk_code_operations *code = RUNTIMES[i]->code;
        if (code && (!code->language || g_str_equal(code->language, frame->language)))
            return code->absence;
    }
    return "it is not a function whose instructions Wick can read";
}

char **wk_prepare_launch(char **environment, const wk_launch_terms *terms) {
    for (size_t i = 0; i < G_N_ELEMENTS(RUNTIMES); i++)
        if (RUNTIMES[i]->prepare_launch)
            environment = RUNTIMES[i]->prepare_launch(environment, terms);
    return environment;
}

char **wk_prepare_command(const wk_launch_terms *terms, int *file) {
    char **arguments = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(RUNTIMES) && !arguments; i++)
        if (RUNTIMES[i]->prepare_command)
            arguments = RUNTIMES[i]->prepare_command(terms, file);
    return arguments;
}

void wk_attach_as_native(pid_t pid, wk_attachment *attachment) {
    *attachment = (wk_attachment){&wk_native_runtime, .session = GINT_TO_POINTER(pid)};
}

bool wk_attachment_is_native(const wk_attachment *attachment) {
    return attachment->runtime == &wk_native_runtime;
}

void wk_detach(wk_attachment *attachment) {
    if (attachment->runtime)
        attachment->runtime->detach(attachment->session);
    *attachment = (wk_attachment){0};
}

char *wk_attachment_process_name(const wk_attachment *attachment, pid_t pid) {
    /* Not the first argument: a program that sets its title puts anything there. */
    wk_procfs_stat stat = {0};
    wk_procfs_read_stat(pid, &stat, NULL);
    /* Newer releases of Node name the first thread for its role. */
    if (attachment->runtime->name == wk_node_runtime.name &&
        g_str_has_suffix(stat.comm, "MainThread"))
        g_strlcpy(stat.comm, "node", sizeof stat.comm);
    g_auto(GStrv) arguments = wk_procfs_arguments(pid);
    g_autofree char *script = attachment->runtime->script_name(arguments);
    /* The kernel names a process after the script that it started through #!, cut to 15 bytes. */
    if (script && g_str_has_prefix(script, stat.comm) &&
        strlen(stat.comm) >= MIN(strlen(script), 15))
        return g_steal_pointer(&script);
    return g_strjoin(" ", stat.comm, script, NULL);
}

char *wk_probe_runtime(pid_t pid, GError **error) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    g_auto(wk_attachment) attachment = {0};
    wk_attach(pid, table, &attachment, error);
    return attachment.runtime ? g_strdup(attachment.runtime->version(attachment.session)) : NULL;
}

wk_gate_verdict wk_judge_start(pid_t pid, wk_start_check *(*check_of)(const wk_runtime *runtime)) {
    g_autoptr(wk_stack_table) table = wk_stack_table_new();
    g_auto(wk_attachment) attachment = {0};
    g_autoptr(GError) error = NULL;
    bool is_attached = wk_attach(pid, table, &attachment, &error);
    if (attachment.refuser && !check_of(attachment.refuser))
        return WK_GATE_NEVER;
    if (!is_attached)
        return error->code == WK_ERROR_NOT_READY    ? WK_GATE_NOT_YET
               : error->code == WK_ERROR_NO_RUNTIME ? WK_GATE_NOT_THIS_CODE
                                                    : WK_GATE_NEVER;
    wk_start_check *can_start = check_of(attachment.runtime);
    if (can_start && can_start(attachment.session))
        return wk_attachment_is_native(&attachment) ? WK_GATE_HOLD_AT_ENTRY : WK_GATE_HOLD;
    if (wk_attachment_is_native(&attachment))
        return WK_GATE_NOT_THIS_CODE;
    return can_start ? WK_GATE_NOT_YET : WK_GATE_NEVER;
}

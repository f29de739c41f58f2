#include "wording.h"

#include <string.h>

#include "../names.h"
#include "wick/json_members.h"

static void set_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, json_string(text));
}

static char *quote(const char *content, char mark, bool is_cut) {
    static const char SPECIAL[] = "\b\t\n\f\r\\", LETTERS[] = "btnfr\\";
    GString *text = g_string_append_c(g_string_new(NULL), mark);
    for (; *content; content++) {
        const char *special = strchr(SPECIAL, *content);
        if (special || *content == mark)
            g_string_append_printf(text, "\\%c", special ? LETTERS[special - SPECIAL] : mark);
        else if (g_ascii_iscntrl(*content))
            g_string_append_printf(text, "\\u%04x", *content);
        else
            g_string_append_c(text, *content);
    }
    g_string_append_printf(text, "%s%c", is_cut ? "…" : "", mark);
    return g_string_free(text, false);
}

/* These two set the kind, and return the text. */

static char *word_primitive(json_t *value, char letter) {
    union {
        int64_t bits;
        double real;
    } number = {wk_member_integer(value, "bits")};
    char character[8] = "";
    switch (letter) {
    case 'V':
        return g_strdup("void");
    case 'Z':
        set_text(value, "kind", "boolean");
        return g_strdup(number.bits ? "true" : "false");
    case 'F':
    case 'D':
        set_text(value, "kind", "float");
        return jvm_real_text(number.real, letter == 'F');
    case 'C':
        set_text(value, "kind", "character");
        if (!number.bits || !g_unichar_validate((uint16_t)number.bits))
            return g_strdup_printf("'\\u%04x'", (uint16_t)number.bits);
        g_unichar_to_utf8((uint16_t)number.bits, character);
        set_text(value, "exact", character);
        return quote(character, '\'', false);
    default:
        set_text(value, "kind", "integer");
        return g_strdup_printf("%" G_GINT64_FORMAT, number.bits);
    }
}

static char *word_reference(json_t *value, const char *type) {
    const json_t *length = json_object_get(value, "length"), *size = json_object_get(value, "size");
    if (json_object_get(value, "null")) {
        set_text(value, "kind", "null");
        return g_strdup("null");
    }
    if (json_object_get(value, "string")) {
        set_text(value, "kind", "string");
        set_text(value, "exact", wk_member_text(value, "string"));
        return quote(wk_member_text(value, "string"), '"', json_object_get(value, "is_cut"));
    }
    set_text(value, "kind", length ? "array" : "structure");
    const char *brackets = strstr(type, "[]");
    if (length && brackets)
        return g_strdup_printf("%.*s[%lld]%s", (int)(brackets - type), type,
                               json_integer_value(length), brackets + 2);
    if (size)
        return g_strdup_printf("%s (size %lld)", type, json_integer_value(size));
    const char *label = wk_member_text(value, "label");
    return g_strconcat(type, *label ? ": " : "", label, NULL);
}

static void word_value(json_t *value) {
    const char *descriptor = wk_member_text(value, "descriptor"),
               *boxed = wk_member_text(value, "boxed");
    g_autofree char *type = jvm_type_name(descriptor), *text = NULL;
    if (json_object_get(value, "unavailable")) {
        set_text(value, "kind", "unavailable");
        text = g_strdup("<unavailable>");
    } else if (json_object_get(value, "bits")) {
        text = word_primitive(value, *(*boxed ? boxed : descriptor));
    } else {
        text = word_reference(value, type);
    }
    set_text(value, "type", type);
    set_text(value, "text", text);
}

static void word_frame(json_t *frame, jvm_sources *sources) {
    g_autofree char *class = jvm_type_name(wk_member_text(frame, "class"));
    g_autofree char *function = g_strconcat(class, ".", wk_member_text(frame, "method"), NULL);
    set_text(frame, "function", function);
    set_text(frame, "file", jvm_sources_find(sources, wk_member_text(frame, "source")));
    json_t *scopes = json_object_get(frame, "scopes");
    set_text(json_array_get(scopes, json_array_size(scopes) - 1), "name", "<static>");
}

static void word_thread(json_t *thread, const jvm_vm *vm, jvm_sources *sources) {
    uint64_t address = wk_member_integer(thread, "address");
    if (address) {
        uint64_t os_thread = jvm_read(vm, address + vm->at.thread_os, 8);
        json_object_set_new(thread, "id",
                            json_integer((json_int_t)jvm_read(vm, os_thread + vm->at.os_tid, 4)));
    }
    json_t *frames = json_object_get(thread, "frames");
    for (size_t i = 0; i < json_array_size(frames); i++)
        word_frame(json_array_get(frames, i), sources);
}

void jvm_word_message(json_t *message, const jvm_vm *vm, jvm_sources *sources) {
    json_t *threads = json_object_get(message, "threads");
    json_t *members = json_object_get(message, "members");
    word_thread(json_object_get(message, "thread"), vm, sources);
    for (size_t i = 0; i < json_array_size(threads); i++)
        word_thread(json_array_get(threads, i), vm, sources);
    for (size_t i = 0; i < json_array_size(members); i++)
        word_value(json_array_get(members, i));
    word_value(json_object_get(message, "value"));
    word_value(json_object_get(message, "exception"));
}

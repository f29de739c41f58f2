#include "schema.h"

#include "wick/embed.h"

WK_EMBED(wk_protocol_json, "schemas/protocol.json");

struct wk_schema {
    json_t *document;
    char *version;
    GHashTable *definitions; /* "Domain.command" or "Domain.Type" -> its part of the document */
};

/* A value that has yet to be checked. */
typedef struct {
    const json_t *value;
    const json_t *type;
    const char *name;
} pending_check;

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* Gives each reference in a list of members its domain, so that it can be looked up as it is. */
static void qualify_references(json_t *members, const char *domain) {
    size_t i;
    json_t *member;
    json_array_foreach (members, i, member) {
        json_t *items = json_object_get(member, "items");
        json_t *reference = json_object_get(items ? items : member, "$ref");
        if (reference && !strchr(json_string_value(reference), '.')) {
            g_autofree char *name = g_strjoin(".", domain, json_string_value(reference), NULL);
            json_string_set(reference, name);
        }
    }
}

static void index_definitions(wk_schema *schema, const json_t *domain, const char *list,
                              const char *name_key, const char *members_key) {
    const char *domain_name = text_of(domain, "domain");
    size_t i;
    json_t *definition;
    json_array_foreach (json_object_get(domain, list), i, definition) {
        qualify_references(json_object_get(definition, members_key), domain_name);
        char *name = g_strjoin(".", domain_name, text_of(definition, name_key), NULL);
        g_hash_table_insert(schema->definitions, name, definition);
    }
}

wk_schema *wk_schema_new(void) {
    wk_schema *schema = g_new0(wk_schema, 1);
    schema->document = json_loads(wk_protocol_json, 0, NULL);
    g_assert(schema->document);
    const json_t *version = json_object_get(schema->document, "version");
    schema->version = g_strjoin(".", text_of(version, "major"), text_of(version, "minor"), NULL);
    schema->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t i;
    json_t *domain;
    json_array_foreach (json_object_get(schema->document, "domains"), i, domain) {
        index_definitions(schema, domain, "commands", "name", "parameters");
        index_definitions(schema, domain, "types", "id", "properties");
    }
    return schema;
}

void wk_schema_free(wk_schema *schema) {
    g_hash_table_unref(schema->definitions);
    json_decref(schema->document);
    g_free(schema->version);
    g_free(schema);
}

const char *wk_schema_text(void) {
    return wk_protocol_json;
}

const char *wk_schema_version(const wk_schema *schema) {
    return schema->version;
}

bool wk_schema_needs_control(const wk_schema *schema, const char *method) {
    const json_t *command = g_hash_table_lookup(schema->definitions, method);
    return g_strcmp0(text_of(command, "access"), "view") != 0;
}

static bool has_kind(const json_t *value, const char *kind) {
    static const char *const kinds[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null",
    };
    return g_str_equal(kind, kinds[json_typeof(value)]) || g_str_equal(kind, "any") ||
           (g_str_equal(kind, "number") && json_is_integer(value));
}

static bool check_choice(const pending_check *check, const json_t *choices, GError **error) {
    size_t i;
    json_t *choice;
    json_array_foreach (choices, i, choice)
        if (json_equal(choice, check->value))
            return true;
    g_autofree char *list = json_dumps(choices, 0);
    return wk_fail(error, WK_ERROR_INVALID, "\"%s\" must be one of %s", check->name, list);
}

static bool queue_members(const json_t *object, const json_t *members, GArray *pending,
                          GError **error) {
    size_t i;
    json_t *member;
    json_array_foreach (members, i, member) {
        const char *name = text_of(member, "name");
        pending_check check = {json_object_get(object, name), member, name};
        if (check.value)
            g_array_append_val(pending, check);
        else if (!json_is_true(json_object_get(member, "optional")))
            return wk_fail(error, WK_ERROR_INVALID, "\"%s\" is required", name);
    }
    return true;
}

static bool check_value(const wk_schema *schema, const pending_check *check, GArray *pending,
                        GError **error) {
    const char *reference = text_of(check->type, "$ref");
    const json_t *type =
        reference ? g_hash_table_lookup(schema->definitions, reference) : check->type;
    const char *kind = text_of(type, "type");
    if (!has_kind(check->value, kind))
        return wk_fail(error, WK_ERROR_INVALID, "\"%s\" must be of type %s", check->name, kind);
    const json_t *choices = json_object_get(type, "enum");
    if (choices)
        return check_choice(check, choices, error);
    const json_t *items = json_object_get(type, "items");
    for (size_t i = 0; items && i < json_array_size(check->value); i++) {
        pending_check item = {json_array_get(check->value, i), items, check->name};
        g_array_append_val(pending, item);
    }
    return queue_members(check->value, json_object_get(type, "properties"), pending, error);
}

bool wk_schema_check(const wk_schema *schema, const char *method, const json_t *params,
                     GError **error) {
    if (params && !json_is_object(params) && !json_is_null(params))
        return wk_fail(error, WK_ERROR_INVALID, "\"params\" must be an object");
    const json_t *command = g_hash_table_lookup(schema->definitions, method);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(pending_check));
    bool valid = queue_members(params, json_object_get(command, "parameters"), pending, error);
    for (guint i = 0; valid && i < pending->len; i++) {
        pending_check check = g_array_index(pending, pending_check, i);
        valid = check_value(schema, &check, pending, error);
    }
    return valid;
}

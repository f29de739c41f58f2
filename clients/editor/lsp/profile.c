#include "profile.h"

#include <stdlib.h>
#include <string.h>

#include "wick/attachments.h"
#include "wick/clock.h"
#include "wick/digest.h"
#include "wick/json_members.h"
#include "wick/phrase.h"
#include "wick/stream.h"

typedef struct {
    uint32_t parent, first_child, next_sibling;
    int64_t self_ns, total_ns;
    lsp_time *times[3]; /* of its function, its line and its call; each may be NULL */
    lsp_function *function;
} stack;

struct lsp_profile {
    const editor_paths *paths;
    wk_clock clock;
    int64_t origin_unix_us;
    wk_stack_table *table;
    GHashTable *local_paths; /* by recorded name */
    GHashTable *files;       /* by local path */
    GHashTable *functions;   /* by the table's frame */
    GHashTable *type_rows;   /* "function slot type" -> an index into the function's rows, plus 1 */

    /* By the stream's ids. */
    GPtrArray *frames; /* lsp_function */
    GPtrArray *typed;  /* lsp_function; NULL for a second one on a frame, as lambdas can be */
    GArray *stacks;
    GByteArray *is_task;

    int64_t total_ns, type_count;
    bool is_summed, is_untimed;
    bool has_fault;
};

static void free_function(void *data) {
    lsp_function *function = data;
    g_clear_pointer(&function->callers, g_hash_table_unref);
    g_clear_pointer(&function->types, g_array_unref);
    g_free(function);
}

static void free_file(void *data) {
    lsp_file *file = data;
    g_ptr_array_unref(file->functions);
    g_hash_table_unref(file->lines);
    g_free(file->recorded_name);
    g_free(file->digest);
    g_free(file->source);
    g_free(file);
}

lsp_profile *lsp_profile_new(const editor_paths *paths, wk_clock clock, int64_t origin_unix_us) {
    lsp_profile *self = g_new(lsp_profile, 1);
    *self =
        (lsp_profile){.paths = paths,
                      .clock = clock,
                      .origin_unix_us = origin_unix_us,
                      .table = wk_stack_table_new(),
                      .local_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                      .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file),
                      .functions = g_hash_table_new_full(NULL, NULL, NULL, free_function),
                      .type_rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                      .frames = g_ptr_array_new(),
                      .typed = g_ptr_array_new(),
                      .stacks = g_array_new(false, true, sizeof(stack)),
                      .is_task = g_byte_array_new()};
    g_ptr_array_add(self->frames, NULL);
    g_array_set_size(self->stacks, WK_ROOT_STACK + 1);
    return self;
}

void lsp_profile_free(lsp_profile *profile) {
    g_hash_table_unref(profile->local_paths);
    g_hash_table_unref(profile->files);
    g_hash_table_unref(profile->functions);
    g_hash_table_unref(profile->type_rows);
    g_ptr_array_unref(profile->frames);
    g_ptr_array_unref(profile->typed);
    g_array_unref(profile->stacks);
    g_byte_array_unref(profile->is_task);
    wk_stack_table_unref(profile->table);
    g_free(profile);
}

/* A table in columns, an array of objects, or one object, at one row. */
typedef struct {
    lsp_profile *profile;
    const json_t *table;
    size_t index;
} row;

static const json_t *cell(row at, const char *column) {
    return json_is_array(at.table) ? json_object_get(json_array_get(at.table, at.index), column)
                                   : json_array_get(json_object_get(at.table, column), at.index);
}

/* Like the others, it notes a fault and gives a harmless value if the cell is bad. */
static int64_t number(row at, const char *column, int64_t least, int64_t most) {
    const json_t *value = cell(at, column);
    bool is_valid = json_is_integer(value) && json_integer_value(value) >= least &&
                    json_integer_value(value) <= most;
    at.profile->has_fault |= !is_valid;
    return is_valid ? json_integer_value(value) : 0;
}

static uint32_t id_below(row at, const char *column, uint32_t count) {
    return (uint32_t)number(at, column, 0, (int64_t)count - 1);
}

static const char *text(row at, const char *column) {
    const char *value = json_string_value(cell(at, column));
    at.profile->has_fault |= !value;
    return value ? value : "";
}

/* An editor and a job may reach one file through different links. */
static char *without_links(const char *path) {
    char *real = g_path_is_absolute(path) ? realpath(path, NULL) : NULL;
    return real ? real : g_strdup(path);
}

static const char *local_path(lsp_profile *self, const char *recorded) {
    char *path = g_hash_table_lookup(self->local_paths, recorded);
    if (!path) {
        g_autofree char *mapped =
            editor_local_path(self->paths, recorded + (g_str_has_prefix(recorded, "./") ? 2 : 0));
        g_hash_table_insert(self->local_paths, g_strdup(recorded), path = without_links(mapped));
    }
    return path;
}

static lsp_file *file_named(lsp_profile *self, const char *recorded) {
    const char *path = local_path(self, recorded);
    lsp_file *file = g_hash_table_lookup(self->files, path);
    if (!file) {
        file = g_new(lsp_file, 1);
        *file = (lsp_file){.recorded_name = g_strdup(recorded),
                           .functions = g_ptr_array_new(),
                           .lines = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        g_hash_table_insert(self->files, g_strdup(path), file);
    }
    return file;
}

static void add_thread(row at) {
    GByteArray *is_task = at.profile->is_task;
    uint32_t id = id_below(at, "id", is_task->len + 1);
    g_byte_array_set_size(is_task, MAX(is_task->len, id + 1));
    is_task->data[id] = g_str_equal(text(at, "kind"), "task");
}

static void add_frame(row at) {
    lsp_profile *self = at.profile;
    wk_frame frame = {.name = text(at, "name"),
                      .file = local_path(self, text(at, "file")),
                      .language = text(at, "language"),
                      .line = (uint32_t)number(at, "line", 0, UINT32_MAX)};
    void *key = GUINT_TO_POINTER(wk_intern_frame(self->table, &frame));
    lsp_function *function = g_hash_table_lookup(self->functions, key);
    if (!function) {
        function = g_new0(lsp_function, 1);
        function->frame = wk_frame_at(self->table, GPOINTER_TO_UINT(key));
        g_hash_table_insert(self->functions, key, function);
        g_ptr_array_add(file_named(self, text(at, "file"))->functions, function);
    }
    g_ptr_array_add(self->frames, function);
}

static lsp_time *time_of_line(lsp_profile *self, const lsp_function *function, uint32_t number) {
    const lsp_file *file = g_hash_table_lookup(self->files, function->frame->file);
    if (!file || !number)
        return NULL;
    lsp_line *line = g_hash_table_lookup(file->lines, GUINT_TO_POINTER(number));
    if (!line) {
        line = g_new(lsp_line, 1);
        *line = (lsp_line){.owner = function};
        g_hash_table_insert(file->lines, GUINT_TO_POINTER(number), line);
    }
    return &line->time;
}

static lsp_time *time_of_call(lsp_function *caller, lsp_function *callee) {
    if (!caller)
        return NULL;
    if (!callee->callers)
        callee->callers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    lsp_time *time = g_hash_table_lookup(callee->callers, caller);
    if (!time)
        g_hash_table_insert(callee->callers, caller, time = g_new0(lsp_time, 1));
    return time;
}

static void add_stack(row at) {
    lsp_profile *self = at.profile;
    stack added = {.parent = id_below(at, "parent", self->stacks->len),
                   .function = self->frames->pdata[id_below(at, "frame", self->frames->len)]};
    stack *parent = &g_array_index(self->stacks, stack, added.parent);
    if (added.function) {
        added.times[0] = &added.function->time;
        added.times[1] =
            time_of_line(self, added.function, (uint32_t)number(at, "line", 0, UINT32_MAX));
        added.times[2] = time_of_call(parent->function, added.function);
    }
    added.next_sibling = parent->first_child;
    parent->first_child = self->stacks->len;
    g_array_append_val(self->stacks, added);
}

/* A task's time is also that of the thread that runs it. */
static void add_weight(row at, const char *column, int64_t unit_ns) {
    lsp_profile *self = at.profile;
    uint32_t thread = id_below(at, "thread", self->is_task->len);
    uint32_t id = id_below(at, "stack", self->stacks->len);
    if (self->has_fault || self->is_task->data[thread])
        return;
    int64_t ns = number(at, column, 0, (WK_STREAM_MAX_VALUE - self->total_ns) / unit_ns) * unit_ns;
    g_array_index(self->stacks, stack, id).self_ns += ns;
    self->total_ns += ns;
}

static void add_sample(row at) {
    add_weight(at, wk_clock_name(at.profile->clock), MAX(wk_member_integer(at.table, "unitNs"), 1));
}

static void add_total(row at) {
    add_weight(at, at.profile->clock == WK_CLOCK_CPU ? "cpuNs" : "wallNs", 1);
}

static bool has_same_parameters(const wk_function *left, const wk_function *right) {
    bool is_same = left->parameter_count == right->parameter_count;
    for (uint32_t i = 0; is_same && i < left->parameter_count; i++)
        is_same = g_str_equal(left->parameters[i].name, right->parameters[i].name);
    return is_same;
}

/* One that ran both as a script and as a module comes twice, and its types add up. */
static void add_function(row at) {
    lsp_profile *self = at.profile;
    lsp_function *function = self->frames->pdata[id_below(at, "frame", self->frames->len)];
    wk_parameter parameters[WK_MAX_PARAMETERS];
    wk_function typed = {.module = text(at, "module"),
                         .kind = id_below(at, "kind", WK_FUNCTION_KIND_COUNT),
                         .parameters = parameters};
    row each = {self, cell(at, "parameters"), 0};
    for (; each.index < WK_MAX_PARAMETERS && cell(each, "name"); each.index++)
        parameters[typed.parameter_count++] =
            (wk_parameter){text(each, "name"), id_below(each, "kind", WK_PARAMETER_KIND_COUNT)};
    if (function && !function->types) {
        typed.frame = wk_intern_frame(self->table, function->frame);
        function->typed = wk_intern_function(self->table, &typed);
        if (function->typed != WK_NO_FUNCTION)
            function->types = g_array_new(false, false, sizeof(wk_type_row));
    }
    bool fits = function && function->types &&
                has_same_parameters(&typed, wk_function_at(self->table, function->typed));
    g_ptr_array_add(self->typed, fits ? function : NULL);
}

static void add_type(row at) {
    lsp_profile *self = at.profile;
    uint32_t id = id_below(at, "function", self->typed->len);
    const lsp_function *function = self->has_fault ? NULL : self->typed->pdata[id];
    if (!function)
        return;
    int64_t last_slot = (int64_t)wk_function_at(self->table, function->typed)->parameter_count - 1;
    wk_type_row added = {.function = function->typed,
                         .slot = (int32_t)number(at, "slot", WK_SLOT_CALL, last_slot)};
    if (self->has_fault)
        return;
    g_autofree char *key =
        g_strdup_printf("%u,%d %s", added.function, added.slot, text(at, "type"));
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(self->type_rows, key));
    if (!place) {
        added.type = strchr(key, ' ') + 1;
        place = g_array_append_val(function->types, added)->len;
        g_hash_table_insert(self->type_rows, g_steal_pointer(&key), GUINT_TO_POINTER(place));
    }
    wk_type_row *sum = &g_array_index(function->types, wk_type_row, place - 1);
    int64_t count = number(at, "count", 0, WK_STREAM_MAX_VALUE - self->type_count);
    self->type_count += count;
    sum->count += count;
    sum->sampled |= number(at, "sampled", 0, 1) != 0;
}

/* Processes that ran different texts have their lines mixed. */
static void add_digest(lsp_file *file, const char *digest) {
    bool is_date = g_str_has_prefix(digest, WK_DIGEST_BEFORE);
    const char *kept = digest;
    if (file->digest && is_date && g_str_has_prefix(file->digest, WK_DIGEST_BEFORE))
        kept = strcmp(file->digest, digest) < 0 ? file->digest : digest;
    else if (file->digest && !g_str_equal(file->digest, digest))
        kept = WK_DIGEST_UNKNOWN;
    char *copy = g_strdup(kept);
    g_free(file->digest);
    file->digest = copy;
}

static void add_attachment(row at) {
    if (g_str_equal(text(at, "kind"), WK_ATTACHMENT_DIGEST)) {
        add_digest(file_named(at.profile, text(at, "name")), text(at, "text"));
    } else if (g_str_equal(text(at, "kind"), WK_ATTACHMENT_SOURCE)) {
        lsp_file *file = file_named(at.profile, text(at, "name"));
        g_free(file->source);
        file->source = g_strdup(text(at, "text"));
    }
}

bool lsp_profile_add(lsp_profile *profile, const json_t *batch, GError **error) {
    /* In the order in which they refer to each other. */
    static const struct {
        const char *name, *first_column;
        void (*add)(row at);
    } MEMBERS[] = {
        {"threads", "id", add_thread},   {"frames", "name", add_frame},
        {"stacks", "parent", add_stack}, {"samples", "thread", add_sample},
        {"totals", "thread", add_total}, {"functions", "frame", add_function},
        {"types", "function", add_type}, {"attachments", "kind", add_attachment},
    };
    profile->is_summed = false;
    profile->is_untimed |= json_is_true(json_object_get(batch, "untimed"));
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++) {
        for (row at = {profile, json_object_get(batch, MEMBERS[i].name), 0};
             !profile->has_fault && cell(at, MEMBERS[i].first_column); at.index++)
            MEMBERS[i].add(at);
        if (profile->has_fault)
            return wk_fail(error, WK_ERROR_INVALID,
                           "the daemon sent a batch with bad %s; use one release of Wick for both",
                           MEMBERS[i].name);
    }
    return true;
}

static void enter(const stack *node) {
    for (size_t i = 0; i < G_N_ELEMENTS(node->times); i++) {
        lsp_time *time = node->times[i];
        if (!time)
            continue;
        time->self_ns += node->self_ns;
        time->total_ns += time->open_calls++ ? 0 : node->total_ns;
    }
}

static void leave(const stack *node) {
    for (size_t i = 0; i < G_N_ELEMENTS(node->times); i++)
        if (node->times[i])
            node->times[i]->open_calls--;
}

static void sum(lsp_profile *self) {
    stack *stacks = (stack *)self->stacks->data;
    for (guint id = 0; id < self->stacks->len; id++) {
        stacks[id].total_ns = stacks[id].self_ns;
        for (size_t i = 0; i < G_N_ELEMENTS(stacks->times); i++)
            if (stacks[id].times[i])
                *stacks[id].times[i] = (lsp_time){0};
    }
    for (guint id = self->stacks->len - 1; id > WK_ROOT_STACK; id--)
        stacks[stacks[id].parent].total_ns += stacks[id].total_ns;
    for (uint32_t id = stacks->first_child; id;) {
        enter(&stacks[id]);
        if (stacks[id].first_child) {
            id = stacks[id].first_child;
            continue;
        }
        for (leave(&stacks[id]); id && !stacks[id].next_sibling; leave(&stacks[id]))
            id = stacks[id].parent;
        id = stacks[id].next_sibling;
    }
    self->is_summed = true;
}

lsp_file *lsp_profile_file(lsp_profile *profile, const char *path) {
    g_autofree char *real = without_links(path);
    lsp_file *file = g_hash_table_lookup(profile->files, real);
    for (const char *slash = path; !file && (slash = strchr(slash, '/')) && slash[1];)
        file = g_hash_table_lookup(profile->files, ++slash);
    if (file && !profile->is_summed)
        sum(profile);
    return file;
}

int64_t lsp_profile_origin_unix_us(const lsp_profile *profile) {
    return profile->origin_unix_us;
}

GArray *lsp_profile_signature(const lsp_profile *profile, const lsp_function *function) {
    return function->types && function->types->len
               ? wk_signatures_new(profile->table, function->types)
               : NULL;
}

double lsp_profile_share(const lsp_profile *profile, int64_t ns) {
    return profile->total_ns ? 100.0 * (double)ns / (double)profile->total_ns : 0;
}

const char *lsp_profile_measure(const lsp_profile *profile) {
    if (profile->is_untimed)
        return "samples";
    return profile->clock == WK_CLOCK_CPU ? "CPU time" : "wall time";
}

char *lsp_profile_amount(const lsp_profile *profile, int64_t ns) {
    int64_t us = ns / WK_MICROSECOND;
    return g_strdup(profile->is_untimed ? wk_count_phrase(us, "sample").text
                                        : wk_time_phrase(us).text);
}

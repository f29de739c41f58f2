/* A located id has the plain id in its low bits, and above them the number of the site among those
 * of the same frame and line. So it needs no memory of its own, however many stacks share a site.
 * A line with more sites than those bits can count, as in code without lines, uses a table of
 * pairs for the rest.
 *
 * Stacks do not branch by the site of a call, since a function that calls itself twice would then
 * have a new stack in every sample. Instead each stack remembers the one site that it was called
 * from, until it has been seen under a second.
 *
 * An instruction that was inlined has a chain of sites, one for each frame that it belongs to, so
 * that recursion through any of them counts once for each.
 */
#include "sites.h"

#include "internal.h"

enum {
    NUMBER_SHIFT = 22,
    PAIRED = (1 << 9) - 1, /* in place of a site's number: the low bits are a pair's id */
    MOST_UNITS = 1 << 16,
    MOST_SITES = 1 << 19,
    MOST_PAIRS = 1 << 19,
    ORIGINS_PER_UNIT = 8,
};
G_STATIC_ASSERT(WK_MAX_STACKS == 1 << NUMBER_SHIFT);

typedef struct {
    const wk_code_operations *operations;
    uint64_t key;
    uint32_t id, process;
    int64_t wall_ns;
    GPtrArray *origins, *sites;
} unit;

typedef struct {
    uint32_t frame, line;
    GPtrArray *sites; /* by number, less 1 */
} source_line;

typedef struct site {
    const source_line *line;
    unit *unit;
    uint64_t address;
    uint32_t number;
    bool is_mixed;
    wk_code_heat heat;
    struct site *outer; /* in the frame that this one's is inlined into; it has no number */
} site;

typedef struct {
    site *site;
    uint32_t stack, id;
} pair;

typedef struct {
    source_line *line; /* NULL until it is needed */
    site *caller;      /* NULL before it is first interned, and then perhaps &UNKNOWN_CALLER */
} stack_note;

typedef struct {
    wk_frame_time time;
    uint64_t last_sample; /* so that recursion counts once */
} frame_note;

static site UNKNOWN_CALLER;

struct wk_sites {
    GPtrArray *units, *pairs;
    GPtrArray *holders; /* the units whose origins hold files */
    GHashTable *unit_index, *line_index, *site_index, *pair_index, *body_index;
    GArray *bodies;
    GArray *stacks; /* stack_note */
    GArray *frames; /* frame_note */
    uint64_t samples;
    uint32_t site_count;
};

static guint hash_unit(const void *key) {
    return wk_hash_words(((const unit *)key)->key, 0, 0);
}

static gboolean units_equal(const void *left_key, const void *right_key) {
    const unit *left = left_key, *right = right_key;
    return left->operations == right->operations && left->key == right->key;
}

static guint hash_line(const void *key) {
    const source_line *line = key;
    return wk_hash_words(line->frame, line->line, 0);
}

static gboolean lines_equal(const void *left_key, const void *right_key) {
    const source_line *left = left_key, *right = right_key;
    return left->frame == right->frame && left->line == right->line;
}

static guint hash_site(const void *key) {
    const site *each = key;
    return wk_hash_words((uintptr_t)each->line, (uintptr_t)each->unit, each->address);
}

static gboolean sites_equal(const void *left_key, const void *right_key) {
    const site *left = left_key, *right = right_key;
    return left->line == right->line && left->unit == right->unit &&
           left->address == right->address;
}

static guint hash_pair(const void *key) {
    const pair *each = key;
    return wk_hash_words((uintptr_t)each->site, each->stack, 0);
}

static gboolean pairs_equal(const void *left_key, const void *right_key) {
    const pair *left = left_key, *right = right_key;
    return left->site == right->site && left->stack == right->stack;
}

static guint hash_body(const void *key) {
    const wk_body *body = key;
    return wk_hash_words(body->frame, body->unit, 0);
}

static gboolean bodies_equal(const void *left, const void *right) {
    return memcmp(left, right, sizeof(wk_body)) == 0;
}

static void free_unit(void *data) {
    unit *each = data;
    g_ptr_array_unref(each->origins);
    g_ptr_array_unref(each->sites);
    g_free(each);
}

static void free_line(void *line) {
    g_ptr_array_unref(((source_line *)line)->sites);
    g_free(line);
}

wk_sites *wk_sites_new(void) {
    wk_sites *sites = g_new(wk_sites, 1);
    *sites = (wk_sites){
        .units = g_ptr_array_new_with_free_func(free_unit),
        .pairs = g_ptr_array_new_with_free_func(g_free),
        .holders = g_ptr_array_new(),
        .unit_index = g_hash_table_new(hash_unit, units_equal),
        .line_index = g_hash_table_new_full(hash_line, lines_equal, free_line, NULL),
        .site_index = g_hash_table_new(hash_site, sites_equal),
        .pair_index = g_hash_table_new(hash_pair, pairs_equal),
        .body_index = g_hash_table_new_full(hash_body, bodies_equal, g_free, NULL),
        .bodies = g_array_new(false, false, sizeof(wk_body)),
        .stacks = g_array_new(false, true, sizeof(stack_note)),
        .frames = g_array_new(false, true, sizeof(frame_note)),
    };
    return sites;
}

void wk_sites_free(wk_sites *sites) {
    g_hash_table_unref(sites->unit_index);
    g_hash_table_unref(sites->line_index);
    g_hash_table_unref(sites->site_index);
    g_hash_table_unref(sites->pair_index);
    g_hash_table_unref(sites->body_index);
    g_ptr_array_unref(sites->holders);
    g_ptr_array_unref(sites->units);
    g_ptr_array_unref(sites->pairs);
    g_array_unref(sites->bodies);
    g_array_unref(sites->stacks);
    g_array_unref(sites->frames);
    g_free(sites);
}

static void make_room_for_holder(wk_sites *sites, unit *holder) {
    GPtrArray *holders = sites->holders;
    if (holders->len >= holder->operations->most_origins) {
        unit *coldest = holders->pdata[0];
        for (guint i = 1; i < holders->len; i++)
            if (((unit *)holders->pdata[i])->wall_ns < coldest->wall_ns)
                coldest = holders->pdata[i];
        g_ptr_array_set_size(coldest->origins, 0);
        g_ptr_array_remove(holders, coldest);
    }
    g_ptr_array_add(holders, holder);
}

static void keep_origin(wk_sites *sites, unit *each, GBytes *origin) {
    if (each->operations->most_origins && !each->origins->len)
        make_room_for_holder(sites, each);
    if (g_ptr_array_find_with_equal_func(each->origins, origin, g_bytes_equal, NULL))
        return;
    /* The first is likely the job's own, which outlives its workers. */
    if (each->origins->len == ORIGINS_PER_UNIT)
        g_ptr_array_remove_index(each->origins, 1);
    g_ptr_array_add(each->origins, g_bytes_ref(origin));
}

uint32_t wk_intern_unit(wk_stack_table *table, const wk_code_operations *operations, uint64_t key,
                        GBytes *origin) {
    g_autoptr(GBytes) taken = origin;
    wk_sites *sites = wk_sites_of(table);
    if (!sites)
        return 0;
    unit *found = g_hash_table_lookup(sites->unit_index, &(unit){operations, .key = key});
    if (!taken)
        return found && found->origins->len ? found->id : 0;
    if (!found) {
        if (sites->units->len >= MOST_UNITS)
            return 0;
        found = g_new(unit, 1);
        *found = (unit){operations,
                        key,
                        .id = sites->units->len + 1,
                        .process = UINT32_MAX,
                        .origins = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                        .sites = g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(sites->units, found);
        g_hash_table_add(sites->unit_index, found);
    }
    keep_origin(sites, found, taken);
    return found->id;
}

const wk_code_operations *wk_unit_operations(const wk_stack_table *table, uint32_t unit_id) {
    return ((const unit *)wk_sites_of(table)->units->pdata[unit_id - 1])->operations;
}

static stack_note *note_of(wk_sites *sites, uint32_t stack) {
    if (stack >= sites->stacks->len)
        g_array_set_size(sites->stacks, stack + 1);
    return &g_array_index(sites->stacks, stack_note, stack);
}

static frame_note *note_of_frame(wk_sites *sites, uint32_t frame) {
    if (frame >= sites->frames->len)
        g_array_set_size(sites->frames, frame + 1);
    return &g_array_index(sites->frames, frame_note, frame);
}

static void add_body(wk_sites *sites, wk_body body) {
    if (g_hash_table_contains(sites->body_index, &body))
        return;
    g_hash_table_add(sites->body_index, g_memdup2(&body, sizeof body));
    g_array_append_val(sites->bodies, body);
}

/* NULL if it is new and there is no room for a site in it. */
static source_line *line_of(wk_stack_table *table, wk_sites *sites, uint32_t stack) {
    stack_note *note = note_of(sites, stack);
    if (note->line)
        return note->line;
    const wk_stack *row = wk_stack_at(table, stack);
    source_line key = {row->frame, .line = row->line};
    note->line = g_hash_table_lookup(sites->line_index, &key);
    if (!note->line && sites->site_count < MOST_SITES) {
        key.sites = g_ptr_array_new();
        note->line = g_memdup2(&key, sizeof key);
        g_hash_table_add(sites->line_index, note->line);
    }
    return note->line;
}

static site *add_chain(wk_stack_table *table, uint32_t stack, uint32_t frames, unit *owner,
                       uint64_t address) {
    wk_sites *sites = wk_sites_of(table);
    if (sites->site_count + frames > MOST_SITES)
        return NULL;
    site *first = NULL;
    for (site **next = &first; frames-- && stack != WK_ROOT_STACK; next = &(*next)->outer) {
        *next = g_new(site, 1);
        **next = (site){line_of(table, sites, stack), owner, .address = address};
        sites->site_count++;
        g_ptr_array_add(owner->sites, *next);
        add_body(sites, (wk_body){(*next)->line->frame, owner->id});
        stack = wk_stack_at(table, stack)->parent;
    }
    return first;
}

static uint32_t locate_by_pair(wk_sites *sites, uint32_t stack, site *at) {
    pair key = {at, stack, sites->pairs->len};
    pair *found = g_hash_table_lookup(sites->pair_index, &key);
    if (!found) {
        if (key.id >= MOST_PAIRS)
            return stack;
        found = g_memdup2(&key, sizeof key);
        g_ptr_array_add(sites->pairs, found);
        g_hash_table_add(sites->pair_index, found);
    }
    return (uint32_t)PAIRED << NUMBER_SHIFT | found->id;
}

uint32_t wk_locate_frames(wk_stack_table *table, uint32_t stack, uint32_t frames, uint32_t unit_id,
                          uint64_t address) {
    stack = wk_plain_stack(table, stack);
    wk_sites *sites = wk_sites_of(table);
    source_line *line = unit_id ? line_of(table, sites, stack) : NULL;
    if (!line)
        return stack;
    site key; /* only its key is read */
    key.line = line;
    key.unit = sites->units->pdata[unit_id - 1];
    key.address = address;
    site *at = g_hash_table_lookup(sites->site_index, &key);
    if (!at) {
        if (!(at = add_chain(table, stack, frames, key.unit, address)))
            return stack;
        g_ptr_array_add(line->sites, at);
        at->number = line->sites->len;
        g_hash_table_add(sites->site_index, at);
    }
    return at->number < PAIRED ? at->number << NUMBER_SHIFT | stack
                               : locate_by_pair(sites, stack, at);
}

uint32_t wk_locate_stack(wk_stack_table *table, uint32_t stack, uint32_t unit_id,
                         uint64_t address) {
    return wk_locate_frames(table, stack, 1, unit_id, address);
}

uint32_t wk_plain_stack(const wk_stack_table *table, uint32_t stack) {
    uint32_t low = stack % WK_MAX_STACKS;
    return stack >> NUMBER_SHIFT == PAIRED ? ((pair *)wk_sites_of(table)->pairs->pdata[low])->stack
                                           : low;
}

/* NULL for a plain id. */
static site *site_of(wk_sites *sites, uint32_t stack) {
    uint32_t number = stack >> NUMBER_SHIFT, low = stack % WK_MAX_STACKS;
    return !number            ? NULL
           : number == PAIRED ? ((pair *)sites->pairs->pdata[low])->site
                              : note_of(sites, low)->line->sites->pdata[number - 1];
}

void wk_add_weight(wk_code_weight *sum, wk_code_weight more) {
    sum->samples += more.samples;
    sum->cpu_ns += more.cpu_ns;
    sum->wall_ns += more.wall_ns;
}

static void mark_mixed(wk_sites *sites, site *caller) {
    for (site *at = caller; at && at != &UNKNOWN_CALLER && !at->is_mixed; at = at->outer) {
        wk_add_weight(&note_of_frame(sites, at->line->frame)->time.without_site.callees,
                      at->heat.callees);
        at->heat.callees = (wk_code_weight){0};
        at->is_mixed = true;
    }
}

void wk_sites_note_call(wk_stack_table *table, uint32_t parent, uint32_t stack) {
    wk_sites *sites = wk_sites_of(table);
    site *caller = site_of(sites, parent);
    caller = caller ? caller : &UNKNOWN_CALLER;
    stack_note *note = note_of(sites, stack);
    if (note->caller && note->caller != caller) {
        mark_mixed(sites, note->caller);
        mark_mixed(sites, caller);
    }
    note->caller = caller;
}

void wk_sites_add_sample(wk_stack_table *table, const wk_sample *sample, uint32_t process) {
    wk_sites *sites = wk_sites_of(table);
    wk_code_weight weight = {sample->count, sample->cpu_ns, sample->wall_ns};
    sites->samples++;
    bool is_running = true;
    site *at = site_of(sites, sample->stack);
    for (uint32_t stack = wk_plain_stack(table, sample->stack); stack != WK_ROOT_STACK;) {
        const wk_stack *row = wk_stack_at(table, stack);
        at = at && at != &UNKNOWN_CALLER && at->line->frame == row->frame ? at : NULL;
        frame_note *frame = note_of_frame(sites, row->frame);
        if (frame->last_sample != sites->samples) {
            frame->last_sample = sites->samples;
            frame->time.process = process;
            wk_add_weight(&frame->time.total, weight);
            wk_code_heat *unplaced = &frame->time.without_site;
            if (is_running)
                wk_add_weight(at ? &at->heat.self : &unplaced->self, weight);
            else
                wk_add_weight(at && !at->is_mixed ? &at->heat.callees : &unplaced->callees, weight);
        }
        if (at) {
            at->unit->wall_ns += weight.wall_ns;
            at->unit->process = process;
        }
        is_running = is_running && at && at->outer;
        at = at && at->outer ? at->outer : note_of(sites, stack)->caller;
        stack = row->parent;
    }
}

uint32_t wk_body_count(const wk_stack_table *table) {
    return wk_sites_of(table)->bodies->len;
}

wk_body wk_body_at(const wk_stack_table *table, uint32_t id) {
    return g_array_index(wk_sites_of(table)->bodies, wk_body, id);
}

wk_unit_survey *wk_survey_unit(const wk_stack_table *table, uint32_t unit_id) {
    const unit *each = wk_sites_of(table)->units->pdata[unit_id - 1];
    wk_unit_survey *survey = g_atomic_rc_box_new(wk_unit_survey);
    *survey = (wk_unit_survey){
        each->operations, g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        g_array_sized_new(false, false, sizeof(wk_site), each->sites->len), each->process};
    for (guint i = 0; i < each->origins->len; i++)
        g_ptr_array_add(survey->origins, g_bytes_ref(each->origins->pdata[i]));
    for (guint i = 0; i < each->sites->len; i++) {
        const site *at = each->sites->pdata[i];
        wk_site row = {at->address, at->line->frame, at->heat};
        g_array_append_val(survey->sites, row);
    }
    return survey;
}

wk_unit_survey *wk_unit_survey_ref(wk_unit_survey *survey) {
    return g_atomic_rc_box_acquire(survey);
}

static void clear_survey(void *data) {
    wk_unit_survey *survey = data;
    g_ptr_array_unref(survey->origins);
    g_array_unref(survey->sites);
}

void wk_unit_survey_unref(wk_unit_survey *survey) {
    g_atomic_rc_box_release_full(survey, clear_survey);
}

wk_frame_time wk_time_of_frame(const wk_stack_table *table, uint32_t frame) {
    return note_of_frame(wk_sites_of(table), frame)->time;
}

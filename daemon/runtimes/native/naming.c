#include "wick/naming.h"

#include <string.h>

#include "declared_types.h"
#include "wick/clock.h"
#include "wick/machine_code.h"

/* A sample that stops waiting gets poorer names than later ones, which splits its functions in two.
 * So this must outlast the loading of a large library on a starved machine. */
#define LONGEST_WAIT_NS (60 * WK_SECOND)
#define LONGEST_DUMP_WAIT_NS (10 * WK_SECOND)

/* After a longer gap between releases, Wick was stopped, and its symbolizer with it. */
#define LONGEST_GAP_NS (5 * WK_SECOND)

#define PROVISIONAL UINT32_C(0x80000000)

enum {
    KNOWN_STEPS = 1 << 15,
    MOST_NODES = 1 << 20,
    MOST_WAITING = 1 << 20,
};

/* One frame on top of a stack: code to be named, or else a frame of the table. */
typedef struct {
    uint64_t address;
    wk_function_filter *hides;
    uint32_t parent, owner; /* the id of the code's module, or of the frame's unit */
    uint32_t frame, line;   /* `frame` is 0 for code */
} step;

typedef struct {
    step step; /* first, so that a node is its own hash key */
    wk_module *module;
    uint32_t id;
    uint32_t stack; /* its id in the table once it has one */
    uint32_t tried_pass;
} node;

typedef struct {
    step step;
    uint32_t stack;
    bool filled;
} known_step;

typedef struct {
    wk_sample sample;
    int64_t added_ns;
} waiting_sample;

struct wk_naming {
    wk_recording *recording;
    wk_stack_table *table;
    wk_symbolizer *symbolizer; /* NULL until it is needed */
    known_step *known;         /* a lossy cache of named steps; likewise */
    /* The table's units outlast their processes. Without the cache, the next process would get
     * copies of the same modules. */
    wk_module_cache *modules;
    GPtrArray *nodes;
    GHashTable *node_index;
    GArray *waiting;
    GHashTable *held_threads;          /* those that have a sample in `waiting` */
    GPtrArray *path;                   /* scratch */
    native_declarations *declarations; /* NULL unless they are wanted */
    uint32_t pass;
    int64_t released_ns, resumed_ns;
};

static guint hash_step(const void *key) {
    const step *each = key;
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t place = each->address ^ ((uint64_t)(each->owner + each->frame) << 40) ^ each->line;
    return (guint)((place * golden_ratio ^ each->parent) * golden_ratio >> 32);
}

static gboolean steps_equal(const void *left, const void *right) {
    G_STATIC_ASSERT(sizeof(step) == 32); /* no padding */
    return memcmp(left, right, sizeof(step)) == 0;
}

static void free_node(void *data) {
    node *each = data;
    g_clear_pointer(&each->module, wk_module_unref);
    g_free(each);
}

wk_naming *wk_naming_new(wk_recording *recording) {
    wk_naming *naming = g_new(wk_naming, 1);
    *naming = (wk_naming){
        .recording = recording,
        .table = wk_recording_table(recording),
        .modules = wk_module_cache_shared(),
        .nodes = g_ptr_array_new_with_free_func(free_node),
        .node_index = g_hash_table_new(hash_step, steps_equal),
        .waiting = g_array_new(false, false, sizeof(waiting_sample)),
        .held_threads = g_hash_table_new(NULL, NULL),
        .path = g_ptr_array_new(),
    };
    return naming;
}

static void finish(wk_naming *naming, int64_t timeout_ns);

void wk_naming_free(wk_naming *naming) {
    finish(naming, LONGEST_WAIT_NS);
    g_hash_table_unref(naming->node_index);
    g_ptr_array_unref(naming->nodes);
    g_clear_pointer(&naming->symbolizer, wk_symbolizer_unref);
    wk_module_cache_unref(naming->modules);
    g_free(naming->known);
    g_array_unref(naming->waiting);
    g_hash_table_unref(naming->held_threads);
    g_ptr_array_unref(naming->path);
    g_clear_pointer(&naming->declarations, native_declarations_free);
    g_free(naming);
}

void wk_naming_declare_types(wk_naming *naming, wk_declaring wanted) {
    /* A capture that starts now must get those that were given before too. */
    g_clear_pointer(&naming->declarations, native_declarations_free);
    if (wanted != WK_DECLARE_NONE)
        naming->declarations = native_declarations_new(naming->recording, wanted == WK_DECLARE_ALL);
    if (naming->known)
        memset(naming->known, 0, KNOWN_STEPS * sizeof *naming->known);
}

static uint32_t intern_symbol(wk_naming *naming, uint32_t stack, wk_code_address code,
                              const wk_symbol *symbol, wk_function_filter *hides) {
    uint32_t shown = 0;
    for (uint32_t i = 0; i < symbol->count; i++) {
        const wk_symbol_frame *each = &symbol->frames[i];
        if (hides && hides(symbol->named ? each->function.name : NULL))
            continue;
        uint32_t frame = wk_intern_frame(naming->table, &each->function);
        if (each->signature && naming->declarations)
            native_declarations_note(naming->declarations, frame, code.module, each);
        stack = wk_intern_stack(naming->table, stack, frame, each->line);
        shown++;
    }
    uint32_t unit = shown ? wk_module_unit(naming->table, code.module) : 0;
    return unit ? wk_locate_frames(naming->table, stack, shown, unit, code.address) : stack;
}

static uint32_t intern_frame_step(wk_naming *naming, uint32_t stack, const step *top) {
    stack = wk_intern_stack(naming->table, stack, top->frame, top->line);
    return wk_locate_stack(naming->table, stack, top->owner, top->address);
}

static const wk_symbol *find_symbol(wk_naming *naming, wk_code_address code, bool now) {
    wk_symbol_detail detail = naming->declarations ? WK_SYMBOL_SIGNATURES : WK_SYMBOL_NAMES;
    return now ? wk_symbolizer_find_now(naming->symbolizer, code, detail)
               : wk_symbolizer_find(naming->symbolizer, code, detail);
}

/* Returns the stack's id in the table, or PROVISIONAL if a name is missing. */
static uint32_t settle(wk_naming *naming, uint32_t stack, bool now) {
    g_ptr_array_set_size(naming->path, 0);
    while (stack & PROVISIONAL) {
        node *each = naming->nodes->pdata[stack & ~PROVISIONAL];
        if (each->stack == PROVISIONAL && each->tried_pass == naming->pass && !now)
            return PROVISIONAL;
        each->tried_pass = naming->pass;
        if (each->stack == PROVISIONAL)
            g_ptr_array_add(naming->path, each);
        stack = each->stack == PROVISIONAL ? each->step.parent : each->stack;
    }
    for (guint i = naming->path->len; i-- > 0;) {
        node *each = naming->path->pdata[i];
        const step *top = &each->step;
        wk_code_address code = {each->module, top->address};
        const wk_symbol *symbol = top->frame ? NULL : find_symbol(naming, code, now);
        if (!top->frame && !symbol)
            return PROVISIONAL;
        stack = each->stack = symbol ? intern_symbol(naming, stack, code, symbol, top->hides)
                                     : intern_frame_step(naming, stack, top);
        g_clear_pointer(&each->module, wk_module_unref);
    }
    return stack;
}

static uint32_t provisional_stack(wk_naming *naming, const step *top, wk_module *module) {
    node *found = g_hash_table_lookup(naming->node_index, top);
    if (!found) {
        found = g_new(node, 1);
        *found = (node){.step = *top,
                        .module = module ? wk_module_ref(module) : NULL,
                        .id = naming->nodes->len | PROVISIONAL,
                        .stack = PROVISIONAL};
        g_ptr_array_add(naming->nodes, found);
        g_hash_table_add(naming->node_index, found);
    }
    return found->id;
}

uint32_t wk_naming_push_code(wk_naming *naming, uint32_t parent, wk_code_address code,
                             wk_function_filter *hides) {
    if (!naming->symbolizer) {
        naming->symbolizer = wk_symbolizer_shared();
        naming->known = g_new0(known_step, KNOWN_STEPS);
    }
    step top = {.hides = hides, .parent = parent};
    if (code.module) {
        top.address = code.address;
        top.owner = wk_module_id(code.module);
    }
    known_step *known = &naming->known[hash_step(&top) % KNOWN_STEPS];
    if (known->filled && steps_equal(&known->step, &top))
        return known->stack;
    bool full = naming->nodes->len >= MOST_NODES;
    const wk_symbol *symbol = find_symbol(naming, code, full);
    if (!full && (!symbol || parent & PROVISIONAL))
        return provisional_stack(naming, &top, code.module);
    uint32_t stack = intern_symbol(naming, settle(naming, parent, true), code, symbol, hides);
    *known = (known_step){top, stack, true};
    return stack;
}

uint32_t wk_naming_push_site(wk_naming *naming, uint32_t parent, uint32_t frame, uint32_t line,
                             uint32_t unit, uint64_t address) {
    step top = {address, .parent = parent, .owner = unit, .frame = frame, .line = line};
    if (parent & PROVISIONAL && naming->nodes->len < MOST_NODES)
        return provisional_stack(naming, &top, NULL);
    return intern_frame_step(naming, settle(naming, parent, true), &top);
}

uint32_t wk_naming_push_marker(wk_naming *naming, uint32_t parent, const char *name) {
    uint32_t frame = wk_intern_frame(naming->table, &(wk_frame){.name = name});
    return wk_naming_push_site(naming, parent, frame, 0, 0, 0);
}

static void hand_over(wk_naming *naming, const wk_sample *sample) {
    wk_recording_add_sample(naming->recording, sample);
    if (naming->declarations)
        native_declarations_add(naming->declarations, sample->stack);
}

static bool is_held(const wk_naming *naming, const wk_sample *sample) {
    return g_hash_table_contains(naming->held_threads, GUINT_TO_POINTER(sample->thread));
}

void wk_naming_add_sample(wk_naming *naming, const wk_sample *sample) {
    if (!(sample->stack & PROVISIONAL) && !is_held(naming, sample)) {
        hand_over(naming, sample);
        return;
    }
    g_array_append_val(naming->waiting, ((waiting_sample){*sample, wk_now_ns()}));
    g_hash_table_add(naming->held_threads, GUINT_TO_POINTER(sample->thread));
}

static void release(wk_naming *naming, int64_t overdue_ns) {
    naming->pass++;
    g_hash_table_remove_all(naming->held_threads);
    guint count = naming->waiting->len, kept = 0;
    for (guint i = 0; i < count; i++) {
        waiting_sample each = g_array_index(naming->waiting, waiting_sample, i);
        bool now = each.added_ns < overdue_ns || count - i > MOST_WAITING;
        uint32_t stack =
            is_held(naming, &each.sample) ? PROVISIONAL : settle(naming, each.sample.stack, now);
        if (stack == PROVISIONAL) {
            g_hash_table_add(naming->held_threads, GUINT_TO_POINTER(each.sample.thread));
            g_array_index(naming->waiting, waiting_sample, kept++) = each;
        } else {
            each.sample.stack = stack;
            hand_over(naming, &each.sample);
        }
    }
    g_array_set_size(naming->waiting, kept);
}

void wk_naming_release(wk_naming *naming) {
    int64_t now_ns = wk_now_ns(), overdue_ns = now_ns - LONGEST_WAIT_NS;
    if (now_ns - naming->released_ns > LONGEST_GAP_NS)
        naming->resumed_ns = now_ns;
    naming->released_ns = now_ns;
    release(naming, naming->resumed_ns < overdue_ns ? overdue_ns : INT64_MIN);
}

static void finish(wk_naming *naming, int64_t timeout_ns) {
    wk_naming_release(naming);
    if (!naming->waiting->len)
        return;
    wk_symbolizer_finish(naming->symbolizer, timeout_ns);
    release(naming, INT64_MAX);
}

void wk_naming_finish(wk_naming *naming) {
    finish(naming, LONGEST_DUMP_WAIT_NS);
}

int64_t wk_naming_oldest_ns(const wk_naming *naming) {
    return naming->waiting->len ? g_array_index(naming->waiting, waiting_sample, 0).added_ns
                                : INT64_MAX;
}

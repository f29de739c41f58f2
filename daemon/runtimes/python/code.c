#include "code.h"

#include "code_count.h"
#include "line_table.h"
#include "wick/clock.h"
#include "wick/listing.h"
#include "wick/memory.h"

enum {
    LARGEST_HEADER = 256,
    MOST_UNITS = 16 << 20,
    LARGEST_FRAME = 16 << 20,
    MOST_CACHED_BYTES = 64 << 20,
    MOST_COPIES = 1 << 16,
    PLANNED_ROUNDS = 2,
    CONTENT_COUNT = 3,
    CONTENT_TAIL = 48,
};

/* CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR, which the inspect module has made public. */
enum {
    COROUTINE_FLAG = 0x80,
    GENERATOR_FLAGS = 0x20 | COROUTINE_FLAG | 0x200
};

/* Before 3.12 code has no serial number, and its successor's strings may reuse its strings'
 * addresses too, so their content is checked as well. That is left to a slower beat for code that
 * is old and lives where no other has. */
#define YOUNG_NS WK_SECOND
#define CONTENT_BEAT_NS (10 * WK_MILLISECOND)

typedef struct {
    uint64_t address;
    uint32_t size;
    uint8_t expected[CONTENT_TAIL], seen[CONTENT_TAIL];
} content_check;

struct py_code_identity {
    uint8_t expected[LARGEST_HEADER], seen[LARGEST_HEADER];
    content_check contents[CONTENT_COUNT];
    uint32_t content_count;
    uint32_t first_range, range_count; /* of its pending check */
    uint64_t used_round, checked_era;
    int64_t young_until_ns, contents_due_ns;
    bool listed; /* in `recent` */
};

struct py_code_cache {
    const py_interpreter *python;
    GHashTable *by_address;
    GHashTable *reused; /* addresses that have held more than one code object */
    GPtrArray *recent;  /* used in the last rounds */
    GPtrArray *unchecked;
    GArray *ranges;
    py_code *last;
    uint64_t round;
    py_code_count count;
    uint64_t era;   /* a run of rounds between which no code was made */
    bool is_steady; /* the era is older than the last round, so no checks ride along */
    int64_t now_ns;
    size_t bytes;
};

static size_t size_of(const py_code *code) {
    return sizeof *code + sizeof *code->identity + code->unit_count * (sizeof *code->lines + 1);
}

void py_code_free(py_code *code) {
    g_free(code->lines);
    g_free(code->kinds);
    g_clear_pointer(&code->copies, g_array_unref);
    g_free(code->name);
    g_free(code->file);
    g_free(code->identity);
    g_free(code);
}

py_code_cache *py_code_cache_new(const py_interpreter *python) {
    py_code_cache *cache = g_new0(py_code_cache, 1);
    cache->python = python;
    cache->by_address =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)py_code_free);
    cache->reused = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    cache->recent = g_ptr_array_new();
    cache->unchecked = g_ptr_array_new();
    cache->ranges = g_array_new(false, false, sizeof(wk_memory_range));
    return cache;
}

void py_code_cache_free(py_code_cache *cache) {
    g_hash_table_unref(cache->by_address);
    g_hash_table_unref(cache->reused);
    g_ptr_array_unref(cache->recent);
    g_ptr_array_unref(cache->unchecked);
    g_array_unref(cache->ranges);
    g_free(cache);
}

static void classify_instructions(const py_layout *layout, py_code *code, const uint8_t *bytecode) {
    code->kinds = g_malloc(code->unit_count);
    for (uint32_t unit = 0; unit < code->unit_count;) {
        uint8_t opcode = bytecode[2 * (size_t)unit];
        char kind = layout->opcode_kinds[opcode];
        /* Past a replaced opcode there is no telling where instructions start. */
        uint32_t length = kind == PY_INSTRUCTION_HIDDEN
                              ? code->unit_count
                              : 1 + (uint32_t)g_ascii_xdigit_value(layout->opcode_caches[opcode]);
        length = MIN(length, code->unit_count - unit);
        memset(code->kinds + unit, kind, length);
        unit += length;
    }
}

static bool load_bytecode(const py_interpreter *python, py_code *code, const uint8_t *header) {
    const py_layout *layout = &python->layout;
    uint64_t units =
        layout->code_bytes == PY_ABSENT
            ? py_word(header, layout->object_length)
            : py_read_word(python, py_word(header, layout->code_bytes) + layout->object_length) / 2;
    if (units == 0 || units > MOST_UNITS)
        return false;
    code->unit_count = (uint32_t)units;
    if (layout->code_bytes != PY_ABSENT)
        return true;

    code->local_count = (uint32_t)py_int(header, layout->code_local_count);
    uint64_t slots =
        (uint64_t)code->local_count + (uint32_t)py_int(header, layout->code_stack_size);
    uint64_t size = layout->code_frame_size == PY_ABSENT
                        ? layout->frame_locals + slots * sizeof(uint64_t)
                        : (uint32_t)py_int(header, layout->code_frame_size) * sizeof(uint64_t);
    code->frame_size = (uint32_t)size;
    uint32_t body_start = (uint32_t)py_int(header, layout->code_first_traceable);
    code->is_trampoline = body_start >= units;
    g_autofree uint8_t *bytecode = g_malloc(2 * units);
    if (size > LARGEST_FRAME ||
        size < layout->frame_locals + code->local_count * sizeof(uint64_t) ||
        !wk_memory_read(python->pid, code->address + layout->code_size, bytecode, 2 * units))
        return false;
    classify_instructions(layout, code, bytecode);
    return true;
}

static bool watch_contents(const py_interpreter *python, py_code_identity *identity,
                           const py_extent *extents) {
    identity->content_count = python->layout.code_version == PY_ABSENT ? CONTENT_COUNT : 0;
    for (uint32_t i = 0; i < identity->content_count; i++) {
        content_check *check = &identity->contents[i];
        check->size = (uint32_t)MIN(extents[i].size, CONTENT_TAIL);
        check->address = extents[i].address + extents[i].size - check->size;
        if (!wk_memory_read(python->pid, check->address, check->expected, check->size))
            return false;
    }
    return true;
}

/* A name, a place and a line table tell code apart, unless it was generated from a template, or is
 * one of several on a line whose table has no columns. Then the address has to. */
static uint64_t key_of(const py_layout *layout, const py_code *code, GBytes *table) {
    bool is_ambiguous = code->file[0] == '<' || (layout->minor < 11 && code->name[0] == '<' &&
                                                 !g_str_equal(code->name, "<module>"));
    uint64_t numbers[] = {layout->minor,
                          layout->free_threaded,
                          code->first_line,
                          code->unit_count,
                          is_ambiguous ? code->address : 0,
                          is_ambiguous ? code->constants : 0};
    uint64_t key = wk_listing_hash(0, numbers, sizeof numbers);
    key = wk_listing_hash(key, code->name, strlen(code->name));
    key = wk_listing_hash(key, code->file, strlen(code->file));
    return wk_listing_hash(key, g_bytes_get_data(table, NULL), g_bytes_get_size(table));
}

py_code *py_code_load(const py_interpreter *python, uint64_t address) {
    const py_layout *layout = &python->layout;
    uint8_t header[LARGEST_HEADER];
    if (!wk_memory_read(python->pid, address, header, layout->code_size) ||
        py_word(header, layout->object_type) != python->code_type)
        return NULL;
    g_autoptr(py_code) code = g_new0(py_code, 1);
    code->address = address;
    code->first_line = (uint32_t)MAX(py_int(header, layout->code_first_line), 0);
    code->makes_generator = py_int(header, layout->code_flags) & GENERATOR_FLAGS;
    code->is_coroutine = py_int(header, layout->code_flags) & COROUTINE_FLAG;
    code->constants = py_word(header, layout->code_constants);
    code->identity = g_new0(py_code_identity, 1);
    memcpy(code->identity->expected, header, layout->code_size);

    py_extent extents[CONTENT_COUNT];
    code->name = py_read_string(python, py_word(header, layout->code_name), &extents[0]);
    code->file = py_read_string(python, py_word(header, layout->code_file), &extents[1]);
    g_autoptr(GBytes) table =
        py_read_bytes(python, py_word(header, layout->code_lines), &extents[2]);
    if (!code->name || !code->file || !table || !load_bytecode(python, code, header) ||
        !watch_contents(python, code->identity, extents))
        return NULL;
    code->key = key_of(layout, code, table);
    code->is_debuggers = g_str_has_prefix(code->file, "<wick ");
    code->lines = g_new(uint32_t, code->unit_count);
    py_decode_lines(layout->minor, table, code->first_line, code->lines, code->unit_count);
    return g_steal_pointer(&code);
}

static void plan_check(const py_code_cache *cache, const py_code *code, GArray *ranges) {
    py_code_identity *identity = code->identity;
    identity->first_range = ranges->len;
    wk_memory_range header = {code->address, identity->seen, cache->python->layout.code_size,
                              false};
    g_array_append_val(ranges, header);
    if (cache->now_ns < identity->young_until_ns || cache->now_ns >= identity->contents_due_ns) {
        identity->contents_due_ns = cache->now_ns + CONTENT_BEAT_NS;
        for (uint32_t i = 0; i < identity->content_count; i++) {
            content_check *check = &identity->contents[i];
            g_array_append_val(
                ranges, ((wk_memory_range){check->address, check->seen, check->size, false}));
        }
    }
    identity->range_count = ranges->len - identity->first_range;
}

static bool passed_check(const py_code_cache *cache, const py_code *code, const GArray *ranges) {
    const py_layout *layout = &cache->python->layout;
    const py_code_identity *identity = code->identity;
    for (uint32_t i = 0; i < identity->range_count; i++) {
        const content_check *check = i ? &identity->contents[i - 1] : NULL;
        if (!g_array_index(ranges, wk_memory_range, identity->first_range + i).copied ||
            (check && memcmp(check->seen, check->expected, check->size) != 0))
            return false;
    }
    const int32_t words[] = {layout->object_type, layout->object_length, layout->code_name,
                             layout->code_file,   layout->code_lines,    layout->code_bytes};
    const int32_t ints[] = {layout->code_first_line, layout->code_stack_size, layout->code_version};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (words[i] != PY_ABSENT &&
            py_word(identity->seen, words[i]) != py_word(identity->expected, words[i]))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(ints); i++)
        if (ints[i] != PY_ABSENT &&
            py_int(identity->seen, ints[i]) != py_int(identity->expected, ints[i]))
            return false;
    return true;
}

static void evict(py_code_cache *cache, py_code *code) {
    if (code->identity->listed)
        g_ptr_array_remove_fast(cache->recent, code);
    if (code->identity->content_count)
        g_hash_table_add(cache->reused, g_memdup2(&code->address, sizeof code->address));
    cache->last = NULL;
    cache->bytes -= size_of(code);
    g_hash_table_remove(cache->by_address, &code->address);
}

/* Goes backwards, because eviction may move the last entry of `codes` forward. */
static bool take_checks(py_code_cache *cache, const GPtrArray *codes, const GArray *ranges) {
    bool all_passed = true;
    for (guint i = codes->len; i-- > 0;) {
        py_code *code = codes->pdata[i];
        code->identity->checked_era = cache->era;
        if (!passed_check(cache, code, ranges)) {
            evict(cache, code);
            all_passed = false;
        }
    }
    return all_passed;
}

void py_code_cache_plan(py_code_cache *cache, GArray *ranges, int64_t now_ns) {
    cache->round++;
    cache->now_ns = now_ns;
    cache->last = NULL;
    if (cache->bytes + g_hash_table_size(cache->reused) * sizeof(py_code) > MOST_CACHED_BYTES) {
        g_ptr_array_set_size(cache->recent, 0);
        g_hash_table_remove_all(cache->by_address);
        g_hash_table_remove_all(cache->reused);
        cache->bytes = 0;
    }
    py_code_count_plan(&cache->count, cache->python, ranges);
    for (guint i = cache->recent->len; !cache->is_steady && i-- > 0;) {
        const py_code *code = cache->recent->pdata[i];
        code->identity->listed = code->identity->used_round + PLANNED_ROUNDS >= cache->round;
        if (code->identity->listed)
            plan_check(cache, code, ranges);
        else
            g_ptr_array_remove_index_fast(cache->recent, i);
    }
}

void py_code_cache_take(py_code_cache *cache, const GArray *ranges) {
    bool has_checks = !cache->is_steady;
    cache->is_steady = py_code_count_held(&cache->count, ranges, cache->now_ns);
    cache->era += !cache->is_steady;
    if (has_checks)
        take_checks(cache, cache->recent, ranges);
}

void py_code_cache_expect_other_interpreters(py_code_cache *cache) {
    cache->count.standing = PY_COUNT_USELESS;
}

static py_code *load_into(py_code_cache *cache, uint64_t address) {
    py_code *code = py_code_load(cache->python, address);
    if (!code)
        return NULL;
    int32_t number = cache->python->layout.code_version;
    if (number != PY_ABSENT)
        py_code_count_prove(&cache->count, cache->python, address,
                            (uint32_t)py_int(code->identity->expected, number));
    code->identity->young_until_ns =
        g_hash_table_contains(cache->reused, &address) ? INT64_MAX : cache->now_ns + YOUNG_NS;
    g_hash_table_insert(cache->by_address, &code->address, code);
    cache->bytes += size_of(code);
    return code;
}

py_code *py_code_at(py_code_cache *cache, uint64_t address) {
    if (cache->last && cache->last->address == address)
        return cache->last;
    py_code *code = g_hash_table_lookup(cache->by_address, &address);
    if (!code && !(address && (code = load_into(cache, address))))
        return NULL;
    py_code_identity *identity = code->identity;
    /* Even a fresh entry is checked: its object may have been replaced while it was being read. */
    if (identity->used_round != cache->round && identity->checked_era != cache->era)
        g_ptr_array_add(cache->unchecked, code);
    if (!identity->listed)
        g_ptr_array_add(cache->recent, code);
    identity->listed = true;
    identity->used_round = cache->round;
    return cache->last = code;
}

uint64_t py_code_start(const py_interpreter *python, py_code *code, uint32_t index,
                       uint64_t instruction) {
    const py_layout *layout = &python->layout;
    if (index >= MOST_COPIES)
        return 0;
    if (!code->copies)
        code->copies = g_array_new(false, true, sizeof(uint64_t));
    g_array_set_size(code->copies, MAX(code->copies->len, index + 1));
    uint64_t *start = &g_array_index(code->copies, uint64_t, index);
    if (instruction - *start >= 2 * (uint64_t)code->unit_count) {
        uint64_t copies = py_read_word(python, code->address + layout->code_bytecode_copies);
        *start =
            py_read_word(python, copies + layout->bytecode_copies_items + index * sizeof *start);
    }
    return *start;
}

bool py_code_cache_confirm(py_code_cache *cache) {
    if (!cache->unchecked->len)
        return true;
    g_array_set_size(cache->ranges, 0);
    for (guint i = 0; i < cache->unchecked->len; i++)
        plan_check(cache, cache->unchecked->pdata[i], cache->ranges);
    wk_memory_read_ranges(cache->python->pid, (wk_memory_range *)cache->ranges->data,
                          cache->ranges->len);
    bool all_passed = take_checks(cache, cache->unchecked, cache->ranges);
    g_ptr_array_set_size(cache->unchecked, 0);
    return all_passed;
}

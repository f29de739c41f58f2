#include "journal_reader.h"

#include <string.h>

#include "records.h"

_Static_assert((int)PY_SLOT_CALL == WK_SLOT_CALL && (int)PY_SLOT_RAISE == WK_SLOT_RAISE &&
                   (int)PY_SLOT_YIELD == WK_SLOT_YIELD && (int)PY_SLOT_RETURN == WK_SLOT_RETURN &&
                   (int)PY_MOST_PARAMETERS == WK_MAX_PARAMETERS,
               "slots pass from the journal to the recording as they are");

enum {
    MOST_TYPE_BYTES = 64 << 20
};

#define LARGEST_COUNT (UINT64_C(1) << 53)

/* What an id stands for. */
typedef struct {
    const char *type; /* NULL unless it is a type */
    bool is_function;
    uint32_t function; /* in the recording */
} meaning;

typedef struct {
    uint32_t id;
    wk_type_row row; /* with all that has been passed on so far as its count */
} counter;

struct py_journal_reader {
    const py_journal *journal;
    pid_t pid;
    int32_t minor;
    uint32_t read_words, missed;
    bool corrupt;
    _Atomic bool leaving;
    GArray *meanings; /* by id */
    GArray *counters;
    GStringChunk *types;
    size_t type_bytes;
};

py_journal_reader *py_journal_reader_new(const py_journal *journal, pid_t pid, int32_t minor) {
    py_journal_reader *reader = g_new(py_journal_reader, 1);
    *reader = (py_journal_reader){.journal = journal,
                                  .pid = pid,
                                  .minor = minor,
                                  .meanings = g_array_new(false, true, sizeof(meaning)),
                                  .counters = g_array_new(false, false, sizeof(counter)),
                                  .types = g_string_chunk_new(4096)};
    /* The agent gives id 0 to a type that it had no room for. */
    g_array_append_val(reader->meanings, (meaning){.type = "Any"});
    return reader;
}

void py_journal_reader_free(py_journal_reader *reader) {
    g_array_unref(reader->meanings);
    g_array_unref(reader->counters);
    g_string_chunk_free(reader->types);
    g_free(reader);
}

void py_journal_expect_closing(py_journal_reader *reader) {
    reader->leaving = true;
}

static meaning meaning_of(const py_journal_reader *reader, uint32_t id) {
    return id < reader->meanings->len ? g_array_index(reader->meanings, meaning, id) : (meaning){0};
}

static const char *text_of(uint32_t id, void *reader) {
    return meaning_of(reader, id).type;
}

/* Takes `text`, which may be NULL. */
static const char *keep_type(py_journal_reader *reader, char *text) {
    g_autofree char *owned = text;
    if (!text)
        return NULL;
    reader->type_bytes += strlen(text);
    return reader->type_bytes > MOST_TYPE_BYTES ? "Any"
                                                : g_string_chunk_insert(reader->types, owned);
}

static bool add_counter(py_journal_reader *reader, const void *body, size_t size,
                        const wk_stack_table *table) {
    py_row_record record;
    if (size != sizeof record)
        return false;
    memcpy(&record, body, size);
    meaning owner = meaning_of(reader, record.function);
    if (!owner.is_function || owner.function == WK_NO_FUNCTION)
        return owner.is_function;
    const wk_function *function = wk_function_at(table, owner.function);
    const char *type = record.slot < WK_SLOT_YIELD ? "" : text_of(record.type, reader);
    if (!type || record.slot < WK_SLOT_CALL || record.slot >= (int32_t)function->parameter_count)
        return false;
    counter added = {
        reader->meanings->len,
        {owner.function, py_slot_in_source_order(function, record.slot), type, 0, false}};
    g_array_append_val(reader->counters, added);
    return true;
}

static bool take_record(py_journal_reader *reader, uint32_t kind, const void *body, size_t size,
                        wk_stack_table *table) {
    meaning found = {0};
    if (kind == PY_RECORD_CLASS)
        found.type = keep_type(reader, py_decode_class(body, size));
    else if (kind == PY_RECORD_GENERIC)
        found.type = keep_type(reader, py_decode_generic(body, size, text_of, reader));
    else if (kind == PY_RECORD_FUNCTION)
        found.is_function = py_decode_function(body, size, reader->minor, table, &found.function);
    if (!found.type && !found.is_function &&
        !(kind == PY_RECORD_ROW && add_counter(reader, body, size, table)))
        return false;
    g_array_append_val(reader->meanings, found);
    return true;
}

static bool take_new_records(py_journal_reader *reader, wk_stack_table *table) {
    uint32_t used = __atomic_load_n(&reader->journal->used_words, __ATOMIC_ACQUIRE);
    if (used > PY_JOURNAL_WORDS || used < reader->read_words)
        return false;
    while (reader->read_words < used) {
        const uint32_t *record = &reader->journal->words[reader->read_words];
        uint32_t head = __atomic_load_n(record, __ATOMIC_RELAXED);
        uint32_t words = PY_RECORD_BODY_WORDS(head);
        if (!words || words >= used - reader->read_words ||
            reader->meanings->len >= PY_MOST_RECORDS)
            return false;
        g_autofree void *body = g_memdup2(record + 1, words * sizeof *record);
        if (!take_record(reader, PY_RECORD_KIND(head), body, words * sizeof *record, table))
            return false;
        reader->read_words += 1 + words;
    }
    return true;
}

static void tell(const py_journal_reader *reader, wk_recording *recording, const char *reason) {
    g_autofree char *notice =
        g_strdup_printf("some calls in process %d have no types: %s", reader->pid, reason);
    wk_recording_add_notice(recording, notice);
}

/* True if there is news. */
static bool tell_of_missed_calls(py_journal_reader *reader, wk_recording *recording) {
    static const struct {
        uint32_t bit;
        const char *reason;
    } REASONS[] = {
        {PY_MISSED_JOURNAL_FULL,
         "it has too many functions and types; collect from fewer packages"},
        {PY_MISSED_DISPLACED, "another profiler has taken the hook, and keeps it"},
        {PY_MISSED_FOREIGN_THREAD,
         "before Python 3.12, a thread that C code starts is hooked late"},
        {PY_MISSED_FORKED,
         "it has forked, and a child has no hooks until an agent is loaded into it"},
        {PY_MISSED_CHANNEL_CLOSED, "it has closed the agent's descriptor; attach again to go on"},
    };
    uint32_t known = reader->missed;
    uint32_t news = __atomic_load_n(&reader->journal->missed, __ATOMIC_RELAXED) & ~known;
    news &= reader->leaving ? ~(uint32_t)PY_MISSED_CHANNEL_CLOSED : news;
    for (size_t i = 0; i < G_N_ELEMENTS(REASONS); i++) {
        if (news & REASONS[i].bit) {
            tell(reader, recording, REASONS[i].reason);
            reader->missed |= REASONS[i].bit;
        }
    }
    return reader->missed != known;
}

void py_journal_read(py_journal_reader *reader, wk_recording *recording, bool sampled) {
    if (reader->corrupt)
        return;
    reader->corrupt = !take_new_records(reader, wk_recording_table(recording));
    if (reader->corrupt)
        tell(reader, recording, "something in it has overwritten the agent's records");
    bool newly_incomplete = tell_of_missed_calls(reader, recording) || reader->corrupt;
    for (guint i = 0; i < reader->counters->len; i++) {
        counter *each = &g_array_index(reader->counters, counter, i);
        uint64_t count = __atomic_load_n(&reader->journal->counts[each->id], __ATOMIC_RELAXED);
        bool believable = !reader->corrupt && count < LARGEST_COUNT;
        wk_type_row more = each->row;
        more.count = believable ? MAX((int64_t)count - each->row.count, 0) : 0;
        more.sampled = sampled || reader->missed || reader->corrupt;
        each->row.count += more.count;
        /* A row without a count takes back the promise that earlier ones saw every call. */
        if (more.count || (newly_incomplete && !sampled && each->row.count))
            wk_recording_add_type(recording, &more);
    }
}

#include "journal.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    FIRST_INDEX_SIZE = 1024
};

typedef struct {
    uint32_t id; /* 0 if the entry is free */
    uint32_t hash;
    uint32_t start; /* in words */
} index_entry;

py_journal *journal;
static int descriptor = -1;
static index_entry *entries; /* open addressing, at most half full */
static uint32_t index_size, record_count;

static long map_shared(void) {
    long result = wk_agent_syscall(SYS_ftruncate, descriptor, sizeof *journal, 0, 0, 0, 0);
    /* Wick maps only what cannot shrink under it. */
    if (result >= 0)
        result = wk_agent_syscall(SYS_fcntl, descriptor, F_ADD_SEALS, F_SEAL_SHRINK, 0, 0, 0);
    if (result >= 0)
        result = wk_agent_syscall(SYS_mmap, 0, sizeof *journal, PROT_READ | PROT_WRITE, MAP_SHARED,
                                  descriptor, 0);
    return result;
}

int journal_open(void) {
    journal_close();
    descriptor = (int)wk_agent_syscall(SYS_memfd_create, (long)"wick-types",
                                       MFD_CLOEXEC | MFD_ALLOW_SEALING, 0, 0, 0, 0);
    long address = descriptor < 0 ? descriptor : map_shared();
    if (address < 0) {
        journal_close_descriptor();
        return (int)address;
    }
    journal = (py_journal *)address; /* NOLINT(performance-no-int-to-ptr) */
    return descriptor;
}

void journal_close_descriptor(void) {
    int open = __atomic_exchange_n(&descriptor, -1, __ATOMIC_SEQ_CST);
    if (open >= 0)
        wk_agent_syscall(SYS_close, open, 0, 0, 0, 0, 0);
}

/* Each pointer is cleared first, since a fork may come at any point. */
void journal_close(void) {
    journal_close_descriptor();
    py_journal *pages = __atomic_exchange_n(&journal, NULL, __ATOMIC_SEQ_CST);
    if (pages)
        wk_agent_unmap(pages, sizeof *pages);
    index_entry *index = __atomic_exchange_n(&entries, NULL, __ATOMIC_SEQ_CST);
    if (index)
        wk_agent_unmap(index, index_size * sizeof *index);
    index_size = record_count = 0;
}

static bool grow_index(void) {
    uint32_t size = index_size ? 2 * index_size : FIRST_INDEX_SIZE, old_size = index_size;
    index_entry *larger = wk_agent_map(size * sizeof *larger), *old = entries;
    if (!larger)
        return false;
    for (uint32_t i = 0; i < old_size; i++) {
        uint32_t place = old[i].hash & (size - 1);
        while (old[i].id && larger[place].id)
            place = (place + 1) & (size - 1);
        if (old[i].id)
            larger[place] = old[i];
    }
    entries = larger;
    index_size = size;
    if (old)
        wk_agent_unmap(old, old_size * sizeof *old);
    return true;
}

/* Writes a record past the end, where Wick does not look, and returns its size in words. */
static uint32_t draft(py_record_kind kind, const void *body, size_t size) {
    size_t words = 1 + (size + sizeof(uint32_t) - 1) / sizeof(uint32_t);
    if (words > PY_JOURNAL_WORDS - journal->used_words)
        return 0;
    uint32_t *record = &journal->words[journal->used_words];
    record[words - 1] = 0;
    record[0] = PY_RECORD_HEAD(kind, words - 1);
    memcpy(record + 1, body, size);
    return (uint32_t)words;
}

static bool same_words(const uint32_t *left, const uint32_t *right, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (left[i] != right[i])
            return false;
    return true;
}

/* The entry of the record that equals the draft, or the free one where it belongs. */
static index_entry *find_draft(uint32_t words) {
    const uint32_t *record = &journal->words[journal->used_words];
    uint64_t mixed = 0;
    for (uint32_t i = 0; i < words; i++)
        mixed = (mixed ^ record[i]) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t hash = (uint32_t)(mixed >> 32);
    for (uint32_t place = hash;; place++) {
        index_entry *entry = &entries[place & (index_size - 1)];
        if (!entry->id)
            entry->hash = hash;
        if (!entry->id ||
            (entry->hash == hash && same_words(&journal->words[entry->start], record, words)))
            return entry;
    }
}

uint32_t journal_find(py_record_kind kind, const void *body, size_t size) {
    uint32_t words = entries ? draft(kind, body, size) : 0;
    return words ? find_draft(words)->id : 0;
}

uint32_t journal_intern(py_record_kind kind, const void *body, size_t size) {
    uint32_t words = 2 * record_count < index_size || grow_index() ? draft(kind, body, size) : 0;
    index_entry *entry = words ? find_draft(words) : NULL;
    if (entry && entry->id)
        return entry->id;
    if (!entry || record_count + 1 == PY_MOST_RECORDS) {
        journal_note_missed(PY_MISSED_JOURNAL_FULL);
        return 0;
    }
    entry->id = ++record_count;
    entry->start = journal->used_words;
    __atomic_store_n(&journal->used_words, entry->start + words, __ATOMIC_RELEASE);
    return entry->id;
}

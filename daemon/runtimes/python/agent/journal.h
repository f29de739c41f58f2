/* The writing end of the journal that messages.h describes. Writers hold the GIL. */
#pragma once

#include "cpython.h"
#include "messages.h"

extern OWN py_journal *journal; /* NULL when closed */

/* Returns a descriptor by which Wick can map it, or a negated errno value. */
int journal_open(void);
void journal_close_descriptor(void);

/* No hook may be able to write any more. Safe inside fork(). */
void journal_close(void);

/* The id of the record with this content, which is added if it is new. 0 if there is no room. */
uint32_t journal_intern(py_record_kind kind, const void *body, size_t size);

/* The same, but 0 for one that is new. */
uint32_t journal_find(py_record_kind kind, const void *body, size_t size);

/* Wick reads a count while it changes, so the store must be whole. */
static inline void journal_count(uint32_t row) {
    __atomic_store_n(&journal->counts[row], journal->counts[row] + 1, __ATOMIC_RELAXED);
}

static inline void journal_note_missed(uint32_t reason) {
    __atomic_fetch_or(&journal->missed, reason, __ATOMIC_RELAXED);
}

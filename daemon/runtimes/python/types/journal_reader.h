/* Reads the journal that an agent writes (see ../agent/messages.h) into a recording. The job can
 * write anything there at any moment, so each record is copied first and then checked. */
#pragma once

#include "../agent/messages.h"
#include "wick/recording.h"

typedef struct py_journal_reader py_journal_reader;

/* The journal must outlive the reader. */
py_journal_reader *py_journal_reader_new(const py_journal *journal, pid_t pid, int32_t minor);
void py_journal_reader_free(py_journal_reader *reader);

/* Wick is about to close the channel itself. For any thread. */
void py_journal_expect_closing(py_journal_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(py_journal_reader, py_journal_reader_free)

/* Adds what has been counted since the last call, always to the same recording. Calls that the
 * agent missed, and a journal that makes no sense, become notices. */
void py_journal_read(py_journal_reader *reader, wk_recording *recording, bool sampled);

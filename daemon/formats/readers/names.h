/* Frames from the names and paths in other tools' files. A language and a category follow from the
 * structure of a name or path, never from a word that it happens to contain. */
#pragma once

#include "import.h"

/* For formats that give these apart. `file` may be NULL or a URL. `language` is the one to assume
 * if the file does not tell, or NULL. */
uint32_t wk_source_frame(wk_import *import, const char *name, const char *file, int64_t line,
                         const char *language);

/* Remembers the frames of the labels that it has seen. */
typedef struct wk_labels wk_labels;
wk_labels *wk_labels_new(wk_import *import);
void wk_labels_free(wk_labels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wk_labels, wk_labels_free)

/* For formats that give one text: "name (file:line)", PyTorch's "file(line): name", or a name
 * alone. `category` is for a label that does not tell its own. */
uint32_t wk_label_frame(wk_labels *labels, const char *label, wk_category category);

/* 0 for a number that cannot be a line. */
static inline uint32_t wk_line_number(int64_t line) {
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

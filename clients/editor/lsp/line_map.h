/* Follows lines from one version of a file to a later one.
 *
 * A smallest diff pairs lines such as `return None` by chance. This pairs a line only if no other
 * reads like it, or if it follows a paired one in both versions. What is in doubt stays unpaired.
 */
#pragma once

#include "text.h"

/* Both are indexed by line, from 1, and hold 0 for a line without a partner. A line that was edited
 * after its first parenthesis, as a signature is, may have one. */
typedef struct {
    uint32_t *new_lines, *old_lines;
} lsp_line_map;

lsp_line_map lsp_map_lines(const lsp_text *old, const lsp_text *new);
void lsp_line_map_clear(lsp_line_map *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lsp_line_map, lsp_line_map_clear)

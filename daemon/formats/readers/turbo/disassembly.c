/*     Instructions (size = 476)
 *     0x7f0b8c005f21    21  0f86ce000000    jna 0x7f0b8c005ff5  <+0xf5>    ;; a comment
 *                                                                          ;; and another
 *     Source positions:
 *      pc offset  position
 *             27       118
 */
#include "disassembly.h"

#include <inttypes.h>
#include <stdio.h>

static void clear_instruction(void *data) {
    turbo_instruction *instruction = data;
    g_free(instruction->text);
    g_string_free(instruction->note, true);
}

void turbo_disassembly_clear(turbo_disassembly *disassembly) {
    g_array_unref(disassembly->instructions);
    g_array_unref(disassembly->positions);
}

/* The oldest releases give positions in comments, and have no table of them. */
static void add_comment(turbo_disassembly *found, turbo_instruction *instruction,
                        const char *comment) {
    uint32_t number;
    if (sscanf(comment, " debug: position %" SCNu32, &number) == 1)
        g_array_append_vals(found->positions,
                            &(turbo_pair){instruction->offset, (int32_t)MIN(number, INT32_MAX)}, 1);
    else if (sscanf(comment, " debug: deopt position, script offset '%" SCNx32, &number) == 1)
        instruction->exit.offset = (int32_t)MIN(number, INT32_MAX);
    else if (sscanf(comment, " debug: deopt position, inlining id '%" SCNx32, &number) == 1)
        instruction->exit.inlining = number < INT32_MAX ? (int32_t)number : TURBO_NONE;
    else if (!strstr(comment, "debug: deopt index"))
        g_string_append_printf(instruction->note, "%s%s", instruction->note->len ? "; " : "",
                               comment + (g_str_has_prefix(comment, "debug: ") ? 7 : 0));
}

/* A jump names its target by address, which means nothing once the job has gone. */
static char *describe(const char *text, uint64_t base, int32_t *target) {
    const char *address = strstr(text, "0x");
    uint64_t value = address ? g_ascii_strtoull(address, NULL, 16) - base : 0;
    /* The oldest releases write "jna 251  (0x7f0b8c005ffb)". */
    bool is_local = strstr(text, "  <+0x") || (*text == 'j' && strstr(text, "  (0x"));
    if (!is_local || value >= INT32_MAX)
        return g_strdup(text);
    *target = (int32_t)value;
    return g_strdup_printf("%.*s 0x%" PRIx64, (int)strcspn(text, " "), text, value);
}

/* Older releases print the offset in decimal, so it is taken from the address. */
static void parse_instruction(turbo_disassembly *found, char *line, uint64_t *base) {
    GArray *instructions = found->instructions;
    uint64_t address;
    int bytes = 0, bytes_end = 0, text = 0;
    if (sscanf(line, "0x%" SCNx64 " %*x %n%*[0-9a-f]%n %n", &address, &bytes, &bytes_end, &text) <
            1 ||
        !text || text == bytes_end)
        return;
    *base = instructions->len ? *base : address;
    if (address - *base >= INT32_MAX)
        return;
    turbo_instruction row = {.offset = (int32_t)(address - *base),
                             .size = (bytes_end - bytes) / 2,
                             .note = g_string_new(NULL),
                             .target = TURBO_NONE,
                             .exit = TURBO_NOWHERE};
    char *comment = strstr(line + text, ";;");
    if (comment) {
        *comment = '\0';
        add_comment(found, &row, g_strchug(comment + 2));
    }
    char *words = g_strchomp(line + text);
    row.text = describe(words + (g_str_has_prefix(words, "REX.W ") ? 6 : 0), *base, &row.target);
    g_array_append_val(instructions, row);
}

static void parse_position(GArray *positions, const char *line) {
    uint32_t offset, position;
    if (sscanf(line, "%" SCNx32 " %" SCNu32, &offset, &position) == 2 && offset < INT32_MAX &&
        position < INT32_MAX)
        g_array_append_vals(positions, &(turbo_pair){(int32_t)offset, (int32_t)position}, 1);
}

turbo_disassembly turbo_parse_disassembly(const char *text) {
    turbo_disassembly found = {g_array_new(false, false, sizeof(turbo_instruction)),
                               g_array_new(false, false, sizeof(turbo_pair))};
    GArray *all = found.instructions;
    g_array_set_clear_func(all, clear_instruction);
    g_autofree char *copy = g_strdup(text);
    enum {
        INSTRUCTIONS,
        POSITIONS,
        OTHER_TABLES
    } part = INSTRUCTIONS;
    uint64_t base = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        g_strstrip(line);
        if (g_str_has_prefix(line, "Source positions:"))
            part = POSITIONS;
        else if (all->len && (!*line || g_str_has_prefix(line, "Safepoints (") ||
                              g_str_has_prefix(line, "RelocInfo (")))
            part = !*line && part == INSTRUCTIONS ? INSTRUCTIONS : OTHER_TABLES;
        else if (part == POSITIONS)
            parse_position(found.positions, line);
        else if (part == INSTRUCTIONS && all->len && g_str_has_prefix(line, ";;"))
            add_comment(&found, &g_array_index(all, turbo_instruction, all->len - 1),
                        g_strchug(line + 2));
        else if (part == INSTRUCTIONS && all->len <= WK_CODE_MAX_INSTRUCTIONS)
            parse_instruction(&found, line, &base);
    }
    return found;
}

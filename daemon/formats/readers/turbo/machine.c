/* Joins machine code to the nodes that it was made from:
 *
 *     node of the last graph  <-  step of the sequence  <-  machine instruction
 *
 * V8 gives the second link. Newer releases leave out the first, which matcher.c then finds. */
#include "build.h"
#include "disassembly.h"

struct turbo_machine {
    wk_code *code;
    GHashTable *keys, *places; /* by step */
};

static void link_step(turbo_machine *machine, int32_t step, turbo_link node) {
    wk_code_set_origin(machine->code, turbo_step(machine, step).key, node.key);
    if (!turbo_get(machine->places, step))
        turbo_set(machine->places, step, node.place);
}

turbo_link turbo_step(turbo_machine *machine, int32_t step) {
    if (step != TURBO_NONE && !turbo_get(machine->keys, step))
        turbo_set(machine->keys, step, wk_code_add_key(machine->code));
    return (turbo_link){turbo_get(machine->keys, step), turbo_get(machine->places, step)};
}

static void link_selections(turbo_machine *machine, const turbo_file *file, const GArray *nodes) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < nodes->len; i++)
        turbo_set(numbers, g_array_index(nodes, turbo_final_node, i).node->id, i + 1);
    /* Each step is some node's, so there are no more of these than the file has rows. */
    size_t budget = file->row_count;
    for (guint i = 0; i < file->selections->len; i++) {
        const turbo_selection *each = &g_array_index(file->selections, turbo_selection, i);
        uint32_t number = turbo_get(numbers, each->node);
        for (int32_t step = MAX(each->first, 0); number && step < each->end && budget; budget--)
            link_step(machine, step++, g_array_index(nodes, turbo_final_node, number - 1).link);
    }
}

static int compare_numbers(int32_t a, int32_t b) {
    return (a > b) - (a < b);
}

/* Steps that made no code start where the next does, which must come last. */
static int compare_emissions(const void *left, const void *right) {
    const turbo_emission *a = left, *b = right;
    return a->start != b->start ? compare_numbers(a->start, b->start)
           : a->end != b->end   ? compare_numbers(a->end, b->end)
                                : compare_numbers(a->step, b->step);
}

static int compare_block_starts(const void *left, const void *right) {
    return compare_numbers(((const turbo_pair *)left)->to, ((const turbo_pair *)right)->to);
}

static GArray *sorted(const GArray *rows, GCompareFunc compare) {
    GArray *copy = g_array_copy((GArray *)rows);
    g_array_sort(copy, compare);
    return copy;
}

/* Walks the tables that go by offset in the machine code. */
typedef struct {
    const turbo_file *file;
    GArray *emissions, *block_starts, *positions;
    guint next_emission, next_block, next_position;
    int32_t step, script_offset;
} walk;

static void advance(walk *at, int32_t offset) {
    const turbo_emission *emissions = (const turbo_emission *)at->emissions->data;
    const turbo_pair *blocks = (const turbo_pair *)at->block_starts->data;
    const turbo_pair *positions = (const turbo_pair *)at->positions->data;
    /* A block may start with code that builds a frame, which is no step's. */
    for (; at->next_block < at->block_starts->len && blocks[at->next_block].to <= offset;
         at->next_block++)
        at->step = TURBO_NONE;
    while (at->next_emission < at->emissions->len && emissions[at->next_emission].start <= offset)
        at->step = emissions[at->next_emission++].step;
    while (at->next_position < at->positions->len && positions[at->next_position].from <= offset)
        at->script_offset = positions[at->next_position++].to;
    if (offset >= at->file->blocks_end)
        at->step = TURBO_NONE;
}

static turbo_link link_of(turbo_machine *machine, const walk *at, turbo_matcher *matcher,
                          const turbo_places *places) {
    const turbo_file *file = at->file;
    if (!file->emissions->len && !file->inlinings->len)
        return (turbo_link){0,
                            turbo_place(places, (turbo_position){at->script_offset, TURBO_NONE})};
    if (!file->selections->len && at->step != TURBO_NONE && !turbo_get(machine->keys, at->step))
        link_step(machine, at->step, turbo_match(matcher, at->step, at->script_offset));
    return turbo_step(machine, at->step);
}

static void add_instructions(turbo_machine *machine, const turbo_file *file,
                             const turbo_places *places, const GArray *nodes) {
    g_auto(turbo_disassembly) found = turbo_parse_disassembly(file->disassembly);
    g_autoptr(GArray) emissions = sorted(file->emissions, compare_emissions),
                      block_starts = sorted(file->block_starts, compare_block_starts);
    g_autoptr(turbo_matcher) matcher = turbo_matcher_new(file, nodes);
    walk at = {file,
               emissions,
               block_starts,
               found.positions,
               .step = TURBO_NONE,
               .script_offset = TURBO_NONE};
    for (guint i = 0; i < found.instructions->len; i++) {
        const turbo_instruction *each = &g_array_index(found.instructions, turbo_instruction, i);
        advance(&at, each->offset);
        turbo_link link = link_of(machine, &at, matcher, places);
        uint32_t exit = turbo_place(places, each->exit);
        wk_code_add_instruction(machine->code,
                                &(wk_code_instruction){(uint64_t)each->offset, (uint32_t)each->size,
                                                       each->text, each->note->str,
                                                       exit ? exit : link.place, .key = link.key});
        if (each->target != TURBO_NONE)
            wk_code_add_jump(machine->code, (uint64_t)each->target);
    }
    if (!found.instructions->len && *file->disassembly)
        wk_code_add_phase(machine->code, "disassembly", WK_PHASE_TEXT, file->disassembly);
}

turbo_machine *turbo_machine_new(const turbo_file *file, wk_code *code, const turbo_places *places,
                                 const GArray *nodes) {
    turbo_machine *machine = g_new(turbo_machine, 1);
    *machine = (turbo_machine){code, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    link_selections(machine, file, nodes);
    add_instructions(machine, file, places, nodes);
    return machine;
}

void turbo_machine_free(turbo_machine *machine) {
    g_hash_table_unref(machine->keys);
    g_hash_table_unref(machine->places);
    g_free(machine);
}

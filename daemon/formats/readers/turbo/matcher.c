/* Steps are selected in the order of their block's nodes. So a step's node is the next one in that
 * block that has the step's source position and does what the step does. */
#include "build.h"

enum {
    MOST_TRIED = 1000
};

/* A word of a step, and words of the operations that it can come from. The first row that fits the
 * step decides, as a comparison and its branch become one step. */
static const struct {
    const char *step, *operations[3];
} KINSHIPS[] = {
    {"&& deoptimize", {"DeoptimizeIf"}},
    {"&& branch", {"Branch"}},
    {"&& select", {"Select"}},
    {"ArchJmp", {"Goto"}},
    {"ArchRet", {"Return"}},
    {"ArchDeoptimize", {"Deoptimize["}},
    {"Switch", {"Switch"}},
    {"Call", {"Call["}},
    {"Ieee754", {"FloatUnary", "FloatBinop"}},
    {"Store", {"Store["}},
    {"ulHigh", {"MulOverflownBits"}},
    {"Imul", {"[Mul,"}},
    {"Mul", {"[Mul,"}},
    {"Lea", {"[Add,", "[Sub,", "[ShiftLeft,"}},
    {"Add", {"[Add,"}},
    {"Sub", {"[Sub,"}},
    {"Neg", {"[Sub,", "[Negate,"}},
    {"div", {"Div,", "Mod,"}},
    {"Div", {"Div,"}},
    {"Sqrt", {"[Sqrt,"}},
    {"And", {"[BitwiseAnd,"}},
    {"Xor", {"[BitwiseXor,"}},
    {"Or", {"[BitwiseOr,"}},
    {"Shl", {"[ShiftLeft,"}},
    {"Shr", {"[ShiftRightLogical,"}},
    {"Sar", {"[ShiftRightArithmetic"}},
    {"Cmp", {"Comparison["}},
    {"Test", {"Comparison["}},
    {" : M", {"Load[", "Store["}}, /* it has an addressing mode */
    {"Mov", {"Change["}},
    {"To", {"Change["}},
};

struct turbo_matcher {
    const GArray *nodes;
    const turbo_phase *steps; /* NULL if the file has no sequence */
    GHashTable *next;         /* by block: the index, plus one, of its first node not yet passed */
    GHashTable *places;       /* by block and script offset */
};

static void *spot_key(int32_t block, int32_t offset) {
    return GSIZE_TO_POINTER((size_t)(uint32_t)block << 32 | (uint32_t)offset);
}

turbo_matcher *turbo_matcher_new(const turbo_file *file, const GArray *nodes) {
    turbo_matcher *self = g_new(turbo_matcher, 1);
    *self =
        (turbo_matcher){nodes, NULL, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    for (guint i = file->phases->len; i-- > 0;)
        if (g_array_index(file->phases, turbo_phase, i).kind == TURBO_SEQUENCE)
            self->steps = &g_array_index(file->phases, turbo_phase, i);
    for (guint i = nodes->len; i-- > 0;) {
        const turbo_final_node *each = &g_array_index(nodes, turbo_final_node, i);
        turbo_set(self->next, each->node->block, i + 1);
        g_hash_table_insert(self->places, spot_key(each->node->block, each->node->position.offset),
                            GUINT_TO_POINTER(each->link.place));
    }
    return self;
}

void turbo_matcher_free(turbo_matcher *matcher) {
    g_hash_table_unref(matcher->next);
    g_hash_table_unref(matcher->places);
    g_free(matcher);
}

/* NULL if the step is of no known kind. */
static const char *const *operations_for(const turbo_node *step) {
    for (size_t i = 0; step->operation && i < G_N_ELEMENTS(KINSHIPS); i++)
        if (strstr(step->operation, KINSHIPS[i].step))
            return KINSHIPS[i].operations;
    return NULL;
}

static bool is_one_of(const char *label, const char *const *operations) {
    for (size_t i = 0; i < G_N_ELEMENTS(KINSHIPS[0].operations) && operations[i]; i++)
        if (strstr(label, operations[i]))
            return true;
    return false;
}

turbo_link turbo_match(turbo_matcher *matcher, int32_t step_id, int32_t script_offset) {
    uint32_t number = matcher->steps ? turbo_get(matcher->steps->numbers, step_id) : 0;
    if (!number)
        return (turbo_link){0};
    const turbo_node *step = &g_array_index(matcher->steps->nodes, turbo_node, number - 1);
    const char *const *operations = operations_for(step);
    uint32_t first = operations ? turbo_get(matcher->next, step->block) : 0;
    for (uint32_t at = first; at && at <= MIN(matcher->nodes->len, first + MOST_TRIED); at++) {
        const turbo_final_node *each = &g_array_index(matcher->nodes, turbo_final_node, at - 1);
        if (each->node->block != step->block)
            break;
        if (each->node->position.offset == script_offset &&
            is_one_of(each->node->label, operations)) {
            turbo_set(matcher->next, step->block, at + 1);
            return each->link;
        }
    }
    void *place = g_hash_table_lookup(matcher->places, spot_key(step->block, script_offset));
    return (turbo_link){.place = GPOINTER_TO_UINT(place)};
}

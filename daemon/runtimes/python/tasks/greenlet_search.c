#include "greenlet_search.h"

#include "wick/memory.h"

enum {
    GENERATIONS = 3,
    LISTS = GENERATIONS + 1, /* with what gc.freeze has set aside */
    OBJECTS_PER_STEP = 32,
    NEWEST_OBJECTS = 8192,
    MOST_OBJECTS = 1 << 25,
    LINKS_SIZE = 16, /* the next and the previous, which come just before each object */
    NODE_SIZE = LINKS_SIZE + 16,
    LINK_FLAGS = 3,
};

struct py_greenlet_search {
    py_task_reader *reader;
    uint32_t list;
    uint64_t node;        /* the next to be read; 0 before a list is begun */
    uint32_t left, limit; /* of objects in one list */
};

py_greenlet_search *py_greenlet_search_new(py_task_reader *reader) {
    py_greenlet_search *self = g_new0(py_greenlet_search, 1);
    self->reader = reader;
    return self;
}

static uint64_t head_of(const py_interpreter *python, uint32_t list) {
    const py_layout *layout = &python->layout;
    uint64_t collector = python->main + layout->interpreter_collector;
    return list < GENERATIONS ? collector + layout->collector_generations +
                                    (uint64_t)list * layout->generation_size
                              : collector + layout->collector_frozen;
}

void py_greenlet_search_start(py_greenlet_search *self, bool whole) {
    /* A free-threaded build keeps no lists. */
    self->list =
        self->reader->walker->python->layout.collector_generations == PY_ABSENT ? LISTS : 0;
    self->node = 0;
    self->limit = whole ? MOST_OBJECTS : NEWEST_OBJECTS;
}

static bool is_head(const py_interpreter *python, uint64_t node) {
    return node - head_of(python, 0) <= head_of(python, GENERATIONS) - head_of(python, 0);
}

/* Goes from the newest. False at the end of the list, or where it has changed under the cursor. */
static bool step(py_greenlet_search *self, GArray *found) {
    const py_interpreter *python = self->reader->walker->python;
    uint8_t copy[NODE_SIZE];
    if (is_head(python, self->node) || !self->left-- ||
        !wk_memory_read(python->pid, self->node, copy, sizeof copy) || !py_word(copy, 0))
        return false;
    uint64_t object = self->node + LINKS_SIZE;
    if (py_kind_of_type(self->reader, py_word(copy, LINKS_SIZE + python->layout.object_type)) ==
        PY_KIND_GREENLET)
        g_array_append_val(found, object);
    self->node = py_word(copy, sizeof(uint64_t)) & ~(uint64_t)LINK_FLAGS;
    return true;
}

bool py_greenlet_search_next(py_greenlet_search *self, GArray *found) {
    const py_interpreter *python = self->reader->walker->python;
    for (int count = 0; self->list < LISTS && count < OBJECTS_PER_STEP; count++) {
        if (!self->node) {
            self->node = py_read_word(python, head_of(python, self->list) + sizeof(uint64_t)) &
                         ~(uint64_t)LINK_FLAGS;
            self->left = self->limit;
        }
        if (!step(self, found) || !self->node) {
            self->node = 0;
            self->list++;
        }
    }
    return self->list < LISTS;
}

#include "relocate.h"

#include <classfile_constants.h>

#include "instructions.h"

enum {
    /* HotSpot does not compile a longer method. Up to here, every branch fits in two bytes. */
    LONGEST_COMPILED_METHOD = 8000,
    LONGEST_SHORT_BRANCH = 32767
};

/* The kinds of frame in a StackMapTable. */
enum {
    ONE_ITEM = 64,
    FIRST_RESERVED = 128,
    ONE_ITEM_EXTENDED = 247,
    SAME_EXTENDED = 251,
    FULL = 255
};

static uint32_t moved(const relocation *map, reader *from, uint32_t offset) {
    from->failed |= offset > map->size;
    return from->failed ? 0 : map->moved[offset];
}

static void copy_branch(const relocation *map, uint32_t start, reader *from, writer *to,
                        uint32_t size) {
    int32_t distance = size == 2 ? (int16_t)take(from, 2) : (int32_t)take(from, 4);
    put(to, moved(map, from, start + distance) - map->moved[start], size);
}

static void copy_instruction(const relocation *map, uint32_t start, reader *from, writer *to) {
    uint32_t opcode = copy(to, from, 1);
    if (jvm_shape_of(opcode) == JVM_SHAPE_BRANCH) {
        copy_branch(map, start, from, to, 2);
    } else if (jvm_shape_of(opcode) == JVM_SHAPE_LONG_BRANCH) {
        copy_branch(map, start, from, to, 4);
    } else if (opcode == JVM_OPC_tableswitch || opcode == JVM_OPC_lookupswitch) {
        copy(to, from, jvm_switch_padding(start));
        copy_branch(map, start, from, to, 4);
        copy(to, from, 4);
        if (opcode == JVM_OPC_tableswitch)
            copy(to, from, 4);
        while (from->at < from->size && !from->failed) {
            if (opcode == JVM_OPC_lookupswitch)
                copy(to, from, 4);
            copy_branch(map, start, from, to, 4);
        }
    } else {
        put_bytes(to, from->data + 1, from->size - 1);
    }
}

bool relocate_code(reader code, const insertions *added, writer *to, relocation *result) {
    *result = (relocation){code.size, calloc(code.size + 1, sizeof *result->moved)};
    if (!result->moved)
        return false;
    uint32_t growth = added->at_start.size;
    for (reader next = code; next.at < next.size; jvm_skip_instruction(&next)) {
        if (next.failed)
            return false;
        result->moved[next.at] = next.at + growth;
        growth += next.data[next.at] == JVM_OPC_areturn ? added->before_return.size : 0;
    }
    uint32_t size = result->moved[code.size] = code.size + growth;
    if (size >
        (code.size <= LONGEST_COMPILED_METHOD ? LONGEST_COMPILED_METHOD : LONGEST_SHORT_BRANCH))
        return false;
    put(to, size, 4);
    put_bytes(to, added->at_start.data, added->at_start.size);
    while (code.at < code.size && !code.failed) {
        uint32_t start = code.at;
        jvm_skip_instruction(&code);
        reader instruction = {code.data + start, .size = code.at - start};
        if (code.data[start] == JVM_OPC_areturn)
            put_bytes(to, added->before_return.data, added->before_return.size);
        copy_instruction(result, start, &instruction, to);
        code.failed |= instruction.failed;
    }
    return !code.failed;
}

void relocate_handlers(const relocation *map, reader *from, writer *to) {
    for (uint32_t count = copy(to, from, 2); count > 0; count--) {
        for (int i = 0; i < 3; i++)
            put(to, moved(map, from, take(from, 2)), 2);
        copy(to, from, 2);
    }
}

/* What began with the method also covers the code at its start. */
static uint32_t moved_start(const relocation *map, reader *from, uint32_t offset) {
    return offset ? moved(map, from, offset) : 0;
}

void relocate_lines(const relocation *map, reader *from, writer *to) {
    for (uint32_t count = copy(to, from, 2); count > 0; count--) {
        put(to, moved_start(map, from, take(from, 2)), 2);
        copy(to, from, 2);
    }
}

void relocate_variables(const relocation *map, reader *from, writer *to) {
    for (uint32_t count = copy(to, from, 2); count > 0; count--) {
        uint32_t start = take(from, 2), end = start + take(from, 2);
        put(to, moved_start(map, from, start), 2);
        put(to, moved(map, from, end) - moved_start(map, from, start), 2);
        copy(to, from, 4);
        copy(to, from, 2);
    }
}

static void copy_items(const relocation *map, reader *from, writer *to, uint32_t count) {
    while (count-- > 0) {
        uint32_t kind = copy(to, from, 1);
        if (kind == JVM_ITEM_Object)
            copy(to, from, 2);
        else if (kind == JVM_ITEM_Uninitialized)
            put(to, moved(map, from, take(from, 2)), 2);
    }
}

/* Offsets are given as distances, which may outgrow the short kinds of frame. */
void relocate_stack_map(const relocation *map, reader *from, writer *to) {
    uint32_t old_offset = UINT32_MAX, new_offset = UINT32_MAX;
    for (uint32_t count = copy(to, from, 2); count > 0 && !from->failed; count--) {
        uint32_t kind = take(from, 1);
        from->failed |= kind >= FIRST_RESERVED && kind < ONE_ITEM_EXTENDED;
        old_offset += 1 + (kind < FIRST_RESERVED ? kind % ONE_ITEM : take(from, 2));
        kind = kind < ONE_ITEM ? SAME_EXTENDED : kind < FIRST_RESERVED ? ONE_ITEM_EXTENDED : kind;
        put(to, kind, 1);
        put(to, moved(map, from, old_offset) - new_offset - 1, 2);
        new_offset = moved(map, from, old_offset);
        if (kind == ONE_ITEM_EXTENDED) {
            copy_items(map, from, to, 1);
        } else if (kind == FULL) {
            copy_items(map, from, to, copy(to, from, 2));
            copy_items(map, from, to, copy(to, from, 2));
        } else if (kind > SAME_EXTENDED) {
            copy_items(map, from, to, kind - SAME_EXTENDED);
        }
    }
}

#include "code.h"

#include <string.h>

#include "wick/clock.h"
#include "wick/memory.h"

enum {
    HEADER_BYTES = 384,
    FREE_SEGMENT = 0xff,
    MAP_WINDOW = 512,
    MOST_MAP_STEPS = 1 << 16,
    MOST_INLINED = 128,
    MOST_DESCRIPTIONS = 1 << 17,
    MOST_PLACES = 1 << 18
};

typedef struct {
    uint64_t blob;
    uint32_t compile_id; /* 0 for a stub, which stays */
    int64_t checked_ns;
    jvm_place place;
} cached_place;

/* HotSpot's PcDesc. It describes the instructions that end at its offset. */
typedef struct {
    int32_t pc_offset, scope, objects, flags;
} description;

typedef struct {
    uint64_t address;
    uint8_t header[HEADER_BYTES];
    uint64_t code, descriptions, descriptions_end, scopes, metadata;
} blob;

struct jvm_code {
    const jvm_vm *vm;
    jvm_methods *methods;
    wk_stack_table *table;
    GHashTable *by_pc;
};

#define FIELD(from, name, size) jvm_field((from)->header, HEADER_BYTES, vm->at.name, size)

jvm_code *jvm_code_new(const jvm_vm *vm, jvm_methods *methods, wk_stack_table *table) {
    jvm_code *code = g_new(jvm_code, 1);
    *code = (jvm_code){vm, methods, table, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return code;
}

void jvm_code_free(jvm_code *code) {
    g_hash_table_unref(code->by_pc);
    g_free(code);
}

static const jvm_code_heap *heap_of(const jvm_vm *vm, uint64_t pc) {
    for (int i = 0; i < JVM_MOST_HEAPS; i++)
        if (pc >= vm->heaps[i].start && pc < vm->heaps[i].end)
            return &vm->heaps[i];
    return NULL;
}

static uint64_t find_blob(const jvm_vm *vm, const jvm_code_heap *heap, uint64_t pc) {
    uint8_t window[MAP_WINDOW] = {0};
    uint64_t segment = (pc - heap->start) >> heap->shift, first = UINT64_MAX;
    for (int steps = 0; steps < MOST_MAP_STEPS; steps++) {
        if (segment < first) {
            first = segment - MIN(segment, MAP_WINDOW - 1);
            if (!wk_memory_read(vm->pid, heap->map + first, window, segment - first + 1))
                return 0;
        }
        uint8_t back = window[segment - first];
        if (!back)
            return heap->start + (segment << heap->shift) + vm->at.block_size;
        if (back == FREE_SEGMENT || back > segment)
            return 0;
        segment -= back;
    }
    return 0;
}

static void find_sections(const jvm_vm *vm, blob *self) {
    if (vm->at.nmethod_immutable) {
        uint64_t data = FIELD(self, nmethod_immutable, 8);
        self->code = self->address + FIELD(self, blob_code, 4);
        self->descriptions = data + FIELD(self, nmethod_places, 4);
        self->descriptions_end = self->scopes = data + FIELD(self, nmethod_scopes, 4);
        self->metadata = FIELD(self, blob_mutable, 8) + FIELD(self, blob_relocation_size, 4);
    } else {
        self->code = FIELD(self, blob_code, 8);
        self->descriptions = self->address + FIELD(self, nmethod_places, 4);
        self->descriptions_end = self->address + FIELD(self, nmethod_places_end, 4);
        self->scopes = FIELD(self, nmethod_scopes, 8);
        self->metadata = self->address + FIELD(self, nmethod_metadata, 4);
    }
}

/* The first at or after an offset. They are in order; the search narrows by single reads until the
 * rest fits in one. */
static description find_description(const jvm_vm *vm, const blob *self, int32_t offset) {
    description rows[256];
    uint64_t low = 0;
    uint64_t high =
        MIN((self->descriptions_end - self->descriptions) / sizeof *rows, MOST_DESCRIPTIONS);
    while (high - low > G_N_ELEMENTS(rows)) {
        uint64_t middle = (low + high) / 2;
        if ((int32_t)jvm_read(vm, self->descriptions + middle * sizeof *rows, 4) < offset)
            low = middle + 1;
        else
            high = middle + 1;
    }
    if (wk_memory_read(vm->pid, self->descriptions + low * sizeof *rows, rows,
                       (high - low) * sizeof *rows))
        for (uint64_t i = 0; i < high - low; i++)
            if (rows[i].pc_offset >= offset && rows[i].scope)
                return rows[i];
    return (description){0};
}

/* Each scope starts with its caller's offset, its method's number and its bytecode index. */
static uint32_t read_scopes(jvm_code *code, const blob *self, uint32_t scope, jvm_frame *frames,
                            int64_t now_ns) {
    const jvm_vm *vm = code->vm;
    uint32_t count = 0;
    while (scope && count < MOST_INLINED) {
        uint8_t bytes[15];
        if (!wk_memory_read(vm->pid, self->scopes + scope, bytes, sizeof bytes))
            return 0;
        jvm_stream stream = {bytes, bytes + sizeof bytes};
        scope = jvm_stream_read(vm, &stream);
        uint64_t number = jvm_stream_read(vm, &stream);
        uint32_t index_from_entry = jvm_stream_read(vm, &stream);
        const jvm_method *method = jvm_methods_find(
            code->methods, jvm_read(vm, self->metadata + 8 * (number - 1), 8), now_ns);
        if (!method)
            return 0;
        frames[count++] = jvm_method_frame(method, MAX(index_from_entry, 1) - 1);
    }
    return scope ? 0 : count;
}

/* A method ends with `add rsp`, `pop rbp`, `cmp rsp, [r15 + poll]`, `ja` and `ret`. */
static jvm_frame_state state_in_epilogue(const jvm_vm *vm, uint64_t pc) {
    uint8_t bytes[10] = {0};
    wk_memory_read(vm->pid, pc - 7, bytes, sizeof bytes);
    const uint8_t *next = bytes + 7;
    bool follows_poll = memcmp(bytes, "\x49\x3b\xa7", 3) == 0 || //
                        memcmp(bytes + 3, "\x49\x3b\x67", 3) == 0;
    if (next[0] == 0x5d)
        return JVM_FRAME_ONLY_LINK;
    if (next[0] == 0xc3 || (follows_poll && next[0] == 0x0f) ||
        (next[0] == 0x49 && next[1] == 0x3b && (next[2] == 0xa7 || next[2] == 0x67)))
        return JVM_FRAME_GONE;
    return JVM_FRAME_WHOLE;
}

static bool describe_method(jvm_code *code, blob *self, uint64_t pc, jvm_place *place,
                            int64_t now_ns) {
    const jvm_vm *vm = code->vm;
    find_sections(vm, self);
    if (pc < self->code)
        return false;
    int32_t offset = (int32_t)(pc - self->code);
    place->state = offset < (int16_t)FIELD(self, blob_frame_complete, 2)
                       ? JVM_FRAME_BUILDING
                       : state_in_epilogue(vm, pc);
    if (place->kind == JVM_CODE_COMPILED) {
        description found = find_description(vm, self, offset);
        place->is_call_site = found.scope && found.pc_offset == offset;
        if (pc >= self->address + FIELD(self, nmethod_stubs, 4))
            place->original_pc_offset = (int32_t)FIELD(self, nmethod_original_pc, 4);
        else if (place->state == JVM_FRAME_WHOLE || place->is_call_site)
            place->count = read_scopes(code, self, found.scope, place->frames, now_ns);
    }
    if (place->count)
        return true;
    const jvm_method *method =
        jvm_methods_find(code->methods, FIELD(self, nmethod_method, 8), now_ns);
    if (!method)
        return false;
    const wk_frame *frame = wk_frame_at(code->table, method->frame);
    if (g_str_equal(frame->name, "jdk.internal.vm.Continuation.enterSpecial"))
        place->kind = JVM_CODE_CONTINUATION_ENTRY;
    /* A prologue counts as the first instruction. */
    place->frames[place->count++] = (jvm_frame){
        method->frame, frame->line, .unit = place->state == JVM_FRAME_BUILDING ? method->unit : 0};
    return true;
}

static cached_place *read_place(jvm_code *code, const jvm_code_heap *heap, uint64_t pc,
                                int64_t now_ns) {
    const jvm_vm *vm = code->vm;
    blob self = {.address = find_blob(vm, heap, pc)};
    char name[32] = "";
    if (!self.address || !wk_memory_read(vm->pid, self.address, self.header, HEADER_BYTES) ||
        pc - self.address >= FIELD(&self, blob_size, 4) ||
        !wk_memory_read(vm->pid, FIELD(&self, blob_name, 8), name, sizeof name - 1))
        return NULL;
    g_autofree cached_place *entry = g_malloc(sizeof *entry + MOST_INLINED * sizeof(jvm_frame));
    int32_t frame_words = (int32_t)FIELD(&self, blob_frame_size, 4);
    *entry = (cached_place){
        .blob = self.address,
        .place = {.frame_bytes = 8 * CLAMP(frame_words, 0, 1 << 20), .original_pc_offset = -1}};
    entry->place.kind = g_str_equal(name, "nmethod")          ? JVM_CODE_COMPILED
                        : g_str_equal(name, "native nmethod") ? JVM_CODE_NATIVE_WRAPPER
                        : strstr(name, "ontinuation")         ? JVM_CODE_CONTINUATION_STUB
                                                              : JVM_CODE_STUB;
    if (g_str_has_suffix(name, "nmethod")) {
        entry->compile_id = FIELD(&self, nmethod_id, 4);
        if (!describe_method(code, &self, pc, &entry->place, now_ns))
            return NULL;
    }
    return g_memdup2(entry, sizeof *entry + entry->place.count * sizeof(jvm_frame));
}

const jvm_place *jvm_code_find(jvm_code *code, uint64_t pc, int64_t now_ns) {
    const jvm_vm *vm = code->vm;
    const jvm_code_heap *heap = heap_of(vm, pc);
    if (!heap)
        return NULL;
    cached_place *entry = g_hash_table_lookup(code->by_pc, (void *)pc);
    if (entry && now_ns - entry->checked_ns < JVM_RECHECK_NS)
        return &entry->place;
    /* Freed code keeps its header until something else takes the space. */
    if (!entry || !entry->compile_id || find_blob(vm, heap, pc) != entry->blob ||
        jvm_read(vm, entry->blob + vm->at.nmethod_id, 4) != entry->compile_id) {
        entry = read_place(code, heap, pc, now_ns);
        if (!entry)
            return NULL;
        if (g_hash_table_size(code->by_pc) >= MOST_PLACES)
            g_hash_table_remove_all(code->by_pc);
        g_hash_table_insert(code->by_pc, (void *)pc, entry);
    }
    entry->checked_ns = now_ns;
    return &entry->place;
}

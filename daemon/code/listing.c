/* A listing is the calls that will fill a view, as records in one array of bytes. So its size is
 * what it costs to keep. */
#include "wick/listing.h"

#include <string.h>

typedef enum {
    START,
    NOTICE,
    INSTRUCTION,
    JUMP,
    HANDLER,
} record_kind;

/* Two strings follow it: a text and a note. */
typedef struct {
    record_kind kind;
    uint32_t start, end, target;
    uint32_t stops;
    wk_code_place place;
} record;

static void free_origin(void *origin) {
    g_atomic_rc_box_release(((wk_listing_origin *)origin)->process);
    g_free(origin);
}

uint32_t wk_listing_intern_unit(wk_stack_table *table, const wk_code_operations *operations,
                                const wk_listing_origin *origin) {
    wk_listing_origin *kept = g_memdup2(origin, sizeof *origin);
    kept->process = g_atomic_rc_box_acquire(origin->process);
    return wk_intern_unit(table, operations, origin->key,
                          g_bytes_new_with_free_func(kept, sizeof *kept, free_origin, kept));
}

/* GLib's hashes have 32 bits, which thousands of functions would share. This is FNV-1a. */
uint64_t wk_listing_hash(uint64_t key, const void *bytes, size_t size) {
    key ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        key = (key ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return key;
}

static void add(wk_listing *self, const record *head, const char *text, const char *note) {
    note = note ? note : "";
    g_byte_array_append(self, (const uint8_t *)head, sizeof *head);
    g_byte_array_append(self, (const uint8_t *)text, strlen(text) + 1);
    g_byte_array_append(self, (const uint8_t *)note, strlen(note) + 1);
}

wk_listing *wk_listing_new(const char *instruction_set, const char *title) {
    wk_listing *self = g_byte_array_new();
    add(self, &(record){.kind = START}, instruction_set, title);
    return self;
}

void wk_listing_add_notice(wk_listing *self, const char *text) {
    add(self, &(record){.kind = NOTICE}, text, NULL);
}

void wk_listing_add_instruction(wk_listing *self, const wk_code_instruction *instruction,
                                const wk_code_place *place) {
    record head = {INSTRUCTION, instruction->address, instruction->address + instruction->size,
                   .stops = instruction->stops, .place = *place};
    head.place.source = WK_OWN_SOURCE;
    add(self, &head, instruction->text, instruction->note);
}

void wk_listing_add_jump(wk_listing *self, uint32_t target) {
    add(self, &(record){JUMP, .target = target}, "", NULL);
}

void wk_listing_add_handler(wk_listing *self, uint32_t start, uint32_t end, uint32_t target) {
    add(self, &(record){HANDLER, start, end, .target = target}, "", NULL);
}

static wk_code *replay(GBytes *copy, const wk_frame *frame) {
    size_t size = 0;
    const char *next = g_bytes_get_data(copy, &size), *end = next + size;
    wk_code *code = wk_code_new(frame, next + sizeof(record), WK_ADDRESSES_DECIMAL);
    while (next < end) {
        record head;
        memcpy(&head, next, sizeof head);
        const char *text = next + sizeof head, *note = text + strlen(text) + 1;
        next = note + strlen(note) + 1;
        if (head.kind == START)
            wk_code_set_title(code, note);
        else if (head.kind == NOTICE)
            wk_code_add_notice(code, "%s", text);
        else if (head.kind == JUMP)
            wk_code_add_jump(code, head.target);
        else if (head.kind == HANDLER)
            wk_code_add_handler(code, head.start, head.end, head.target);
        else if (head.kind == INSTRUCTION)
            wk_code_add_instruction(
                code,
                &(wk_code_instruction){head.start, head.end - head.start, text, note,
                                       wk_code_add_place(code, &head.place), .stops = head.stops});
    }
    return code;
}

bool wk_listing_describe(GBytes *copy, const wk_code_request *request, GPtrArray *views,
                         GError **error G_GNUC_UNUSED) {
    wk_code *code = replay(copy, request->frame);
    wk_code_add_control_flow(code);
    for (size_t i = 0; i < request->site_count; i++)
        if (request->sites[i].frame == request->frame_id)
            wk_code_heat_address(code, request->sites[i].address, &request->sites[i].heat);
    g_ptr_array_add(views, code);
    return true;
}

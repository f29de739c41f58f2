#include "listing.h"

typedef struct {
    wk_code_instruction instruction;
    wk_code_place place;
    guint jumps_end;
} row;

typedef struct {
    uint64_t start, end, target;
} handler;

struct listing {
    GStringChunk *texts;
    const char *instruction_set;
    GPtrArray *notices;
    GArray *rows, *jumps, *handlers;
};

static void free_origin(void *origin) {
    g_atomic_rc_box_release(((listing_origin *)origin)->process);
    g_free(origin);
}

uint32_t listing_intern_unit(wk_stack_table *table, const wk_code_operations *operations,
                             const listing_origin *origin) {
    listing_origin *kept = g_memdup2(origin, sizeof *origin);
    kept->process = g_atomic_rc_box_acquire(origin->process);
    return wk_intern_unit(table, operations, origin->key,
                          g_bytes_new_with_free_func(kept, sizeof *kept, free_origin, kept));
}

/* GLib's hashes have 32 bits, which thousands of functions would share. This is FNV-1a. */
uint64_t listing_hash(uint64_t key, const void *bytes, size_t size) {
    key ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        key = (key ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return key;
}

static char *keep(listing *self, const char *text) {
    return g_string_chunk_insert_const(self->texts, text ? text : "");
}

listing *listing_new(const char *instruction_set) {
    listing *self = g_new(listing, 1);
    *self = (listing){.texts = g_string_chunk_new(1024),
                      .notices = g_ptr_array_new(),
                      .rows = g_array_new(false, false, sizeof(row)),
                      .jumps = g_array_new(false, false, sizeof(uint64_t)),
                      .handlers = g_array_new(false, false, sizeof(handler))};
    self->instruction_set = keep(self, instruction_set);
    return self;
}

void listing_free(listing *self) {
    g_string_chunk_free(self->texts);
    g_ptr_array_unref(self->notices);
    g_array_unref(self->rows);
    g_array_unref(self->jumps);
    g_array_unref(self->handlers);
    g_free(self);
}

void listing_add_notice(listing *self, const char *text) {
    g_ptr_array_add(self->notices, keep(self, text));
}

void listing_add_instruction(listing *self, const wk_code_instruction *instruction,
                             const wk_code_place *place) {
    row added = {*instruction, *place, self->jumps->len};
    added.instruction.text = keep(self, instruction->text);
    added.instruction.note = keep(self, instruction->note);
    added.place.source = WK_OWN_SOURCE;
    g_array_append_val(self->rows, added);
}

void listing_add_jump(listing *self, uint64_t target) {
    g_array_append_val(self->jumps, target);
    g_array_index(self->rows, row, self->rows->len - 1).jumps_end = self->jumps->len;
}

void listing_add_handler(listing *self, uint64_t start, uint64_t end, uint64_t target) {
    g_array_append_val(self->handlers, ((handler){start, end, target}));
}

GBytes *listing_finish(listing *self) {
    return g_bytes_new_with_free_func(self, sizeof *self, (GDestroyNotify)listing_free, self);
}

bool listing_describe(GBytes *copy, const wk_code_request *request, GPtrArray *views,
                      GError **error) {
    (void)error;
    const listing *self = g_bytes_get_data(copy, NULL);
    wk_code *code = wk_code_new(request->frame, self->instruction_set, WK_ADDRESSES_DECIMAL);
    for (guint i = 0; i < self->notices->len; i++)
        wk_code_add_notice(code, "%s", (const char *)self->notices->pdata[i]);
    for (guint i = 0, jump = 0; i < self->rows->len; i++) {
        row each = g_array_index(self->rows, row, i);
        each.instruction.place = wk_code_add_place(code, &each.place);
        wk_code_add_instruction(code, &each.instruction);
        for (; jump < each.jumps_end; jump++)
            wk_code_add_jump(code, g_array_index(self->jumps, uint64_t, jump));
    }
    for (guint i = 0; i < self->handlers->len; i++) {
        handler each = g_array_index(self->handlers, handler, i);
        wk_code_add_handler(code, each.start, each.end, each.target);
    }
    wk_code_add_control_flow(code);
    for (size_t i = 0; i < request->site_count; i++)
        if (request->sites[i].frame == request->frame_id)
            wk_code_heat_address(code, request->sites[i].address, &request->sites[i].heat);
    g_ptr_array_add(views, code);
    return true;
}

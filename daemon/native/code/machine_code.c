/* A frame has a view for each real function that it was sampled in: itself, a specialised copy of
 * it, or one that it is inlined into. Its heat is that of the sites where it is on the stack, so
 * code that is inlined into it counts, and the rest of a function that it is inlined into does not.
 */
#include "wick/machine_code.h"

#include <inttypes.h>

#include "extent.h"
#include "instructions.h"
#include "listing.h"

enum {
    MOST_MODULES = 64, /* each keeps a descriptor, and its debug information */
    MOST_VIEWS = 8,
};

typedef struct {
    wk_site site;
    const wk_symbol *symbol;
} sighting;

/* One real function, and the frame's sites in it. */
typedef struct {
    GArray *parts;     /* nt_range */
    GArray *sightings; /* sighting */
    int64_t wall_ns;
} host;

static void clear_host(void *data) {
    host *each = data;
    g_array_unref(each->parts);
    g_array_unref(each->sightings);
}

/* NULL if nothing tells where the function at the address starts. */
static host *host_at(wk_module *module, GArray *hosts, uint64_t address) {
    for (guint i = hosts->len; i-- > 0;)
        if (nt_find_range(g_array_index(hosts, host, i).parts, address))
            return &g_array_index(hosts, host, i);
    g_mutex_lock(&module->names->reading);
    g_autoptr(GArray) parts = nt_extent_of_function(module, address);
    g_mutex_unlock(&module->names->reading);
    if (!nt_find_range(parts, address))
        return NULL;
    host added = {g_steal_pointer(&parts),
                  .sightings = g_array_new(false, false, sizeof(sighting))};
    g_array_append_val(hosts, added);
    return &g_array_index(hosts, host, hosts->len - 1);
}

static int compare_hosts(const void *left, const void *right) {
    int64_t lead_ns = ((const host *)left)->wall_ns - ((const host *)right)->wall_ns;
    return (lead_ns < 0) - (lead_ns > 0);
}

/* Hottest first. */
static GArray *find_hosts(wk_module *module, const wk_code_request *request) {
    GArray *hosts = g_array_new(false, false, sizeof(host));
    g_array_set_clear_func(hosts, clear_host);
    for (size_t i = 0; i < request->site_count; i++) {
        const wk_site *site = &request->sites[i];
        if (site->frame != request->frame_id)
            continue;
        sighting seen = {*site, nt_known_symbol(module, site->address)};
        host *found = seen.symbol ? host_at(module, hosts, site->address) : NULL;
        if (!found)
            continue;
        g_array_append_val(found->sightings, seen);
        found->wall_ns += site->heat.self.wall_ns + site->heat.callees.wall_ns;
    }
    g_array_sort(hosts, compare_hosts);
    return hosts;
}

static void set_title(wk_module *module, const host *function, wk_code *code) {
    const wk_frame *real =
        &g_array_index(function->sightings, sighting, 0).symbol->frames->function;
    bool is_inlined = !nt_is_frame(real, wk_code_frame(code));
    g_autofree char *file = g_path_get_basename(module->path);
    g_autofree char *title = g_strdup_printf(
        "%s%s%s%s at 0x%" PRIx64, is_inlined ? "inlined into " : "", is_inlined ? real->name : "",
        is_inlined ? ", " : "", file, g_array_index(function->parts, nt_range, 0).start);
    wk_code_set_title(code, title);
    if (is_inlined)
        wk_code_add_notice(code,
                           "all the instructions of %s are shown, and only those of %s have heat",
                           real->name, wk_code_frame(code)->name);
}

static wk_code *view_of(wk_module *module, const host *function, const wk_frame *frame,
                        GError **error) {
    const sighting *sightings = (const sighting *)function->sightings->data;
    g_autoptr(wk_code) code = wk_code_new(frame, nt_instruction_set, WK_ADDRESSES_HEX);
    set_title(module, function, code);
    if (!nt_list_function(module, function->parts, code, error))
        return NULL;
    for (guint i = 0; i < function->sightings->len; i++)
        wk_code_heat_address(code, sightings[i].site.address, &sightings[i].site.heat);
    return g_steal_pointer(&code);
}

static bool describe(GBytes *origin, const wk_code_request *request, GPtrArray *views,
                     GError **error) {
    wk_module *module = *(wk_module *const *)g_bytes_get_data(origin, NULL);
    g_autoptr(Elf) elf = nt_module_open_elf(module);
    if (!elf)
        return wk_fail(error, WK_ERROR_NOT_FOUND, "%s has been overwritten, or cannot be read",
                       module->path);
    g_autoptr(GArray) hosts = find_hosts(module, request);
    if (!hosts->len)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "%s has no symbol or unwind table that tells where it starts", module->path);
    for (guint i = 0; i < MIN(hosts->len, MOST_VIEWS); i++) {
        wk_code *code = view_of(module, &g_array_index(hosts, host, i), request->frame, error);
        if (!code)
            return false;
        if (hosts->len > MOST_VIEWS)
            wk_code_add_notice(code,
                               "it was sampled in %u functions, and the hottest %d have views",
                               hosts->len, MOST_VIEWS);
        g_ptr_array_add(views, code);
    }
    return true;
}

const wk_code_operations wk_machine_code = {
    .absence = "Wick has no room left for the addresses of its samples",
    .describe = describe,
    .most_origins = MOST_MODULES,
};

static void release_module(void *held) {
    wk_module_unref(*(wk_module **)held);
    g_free(held);
}

uint32_t wk_module_unit(wk_stack_table *table, wk_module *module) {
    uint32_t unit = module ? wk_intern_unit(table, &wk_machine_code, module->id, NULL) : 0;
    if (unit || !module)
        return unit;
    wk_module **held = g_new(wk_module *, 1);
    *held = wk_module_ref(module);
    return wk_intern_unit(table, &wk_machine_code, module->id,
                          g_bytes_new_with_free_func(held, sizeof *held, release_module, held));
}

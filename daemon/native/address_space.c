/* Samples are looked at a little after they were taken, so a region stays until other code takes
 * its place, even when the library has been unloaded or the process has ended. */
#include "address_space.h"

#include "module.h"
#include "wick/clock.h"

#define LONGEST_TRUST_NS (250 * WK_MILLISECOND)

enum {
    MOST_REGIONS = 1 << 16,
    READING_SHARE = 200, /* reading the mappings takes at most one part of the time in this many */
    FREE_READINGS = 4,   /* for unknown addresses, until that many readings have not helped */
};

typedef struct {
    wk_mapping mapping; /* its path is a GRefString, or NULL for no file */
    bool opened;
    wk_module *module;
    uint64_t bias;
} region;

struct wk_address_space {
    pid_t pid;
    wk_file_access *access;
    wk_module_cache *cache;
    GArray *regions;    /* by rising address, never overlapping */
    guint last_found;   /* an index to try first */
    GPtrArray *retired; /* modules that may be on loan */
    bool is_told;       /* the kernel reports its mappings */
    int64_t read_at_ns, reading_cost_ns;
    unsigned futile_readings;
    uint8_t *window;
};

static region *region_at(const wk_address_space *space, guint index) {
    return &g_array_index(space->regions, region, index);
}

static region copy_region(const region *original) {
    if (original->mapping.path)
        g_ref_string_acquire(original->mapping.path);
    if (original->module)
        wk_module_ref(original->module);
    return *original;
}

static void remove_region(wk_address_space *space, guint index) {
    region *old = region_at(space, index);
    g_clear_pointer(&old->mapping.path, g_ref_string_release);
    if (old->module)
        g_ptr_array_add(space->retired, old->module);
    g_array_remove_index(space->regions, index);
}

static void remove_regions(wk_address_space *space) {
    while (space->regions->len)
        remove_region(space, space->regions->len - 1);
}

/* The first region that ends after `address`. */
static guint index_after(const wk_address_space *space, uint64_t address) {
    guint low = 0, high = space->regions->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (region_at(space, middle)->mapping.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void move_start(region *part, uint64_t start) {
    part->mapping.offset += start - part->mapping.start;
    part->mapping.start = start;
}

/* Empties a range, and returns the index at which it belongs. */
static guint make_room(wk_address_space *space, uint64_t start, uint64_t end) {
    guint index = index_after(space, start);
    while (index < space->regions->len && region_at(space, index)->mapping.start < end) {
        region *old = region_at(space, index);
        if (old->mapping.start < start) {
            region before = copy_region(old);
            before.mapping.end = start;
            move_start(old, start);
            g_array_insert_val(space->regions, index++, before);
        } else if (old->mapping.end > end) {
            move_start(old, end);
        } else {
            remove_region(space, index);
        }
    }
    return index;
}

static bool names_a_module(const char *path) {
    return path && ((path[0] == '/' && path[1] != '/') || g_str_equal(path, "[vdso]"));
}

static bool is_same(const wk_mapping *known, const wk_mapping *mapping, const char *path) {
    if (known->start > mapping->start || known->end < mapping->end)
        return false;
    if (!path || !known->path)
        return !path && !known->path;
    /* A file keeps its inode when it is renamed or deleted. */
    return known->inode == mapping->inode &&
           known->start - known->offset == mapping->start - mapping->offset;
}

static void add_region(wk_address_space *space, const wk_mapping *mapping) {
    static const char deleted[] = " (deleted)";
    const char *path = names_a_module(mapping->path) ? mapping->path : NULL;
    guint index = index_after(space, mapping->start);
    if (mapping->start >= mapping->end ||
        (index < space->regions->len && is_same(&region_at(space, index)->mapping, mapping, path)))
        return;
    if (space->regions->len >= MOST_REGIONS)
        remove_regions(space); /* those that still exist come back with the next reading */
    region added = {.mapping = *mapping, .opened = !path};
    size_t suffix = path && g_str_has_suffix(path, deleted) ? strlen(deleted) : 0;
    added.mapping.path = path ? g_ref_string_new_len(path, (gssize)(strlen(path) - suffix)) : NULL;
    index = make_room(space, mapping->start, mapping->end);
    g_array_insert_val(space->regions, index, added);
}

static bool read_mappings(wk_address_space *space, GError **error) {
    int64_t cpu_ns = wk_thread_cpu_ns();
    g_autoptr(GArray) mappings = wk_procfs_mappings(space->pid, error);
    for (guint i = 0; mappings && i < mappings->len; i++)
        if (g_array_index(mappings, wk_mapping, i).executable)
            add_region(space, &g_array_index(mappings, wk_mapping, i));
    space->reading_cost_ns = wk_thread_cpu_ns() - cpu_ns;
    space->read_at_ns = wk_now_ns();
    return mappings != NULL;
}

static wk_address_space *new_space(pid_t pid, wk_file_access *access) {
    wk_address_space *space = g_new0(wk_address_space, 1);
    space->pid = pid;
    space->access = access;
    space->cache = wk_module_cache_shared();
    space->regions = g_array_new(false, false, sizeof(region));
    space->retired = g_ptr_array_new_with_free_func((GDestroyNotify)wk_module_unref);
    space->read_at_ns = wk_now_ns();
    return space;
}

wk_address_space *wk_address_space_new(pid_t pid, GError **error) {
    wk_file_access *access = wk_file_access_for_process(pid, error);
    g_autoptr(wk_address_space) space = access ? new_space(pid, access) : NULL;
    return space && read_mappings(space, error) ? g_steal_pointer(&space) : NULL;
}

wk_address_space *wk_address_space_after_exec(const wk_address_space *origin, pid_t pid) {
    wk_file_access *access = wk_file_access_for_process(pid, NULL);
    return new_space(pid, access ? access : wk_file_access_ref(origin->access));
}

wk_address_space *wk_address_space_after_fork(const wk_address_space *origin, pid_t pid) {
    wk_address_space *space = wk_address_space_after_exec(origin, pid);
    space->is_told = origin->is_told;
    for (guint i = 0; i < origin->regions->len; i++) {
        region inherited = copy_region(region_at(origin, i));
        g_array_append_val(space->regions, inherited);
    }
    return space;
}

void wk_address_space_free(wk_address_space *space) {
    remove_regions(space);
    g_array_unref(space->regions);
    g_ptr_array_unref(space->retired);
    wk_module_cache_unref(space->cache);
    wk_file_access_unref(space->access);
    g_free(space->window);
    g_free(space);
}

void wk_address_space_add(wk_address_space *space, const wk_mapping *mapping) {
    space->is_told = true;
    g_ptr_array_set_size(space->retired, 0);
    add_region(space, mapping);
}

pid_t nt_space_pid(const wk_address_space *space) {
    return space->pid;
}

uint8_t *nt_space_window(wk_address_space *space) {
    if (!space->window)
        space->window = g_malloc(NT_WINDOW_SIZE);
    return space->window;
}

static bool reading_is_due(const wk_address_space *space, int64_t least_age_ns) {
    return wk_now_ns() - space->read_at_ns >=
           MAX(least_age_ns, space->reading_cost_ns * READING_SHARE);
}

void nt_space_begin(wk_address_space *space) {
    if (space->retired->len)
        g_ptr_array_set_size(space->retired, 0);
    if (!space->is_told && reading_is_due(space, LONGEST_TRUST_NS))
        read_mappings(space, NULL);
}

static region *find_region(wk_address_space *space, uint64_t address) {
    for (int attempt = 0; attempt < 2; attempt++) {
        if (attempt)
            space->last_found = index_after(space, address);
        if (space->last_found >= space->regions->len)
            continue;
        region *found = region_at(space, space->last_found);
        if (found->mapping.start <= address && address < found->mapping.end)
            return found;
    }
    return NULL;
}

bool nt_space_find_known(wk_address_space *space, uint64_t address, wk_code_address *code) {
    region *found = find_region(space, address);
    if (!found)
        return false;
    if (!found->opened) {
        found->opened = true;
        found->module = nt_open_mapped(space->cache, space->pid, space->access, &found->mapping);
        if (found->module)
            found->bias =
                nt_module_bias(found->module, found->mapping.start, found->mapping.offset);
    }
    *code = (wk_code_address){found->module, address - found->bias};
    return true;
}

bool nt_space_find(wk_address_space *space, uint64_t address, wk_code_address *code) {
    if (nt_space_find_known(space, address, code))
        return true;
    if (space->futile_readings >= FREE_READINGS && !reading_is_due(space, 10 * WK_MILLISECOND))
        return false;
    read_mappings(space, NULL);
    bool found = nt_space_find_known(space, address, code);
    space->futile_readings = found ? 0 : MIN(space->futile_readings + 1, FREE_READINGS);
    return found;
}

bool wk_address_space_find(wk_address_space *space, uint64_t address, wk_code_address *code) {
    nt_space_begin(space);
    return nt_space_find(space, address, code);
}

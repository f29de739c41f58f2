#include "module.h"

enum {
    MOST_UNUSED = 48 /* each keeps a descriptor or two, and its debug information */
};

typedef struct {
    wk_module *module;
    uint64_t last_use;
} entry;

struct wk_module_cache {
    unsigned references;
    uint64_t uses;
    GHashTable *entries; /* by identity */
};

static GMutex lock; /* guards `shared` and all that is in it */
static wk_module_cache *shared;

static void free_entry(void *data) {
    wk_module_unref(((entry *)data)->module);
    g_free(data);
}

wk_module_cache *wk_module_cache_shared(void) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!shared) {
        elf_version(EV_CURRENT);
        shared = g_new0(wk_module_cache, 1);
        shared->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    }
    shared->references++;
    return shared;
}

void wk_module_cache_unref(wk_module_cache *cache) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (--cache->references)
        return;
    g_hash_table_unref(cache->entries);
    g_clear_pointer(&shared, g_free);
}

static wk_module *use(wk_module_cache *cache, entry *found) {
    found->last_use = ++cache->uses;
    return wk_module_ref(found->module);
}

wk_module *nt_cache_find(wk_module_cache *cache, const char *identity) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    entry *found = g_hash_table_lookup(cache->entries, identity);
    return found ? use(cache, found) : NULL;
}

static bool evict_one(wk_module_cache *cache) {
    const char *oldest = NULL;
    uint64_t oldest_use = UINT64_MAX;
    unsigned unused = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, cache->entries);
    for (void *identity, *value; g_hash_table_iter_next(&each, &identity, &value);) {
        const entry *candidate = value;
        if (g_atomic_int_get(&candidate->module->references) > 1)
            continue;
        unused++;
        if (candidate->last_use < oldest_use) {
            oldest = identity;
            oldest_use = candidate->last_use;
        }
    }
    return unused > MOST_UNUSED && g_hash_table_remove(cache->entries, oldest);
}

wk_module *nt_cache_add(wk_module_cache *cache, const char *identity, wk_module *module) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    entry *found = g_hash_table_lookup(cache->entries, identity);
    if (found) {
        wk_module_unref(module);
        return use(cache, found);
    }
    while (evict_one(cache)) {
    }
    found = g_new(entry, 1);
    found->module = module;
    g_hash_table_insert(cache->entries, g_strdup(identity), found);
    return use(cache, found);
}

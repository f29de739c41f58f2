#include "vm.h"

#include <string.h>

#include "wick/memory.h"
#include "wick/symbols.h"

enum {
    PAGE = 4096,
    MOST_ROWS = 8192,
    LONGEST_NAME = 96
};

/* The tables and their names lie close together, so they are read by the page. */
typedef struct {
    wk_image image;
    GHashTable *pages;
    GHashTable *published; /* name to offset, address or size */
} tables;

static void clear_tables(tables *self) {
    g_hash_table_unref(self->pages);
    g_hash_table_unref(self->published);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tables, clear_tables)

uint64_t jvm_read(const jvm_vm *vm, uint64_t address, size_t size) {
    uint64_t value = 0;
    return wk_memory_read(vm->pid, address, &value, size) ? value : 0;
}

bool jvm_is_there(const jvm_vm *vm) {
    return jvm_read(vm, vm->at.major, 4) == (uint64_t)vm->major;
}

uint64_t jvm_field(const void *copy, size_t copy_size, uint64_t offset, size_t size) {
    uint64_t value = 0;
    if (offset <= copy_size && size <= copy_size - offset)
        memcpy(&value, (const char *)copy + offset, size);
    return value;
}

uint64_t jvm_array_item(const jvm_vm *vm, uint64_t array, uint32_t index, size_t size) {
    return index < jvm_read(vm, array, 4) ? jvm_read(vm, array + MAX(size, 4) + index * size, size)
                                          : 0;
}

uint32_t jvm_stream_read(const jvm_vm *vm, jvm_stream *stream) {
    uint32_t bias = vm->major >= 20, value = 0; /* later versions never write a zero byte */
    for (int shift = 0; shift <= 24 && stream->next < stream->end; shift += 6) {
        uint32_t byte = *stream->next++;
        value += (byte - bias) << shift;
        if (byte < 192)
            break;
    }
    return value;
}

static const char *bytes_at(tables *self, uint64_t address) {
    uint64_t start = address - address % PAGE;
    char *page = g_hash_table_lookup(self->pages, (void *)start);
    if (!page) {
        page = g_malloc0(PAGE + LONGEST_NAME + 1);
        if (!wk_memory_read(self->image.pid, start, page, PAGE + LONGEST_NAME))
            wk_memory_read(self->image.pid, start, page, PAGE);
        g_hash_table_insert(self->pages, (void *)start, page);
    }
    return page + address % PAGE;
}

static uint64_t word_at(tables *self, uint64_t address) {
    return jvm_field(bytes_at(self, address), LONGEST_NAME, 0, 8);
}

static uint64_t exported(tables *self, const char *table, const char *suffix) {
    g_autofree char *name = g_strconcat("gHotSpotVM", table, suffix, NULL);
    return word_at(self, wk_image_export(&self->image, name));
}

static void read_fields(tables *self) {
    uint64_t row = exported(self, "Structs", "");
    uint64_t stride = exported(self, "StructEntry", "ArrayStride");
    uint64_t type = exported(self, "StructEntry", "TypeNameOffset");
    uint64_t field = exported(self, "StructEntry", "FieldNameOffset");
    uint64_t offset = exported(self, "StructEntry", "OffsetOffset");
    uint64_t address = exported(self, "StructEntry", "AddressOffset");
    for (int i = 0; stride && i < MOST_ROWS && word_at(self, row + type); i++, row += stride)
        g_hash_table_insert(self->published,
                            g_strconcat(bytes_at(self, word_at(self, row + type)),
                                        "::", bytes_at(self, word_at(self, row + field)), NULL),
                            (void *)(word_at(self, row + offset) | word_at(self, row + address)));
}

static void read_sizes(tables *self) {
    uint64_t row = exported(self, "Types", "");
    uint64_t stride = exported(self, "TypeEntry", "ArrayStride");
    uint64_t type = exported(self, "TypeEntry", "TypeNameOffset");
    uint64_t size = exported(self, "TypeEntry", "SizeOffset");
    for (int i = 0; stride && i < MOST_ROWS && word_at(self, row + type); i++, row += stride)
        g_hash_table_insert(self->published, g_strdup(bytes_at(self, word_at(self, row + type))),
                            (void *)word_at(self, row + size));
}

/* Returns the name of one that is missing, or NULL. */
static const char *fill_in_layout(const tables *self, jvm_vm *vm) {
    const char *missing = NULL;
    void *value = NULL;
#define X(name, published_as, alternative)                                                         \
    if (g_hash_table_lookup_extended(self->published, published_as, NULL, &value) ||               \
        g_hash_table_lookup_extended(self->published, alternative, NULL, &value))                  \
        vm->at.name = (uint64_t)value;                                                             \
    else                                                                                           \
        missing = (published_as);
    JVM_CACHE_FIELDS(X)
    missing = NULL;
    JVM_BYTECODE_FIELDS(X)
    vm->shows_bytecode = !missing && (vm->at.cache_entry_size || vm->at.cache_calls);
    missing = NULL;
    JVM_FIELDS(X)
    if (g_hash_table_contains(self->published, "nmethod::_immutable_data")) {
        JVM_OUTER_DATA_FIELDS(X)
    } else {
        JVM_INNER_DATA_FIELDS(X)
    }
#undef X
    return missing;
}

static void find_options(tables *self, jvm_vm *vm) {
    uint64_t row = jvm_read(vm, vm->at.flags, 8);
    uint64_t count = MIN(jvm_read(vm, vm->at.flag_count, 8), MOST_ROWS);
    for (; count-- > 0; row += vm->at.flag_size) {
        const char *name = bytes_at(self, word_at(self, row + vm->at.flag_name));
        uint64_t address = word_at(self, row + vm->at.flag_address);
        if (g_str_equal(name, "DisableAttachMechanism"))
            vm->option.attach_disabled = address;
        else if (g_str_equal(name, "EnableDynamicAgentLoading"))
            vm->option.dynamic_agents = address;
        else if (g_str_equal(name, "StartAttachListener"))
            vm->option.listener_at_start = address;
        else if (g_str_equal(name, "DebugNonSafepoints"))
            vm->option.debug_everywhere = address;
    }
}

/* False until the JVM has generated its interpreter and has a thread. */
static bool find_code(jvm_vm *vm) {
    uint64_t queue = jvm_read(vm, vm->at.interpreter, 8);
    if (!jvm_read(vm, jvm_read(vm, vm->at.thread_list, 8) + vm->at.list_length, 4))
        return false;
    vm->interpreter_start = jvm_read(vm, queue + vm->at.queue_buffer, 8);
    vm->interpreter_end = vm->interpreter_start + jvm_read(vm, queue + vm->at.queue_limit, 4);
    vm->call_stub_return = jvm_read(vm, vm->at.call_stub_return, 8);
    uint64_t array = jvm_read(vm, vm->at.heaps, 8);
    uint64_t count = MIN(jvm_read(vm, array + vm->at.array_length, 4), JVM_MOST_HEAPS);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t heap = jvm_read(vm, jvm_read(vm, array + vm->at.array_data, 8) + 8 * i, 8);
        vm->heaps[i] = (jvm_code_heap){
            .start = jvm_read(vm, heap + vm->at.heap_memory + vm->at.space_start, 8),
            .end = jvm_read(vm, heap + vm->at.heap_memory + vm->at.space_end, 8),
            .map = jvm_read(vm, heap + vm->at.heap_map + vm->at.space_start, 8),
            .shift = jvm_read(vm, heap + vm->at.heap_shift, 4) % 32};
    }
    return vm->interpreter_start && vm->call_stub_return && count;
}

static bool find_library(pid_t pid, const GArray *mappings, wk_image *image) {
    for (guint i = 0; i < mappings->len; i++) {
        const wk_mapping *mapping = &g_array_index(mappings, wk_mapping, i);
        if (!mapping->offset && g_str_has_suffix(mapping->path, "/libjvm.so") &&
            wk_image_open(image, pid, mapping->start) &&
            wk_image_export(image, "gHotSpotVMStructs"))
            return true;
    }
    return false;
}

static bool has_mapped(const GArray *mappings, const char *suffix) {
    for (guint i = 0; i < mappings->len; i++)
        if (g_str_has_suffix(g_array_index(mappings, wk_mapping, i).path, suffix))
            return true;
    return false;
}

static bool fail_starting(pid_t pid, GError **error) {
    return wk_fail(error, WK_ERROR_NOT_READY, "the JVM in process %d is starting; try again", pid);
}

bool jvm_locate(pid_t pid, const GArray *mappings, jvm_vm *vm, GError **error) {
    wk_image image;
    if (!find_library(pid, mappings, &image))
        return has_mapped(mappings, "/libjli.so") && !has_mapped(mappings, "/libjvm.so") &&
               fail_starting(pid, error);
    g_auto(tables) self = {image, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    *vm = (jvm_vm){.pid = pid};
    read_fields(&self);
    read_sizes(&self);
    const char *missing = fill_in_layout(&self, vm);
    vm->major = (int)jvm_read(vm, vm->at.major, 4);
    /* The tables are filled in as the library loads, and the version at the latest before Java. */
    if (vm->major && (vm->major < JVM_OLDEST_MAJOR || vm->major > JVM_NEWEST_MAJOR))
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "process %d runs a JVM that Wick does not know; use Java %d to %d", pid,
                       JVM_OLDEST_MAJOR, JVM_NEWEST_MAJOR);
    if (vm->major && missing && vm->at.flag_size)
        return wk_fail(error, WK_ERROR_UNSUPPORTED,
                       "the JVM in process %d does not publish %s; use OpenJDK %d to %d", pid,
                       missing, JVM_OLDEST_MAJOR, JVM_NEWEST_MAJOR);
    if (missing || !vm->major || !find_code(vm))
        return fail_starting(pid, error);
    find_options(&self, vm);
    const char *release = bytes_at(&self, jvm_read(vm, vm->at.release, 8));
    g_snprintf(vm->version, sizeof vm->version, "JVM %.*s", (int)strspn(release, "0123456789."),
               release);
    return true;
}

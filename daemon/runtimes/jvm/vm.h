/* A HotSpot JVM as seen from outside. It publishes where its structures and their fields are, in
 * tables meant for debuggers, so nothing here depends on how a JVM was built. */
#pragma once

#include "wick/procfs.h"

/* X(name, published name, its name in other versions). A field has an offset, and a static one an
 * address. */
#define JVM_FIELDS(X)                                                                              \
    X(release, "Abstract_VM_Version::_s_vm_release", "")                                           \
    X(major, "Abstract_VM_Version::_vm_major_version", "")                                         \
    X(flags, "JVMFlag::flags", "")                                                                 \
    X(flag_count, "JVMFlag::numFlags", "")                                                         \
    X(flag_name, "JVMFlag::_name", "")                                                             \
    X(flag_address, "JVMFlag::_addr", "")                                                          \
    X(thread_list, "ThreadsSMRSupport::_java_thread_list", "")                                     \
    X(list_length, "ThreadsList::_length", "")                                                     \
    X(list_threads, "ThreadsList::_threads", "")                                                   \
    X(thread_anchor, "JavaThread::_anchor", "")                                                    \
    X(thread_state, "JavaThread::_thread_state", "")                                               \
    X(thread_monitor, "JavaThread::_current_pending_monitor", "")                                  \
    X(thread_stack_base, "JavaThread::_stack_base", "Thread::_stack_base")                         \
    X(thread_stack_size, "JavaThread::_stack_size", "Thread::_stack_size")                         \
    X(thread_os, "JavaThread::_osthread", "Thread::_osthread")                                     \
    X(os_tid, "OSThread::_thread_id", "")                                                          \
    X(wrapper_anchor, "JavaCallWrapper::_anchor", "")                                              \
    X(call_stub_return, "StubRoutines::_call_stub_return_address", "")                             \
    X(interpreter, "AbstractInterpreter::_code", "")                                               \
    X(queue_buffer, "StubQueue::_stub_buffer", "")                                                 \
    X(queue_limit, "StubQueue::_buffer_limit", "")                                                 \
    X(heaps, "CodeCache::_heaps", "")                                                              \
    X(array_length, "GrowableArrayBase::_len", "")                                                 \
    X(array_data, "GrowableArray<int>::_data", "")                                                 \
    X(heap_memory, "CodeHeap::_memory", "")                                                        \
    X(heap_map, "CodeHeap::_segmap", "")                                                           \
    X(heap_shift, "CodeHeap::_log2_segment_size", "")                                              \
    X(space_start, "VirtualSpace::_low_boundary", "")                                              \
    X(space_end, "VirtualSpace::_high_boundary", "")                                               \
    X(blob_name, "CodeBlob::_name", "")                                                            \
    X(blob_size, "CodeBlob::_size", "")                                                            \
    X(blob_frame_size, "CodeBlob::_frame_size", "")                                                \
    X(blob_frame_complete, "CodeBlob::_frame_complete_offset", "")                                 \
    X(blob_code, "CodeBlob::_code_begin", "CodeBlob::_code_offset")                                \
    X(nmethod_method, "CompiledMethod::_method", "nmethod::_method")                               \
    X(nmethod_id, "nmethod::_compile_id", "")                                                      \
    X(nmethod_stubs, "nmethod::_stub_offset", "")                                                  \
    X(nmethod_original_pc, "nmethod::_orig_pc_offset", "")                                         \
    X(nmethod_places, "nmethod::_scopes_pcs_offset", "")                                           \
    X(nmethod_scopes, "CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset")        \
    X(method_constant, "Method::_constMethod", "")                                                 \
    X(constant_pool, "ConstMethod::_constants", "")                                                \
    X(constant_size, "ConstMethod::_constMethod_size", "")                                         \
    X(constant_flags, "ConstMethod::_flags", "ConstMethod::_flags._flags")                         \
    X(constant_code_size, "ConstMethod::_code_size", "")                                           \
    X(constant_name, "ConstMethod::_name_index", "")                                               \
    X(constant_signature, "ConstMethod::_signature_index", "")                                     \
    X(pool_holder, "ConstantPool::_pool_holder", "")                                               \
    X(pool_source, "ConstantPool::_source_file_name_index", "")                                    \
    X(class_name, "Klass::_name", "")                                                              \
    X(symbol_length, "Symbol::_length", "")                                                        \
    X(symbol_body, "Symbol::_body", "")                                                            \
    X(flag_size, "JVMFlag", "")                                                                    \
    X(block_size, "HeapBlock", "")                                                                 \
    X(constant_header_size, "ConstMethod", "")                                                     \
    X(pool_header_size, "ConstantPool", "")

/* An nmethod keeps its debug information inside itself, or in later versions apart. */
#define JVM_INNER_DATA_FIELDS(X)                                                                   \
    X(nmethod_places_end, "nmethod::_dependencies_offset", "")                                     \
    X(nmethod_metadata, "nmethod::_metadata_offset", "")
#define JVM_OUTER_DATA_FIELDS(X)                                                                   \
    X(nmethod_immutable, "nmethod::_immutable_data", "")                                           \
    X(blob_mutable, "CodeBlob::_mutable_data", "")                                                 \
    X(blob_relocation_size, "CodeBlob::_relocation_size", "")

/* Only code views need these, so a JVM that lacks one is still sampled. */
#define JVM_BYTECODE_FIELDS(X)                                                                     \
    X(pool_tags, "ConstantPool::_tags", "")                                                        \
    X(pool_cache, "ConstantPool::_cache", "")                                                      \
    X(cache_objects, "ConstantPoolCache::_reference_map", "")                                      \
    X(cache_header_size, "ConstantPoolCache", "")                                                  \
    X(class_methods, "InstanceKlass::_methods", "")                                                \
    X(class_loader, "Klass::_class_loader_data", "")                                               \
    X(class_next, "Klass::_next_link", "")                                                         \
    X(first_loader, "ClassLoaderDataGraph::_head", "")                                             \
    X(loader_next, "ClassLoaderData::_next", "")                                                   \
    X(loader_classes, "ClassLoaderData::_klasses", "")                                             \
    X(class_breakpoints, "InstanceKlass::_breakpoints", "")                                        \
    X(breakpoint_opcode, "BreakpointInfo::_orig_bytecode", "")                                     \
    X(breakpoint_offset, "BreakpointInfo::_bci", "")                                               \
    X(breakpoint_name, "BreakpointInfo::_name_index", "")                                          \
    X(breakpoint_signature, "BreakpointInfo::_signature_index", "")                                \
    X(breakpoint_next, "BreakpointInfo::_next", "")

/* Each version has some of these, and the rest stay 0. */
#define JVM_CACHE_FIELDS(X)                                                                        \
    X(cache_entry_size, "ConstantPoolCacheEntry", "")                                              \
    X(cache_entry_indexes, "ConstantPoolCacheEntry::_indices", "")                                 \
    X(cache_dynamic_calls, "ConstantPoolCache::_resolved_indy_entries", "")                        \
    X(dynamic_entry_size, "ResolvedIndyEntry", "")                                                 \
    X(dynamic_entry_index, "ResolvedIndyEntry::_cpool_index", "")                                  \
    X(cache_fields, "ConstantPoolCache::_resolved_field_entries", "")                              \
    X(field_entry_size, "ResolvedFieldEntry", "")                                                  \
    X(field_entry_index, "ResolvedFieldEntry::_cpool_index", "")                                   \
    X(cache_calls, "ConstantPoolCache::_resolved_method_entries", "")                              \
    X(call_entry_size, "ResolvedMethodEntry", "")                                                  \
    X(call_entry_index, "ResolvedMethodEntry::_cpool_index", "")

enum {
    JVM_OLDEST_MAJOR = 17,
    JVM_NEWEST_MAJOR = 25,
    JVM_MOST_HEAPS = 4
};

typedef struct {
    uint64_t start, end;
    uint64_t map; /* a byte for each segment: how many segments to go back towards its block */
    uint32_t shift;
} jvm_code_heap;

typedef struct {
    pid_t pid;
    int major;
    char version[64];
    struct {
#define X(name, published, alternative) uint64_t name;
        JVM_FIELDS(X)
        JVM_INNER_DATA_FIELDS(X) JVM_OUTER_DATA_FIELDS(X) JVM_BYTECODE_FIELDS(X) JVM_CACHE_FIELDS(X)
#undef X
    } at;
    bool shows_bytecode;
    uint64_t interpreter_start, interpreter_end;
    uint64_t call_stub_return; /* where Java code returns to the JVM */
    jvm_code_heap heaps[JVM_MOST_HEAPS];
    /* The addresses of one-byte options; 0 for one that it lacks. */
    struct {
        uint64_t attach_disabled, dynamic_agents, listener_at_start, debug_everywhere;
    } option;
} jvm_vm;

/* False without an error if the process holds no JVM. */
bool jvm_locate(pid_t pid, const GArray *mappings, jvm_vm *vm, GError **error);

/* False once the process has ended or become another program. */
bool jvm_is_there(const jvm_vm *vm);

/* An unsigned number of `size` bytes; 0 if it cannot be read. */
uint64_t jvm_read(const jvm_vm *vm, uint64_t address, size_t size);

/* The same, from a copy. 0 if it lies outside. */
uint64_t jvm_field(const void *copy, size_t copy_size, uint64_t offset, size_t size);

/* One of HotSpot's Arrays has an int for its length, and then its items at their alignment. */
enum {
    JVM_ARRAY_OF_WORDS = 8
};

/* An item of `size` bytes; 0 past the end. */
uint64_t jvm_array_item(const jvm_vm *vm, uint64_t array, uint32_t index, size_t size);

/* HotSpot's packed integers. Past the end, all are 0. */
typedef struct {
    const uint8_t *next, *end;
} jvm_stream;
uint32_t jvm_stream_read(const jvm_vm *vm, jvm_stream *stream);

#include "plumbing.h"

#include "wick/procfs.h"
#include "wick/symbols.h"

enum {
    SMALLEST_COLD_LOOP = 8 << 10
};

static uint64_t find_loop(const py_interpreter *python) {
    static const char *const loop = "_PyEval_EvalFrameDefault";
    g_autoptr(GArray) mappings = wk_procfs_mappings(python->pid, NULL);
    uint64_t address = 0;
    bool is_program = true;
    for (guint i = 0; mappings && i < mappings->len && !address; i++) {
        const wk_mapping *mapping = &g_array_index(mappings, wk_mapping, i);
        wk_image image;
        if (!mapping->inode || mapping->offset ||
            !wk_image_open(&image, python->pid, mapping->start))
            continue;
        address = wk_image_export(&image, loop);
        if (!address && is_program)
            wk_image_find_private(&image, ".PyRuntime", &loop, &address, 1);
        is_program = false;
    }
    return address;
}

void py_find_machine_code(py_machine_code *code, const py_interpreter *python,
                          wk_address_space *space) {
    code->searched = true;
    wk_code_address loop;
    uint64_t address = find_loop(python);
    if (address && wk_address_space_find(space, address, &loop) && loop.module &&
        wk_module_function_range(loop.module, loop.address, &code->loop_start, &code->loop_end))
        code->module_id = wk_module_id(loop.module);
}

bool py_is_in_interpreter(const py_machine_code *code, const wk_native_frame *frame) {
    return frame->code.module && wk_module_id(frame->code.module) == code->module_id;
}

bool py_is_loop(py_machine_code *code, const wk_native_frame *frame) {
    if (!py_is_in_interpreter(code, frame))
        return false;
    uint64_t size = frame->cfa - frame->sp, start, end;
    if (frame->code.address >= code->loop_start && frame->code.address < code->loop_end) {
        if (frame->cfa && !code->loop_frame_size && frame->code.address - code->loop_start > 256)
            code->loop_frame_size = size; /* past the prologue */
        return true;
    }
    /* Compilers move the loop's rare paths away, where a stripped file has no name for them. */
    return size == code->loop_frame_size &&
           wk_module_function_range(frame->code.module, frame->code.address, &start, &end) &&
           end - start >= SMALLEST_COLD_LOOP;
}

static bool has_any_prefix(const char *name, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

bool py_hides_core(const char *name) {
    static const char *const MODULES[] = {
        "adler32",   "array_",   "binascii_", "bisect_",       "blake2",      "bz2_",
        "BZ2_",      "cmath_",   "compress_", "crc32",         "csv_",        "datetime_",
        "deflate",   "deque_",   "EVP_",      "ffi_",          "fill_window", "gc_collect",
        "Hacl_",     "hashlib_", "heapq_",    "inflate",       "io_",         "json_",
        "list_sort", "lzma_",    "math_",     "longest_match", "md5_",        "mpd_",
        "os_",       "pickle_",  "posix_",    "pyexpat_",      "pysqlite_",   "queue_",
        "random_",   "select_",  "sha",       "SHA",           "sock_",       "socket_",
        "sqlite3",   "sre_",     "ssl_",      "SSL_",          "struct_",     "time_",
        "tr_flush",  "XML_",     "zlib_",     "ZSTD_",
    };
    return !name || !has_any_prefix(name + strspn(name, "_"), MODULES, G_N_ELEMENTS(MODULES));
}

bool py_hides_start(const char *name) {
    static const char *const STARTS[] = {"start", "libc_start", "clone", "GI___clone", "main"};
    return !name || has_any_prefix(name + strspn(name, "_"), STARTS, G_N_ELEMENTS(STARTS));
}

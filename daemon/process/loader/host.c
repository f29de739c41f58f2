#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/syscall.h>

#include "processor.h"
#include "wick/cleanup.h"
#include "wick/memory.h"
#include "wick/procfs.h"

enum {
    MOST_SEGMENTS = 64,
    MOST_DYNAMIC_ENTRIES = 512,
    MOST_LIBRARIES = 8192,
    STUB_SLOT = 320
};

static const char STUB_MAGIC[8] = "wickstub";

bool wk_host_refuse(const wk_host *host, GError **error, wk_error_code code, const char *format,
                    ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return wk_fail(error, code, "cannot load the agent into process %d: %s", host->pid, reason);
}

int wk_host_take_descriptor(const wk_host *host, int descriptor) {
    return (int)syscall(SYS_pidfd_getfd, host->handle, descriptor, 0);
}

bool wk_host_open(wk_host *host, pid_t pid, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", wk_procfs_live_thread(pid));
    *host = (wk_host){.pid = pid, .handle = -1, .memory = open(path, O_RDWR | O_CLOEXEC)};
    if (host->memory < 0)
        return wk_fail_process(error, pid, errno);
    host->own_pid = (int32_t)wk_procfs_status_number(pid, "NSpid");
    host->handle = (int)syscall(SYS_pidfd_open, pid, 0);
    if (wk_host_take_descriptor(host, -1) < 0 && errno != EBADF)
        wk_close(&host->handle);
    return host->own_pid > 0 || wk_fail_process(error, pid, ESRCH);
}

void wk_host_close(wk_host *host) {
    if (!host->pid)
        return;
    wk_close(&host->memory);
    wk_close(&host->handle);
    g_clear_pointer(&host->libraries, g_array_unref);
}

bool wk_host_is_unchanged(const wk_host *host) {
    uint64_t identity[2];
    /* The descriptor is bound to the memory that it was opened on. */
    return wk_memory_read(host->pid, host->identity_address, identity, sizeof identity) &&
           memcmp(identity, host->identity, sizeof identity) == 0 &&
           pread(host->memory, identity, 1, (off_t)host->identity_address) == 1;
}

bool wk_host_write(const wk_host *host, uint64_t address, const void *bytes, size_t size,
                   GError **error) {
    ssize_t written = pwrite(host->memory, bytes, size, (off_t)address);
    if (written == 0)
        return wk_host_refuse(host, error, WK_ERROR_NOT_READY, "it has ended or called exec");
    return written == (ssize_t)size ||
           wk_host_refuse(host, error, WK_ERROR_PERMISSION,
                          "the kernel forbids writing code to it; see proc_mem.force_override");
}

static uint64_t page_end(uint64_t address) {
    uint64_t page = (uint64_t)getpagesize();
    return (address + page - 1) / page * page;
}

/* `dynamic` is set to the address of its dynamic section, or 0. */
static bool open_library(pid_t pid, uint64_t start, wk_library *library, uint64_t *dynamic) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    *library = (wk_library){.start = start};
    *dynamic = 0;
    if (!wk_image_open(&library->image, pid, start) ||
        !wk_memory_read(pid, start, &header, sizeof header) || header.e_phnum > MOST_SEGMENTS ||
        header.e_machine != wk_cpu_elf_machine ||
        !wk_memory_read(pid, start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        uint64_t address = library->image.bias + segments[i].p_vaddr;
        if (segments[i].p_type == PT_DYNAMIC)
            *dynamic = address;
        if (segments[i].p_type != PT_LOAD)
            continue;
        if (address < library->padding_end) /* this segment shares the page */
            library->padding_end = library->padding_start;
        if ((segments[i].p_flags & PF_W) && !library->data_start) {
            library->gap_start = page_end(library->end);
            library->data_start = address;
        }
        library->end = address + segments[i].p_memsz;
        if (segments[i].p_flags == (PF_R | PF_X)) {
            library->padding_start = library->end;
            library->padding_end = page_end(library->end);
        }
    }
    return true;
}

/* Opens the library that `address` is in. `bias` is NULL if it is not known. */
static bool open_library_at(pid_t pid, GArray *mappings, uint64_t address, const uint64_t *bias,
                            wk_library *library, uint64_t *dynamic) {
    const wk_mapping *inside = NULL;
    for (guint i = mappings->len; i-- > 0;) {
        const wk_mapping *mapping = &g_array_index(mappings, wk_mapping, i);
        if (address >= mapping->start && address < mapping->end)
            inside = mapping;
        if (inside && mapping->inode == inside->inode && mapping->offset == 0 &&
            open_library(pid, mapping->start, library, dynamic) &&
            (!bias || library->image.bias == *bias))
            return true;
    }
    return false;
}

static uint64_t auxiliary_value(const char *vector, size_t size, uint64_t type) {
    for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= size; at += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t entry;
        memcpy(&entry, vector + at, sizeof entry);
        if (entry.a_type == type)
            return entry.a_un.a_val;
    }
    return 0;
}

static uint64_t find_linkers_list(const wk_library *program, uint64_t dynamic) {
    pid_t pid = program->image.pid;
    Elf64_Dyn entry;
    for (size_t i = 0; dynamic && i < MOST_DYNAMIC_ENTRIES; i++) {
        if (!wk_memory_read(pid, dynamic + i * sizeof entry, &entry, sizeof entry) || !entry.d_tag)
            break;
        if (entry.d_tag == DT_DEBUG)
            return entry.d_un.d_ptr;
    }
    /* The linker itself was started as the program. */
    uint64_t list = 0, pointer = wk_image_export(&program->image, "_dl_debug_addr");
    return pointer && wk_memory_read(pid, pointer, &list, sizeof list)
               ? list
               : wk_image_export(&program->image, "_r_debug");
}

static void add_library(wk_host *host, const wk_library *library, uint64_t linker, uint64_t vdso) {
    if (library->start == vdso) {
        host->vdso = *library; /* it has namesakes of libc's functions, which are not for us */
        return;
    }
    g_array_append_vals(host->libraries, library, 1);
    if (wk_library_has(library, linker))
        host->linker = *library;
    if (!host->allocator.end && wk_image_export(&library->image, "calloc"))
        host->allocator = *library;
    if (wk_image_export(&library->image, "pthread_create") &&
        wk_image_export(&library->image, "sem_wait"))
        host->threads = *library;
    if (!host->libc.end && wk_image_export(&library->image, "__libc_start_main") &&
        wk_image_export(&library->image, "__errno_location"))
        host->libc = *library;
}

static bool has_initialised_libc(const wk_host *host) {
    uint64_t environment = 0, address = wk_host_symbol(host, "__environ", 0);
    return wk_memory_read(host->pid, address, &environment, sizeof environment) && environment;
}

static bool read_libraries(wk_host *host, GArray *mappings, uint64_t list, uint64_t vdso) {
    struct r_debug head;
    if (!wk_memory_read(host->pid, list, &head, sizeof head))
        return false;
    g_clear_pointer(&host->libraries, g_array_unref);
    host->libraries = g_array_new(false, false, sizeof(wk_library));
    host->libc = host->threads = host->linker = host->allocator = (wk_library){0};
    struct link_map entry = {.l_next = head.r_map};
    for (int i = 0; i < MOST_LIBRARIES && entry.l_next; i++) {
        if (!wk_memory_read(host->pid, (uintptr_t)entry.l_next, &entry, sizeof entry))
            return false;
        wk_library library;
        uint64_t dynamic;
        if (open_library_at(host->pid, mappings, (uintptr_t)entry.l_ld, &entry.l_addr, &library,
                            &dynamic))
            add_library(host, &library, head.r_brk, vdso);
    }
    /* Only the first, unfinished load matters. Later ones may follow each other without a pause. */
    return host->libc.end && host->linker.end &&
           (head.r_state == RT_CONSISTENT || has_initialised_libc(host));
}

/* A child of vfork runs in its parent's memory. */
static bool is_borrowing_memory(pid_t pid) {
    return syscall(SYS_kcmp, pid, (pid_t)wk_procfs_status_number(pid, "PPid"), KCMP_VM, 0, 0) == 0;
}

bool wk_host_survey(wk_host *host, GError **error) {
    size_t size = 0;
    g_autofree char *vector =
        wk_procfs_read(wk_procfs_live_thread(host->pid), "auxv", &size, error);
    g_autoptr(GArray) mappings = vector ? wk_procfs_mappings(host->pid, error) : NULL;
    if (!mappings)
        return false;
    host->identity_address = auxiliary_value(vector, size, AT_RANDOM);
    uint64_t headers = auxiliary_value(vector, size, AT_PHDR), dynamic = 0;
    wk_library program;
    bool is_native = open_library_at(host->pid, mappings, headers, NULL, &program, &dynamic);
    uint64_t list = is_native ? find_linkers_list(&program, dynamic) : 0;
    bool is_ready =
        list && !is_borrowing_memory(host->pid) &&
        wk_memory_read(host->pid, host->identity_address, host->identity, sizeof host->identity) &&
        read_libraries(host, mappings, list, auxiliary_value(vector, size, AT_SYSINFO_EHDR));
    bool has_begun = size > 2 * sizeof(Elf64_auxv_t);
    if (has_begun && !list && !auxiliary_value(vector, size, AT_BASE))
        return wk_host_refuse(host, error, WK_ERROR_UNSUPPORTED,
                              "it is not a dynamically linked 64-bit program");
    if (!is_ready)
        return wk_host_refuse(host, error, WK_ERROR_NOT_READY, "it is still starting; try again");
    host->is_glibc = wk_image_export(&host->libc.image, "gnu_get_libc_version");
    return true;
}

uint64_t wk_host_symbol(const wk_host *host, const char *name, uint64_t preferred_library) {
    for (int pass = 0; pass < 2; pass++)
        for (guint i = 0; i < host->libraries->len; i++) {
            const wk_library *library = &g_array_index(host->libraries, wk_library, i);
            bool is_early = i == 0 || wk_library_has(library, preferred_library);
            uint64_t address = is_early == !pass ? wk_image_export(&library->image, name) : 0;
            if (address)
                return address;
        }
    return 0;
}

/* Slots are counted back from the end of the page. Another build's is left alone, since a thread
 * may be in it. Returns 0 if there is no room. */
static uint64_t find_slot(const wk_library *library, const char *wanted, bool *is_filled) {
    for (uint64_t end = library->padding_end; end >= library->padding_start + STUB_SLOT;
         end -= STUB_SLOT) {
        char slot[STUB_SLOT];
        if (!wk_memory_read(library->image.pid, end - STUB_SLOT, slot, sizeof slot))
            break;
        *is_filled = memcmp(slot, wanted, sizeof slot) == 0;
        if (*is_filled || memcmp(slot, STUB_MAGIC, sizeof STUB_MAGIC) != 0)
            return end - STUB_SLOT;
    }
    return 0;
}

bool wk_host_place_stub(wk_host *host, GError **error) {
    wk_stub stub = wk_cpu_stub();
    char wanted[STUB_SLOT] = {0};
    g_assert(sizeof STUB_MAGIC + stub.size <= sizeof wanted);
    memcpy(wanted, STUB_MAGIC, sizeof STUB_MAGIC);
    memcpy(wanted + sizeof STUB_MAGIC, stub.code, stub.size);
    /* What is listed up to the linker came with the program, and is never unloaded. */
    bool is_permanent = true;
    for (guint i = 0; i < host->libraries->len && is_permanent; i++) {
        const wk_library *library = &g_array_index(host->libraries, wk_library, i);
        bool is_filled = false;
        uint64_t slot = find_slot(library, wanted, &is_filled);
        if (slot) {
            host->stub = slot + sizeof STUB_MAGIC;
            return is_filled || wk_host_write(host, slot, wanted, sizeof wanted, error);
        }
        is_permanent = library->start != host->linker.start;
    }
    return wk_host_refuse(host, error, WK_ERROR_UNSUPPORTED,
                          "its program and libraries have no spare room for the starting code");
}

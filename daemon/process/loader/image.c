#include "image.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "processor.h"
#include "wick/memory.h"
#include "wick/procfs.h"

enum {
    STUB_OFFSET = 256,
    MOST_CODE_PAGES = 256,
    STACK_SIZE = 256 * 1024,
    LARGEST_IMAGE = 1024 * 1024 * 1024
};

static const char MAGIC[16] = "wick agent image";

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

void wk_agent_image_clear(wk_agent_image *image) {
    g_clear_pointer(&image->bytes, g_free);
    g_clear_pointer(&image->slots, g_array_unref);
}

static void digest_of(const wk_agent_request *request, uint8_t digest[32]) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    wk_stub stub = wk_cpu_stub();
    gsize size = 32;
    g_checksum_update(sum, request->image, (gssize)request->image_size);
    g_checksum_update(sum, (const guchar *)stub.code, (gssize)stub.size);
    g_checksum_get_digest(sum, digest, &size);
}

bool wk_agent_label_matches(const wk_agent_label *label, const wk_agent_request *request) {
    uint8_t digest[32];
    digest_of(request, digest);
    return memcmp(digest, label->digest, sizeof digest) == 0;
}

GArray *wk_agent_labels(const wk_host *host, GError **error) {
    g_autoptr(GArray) mappings = wk_procfs_mappings(host->pid, error);
    if (!mappings)
        return NULL;
    GArray *labels = g_array_new(false, false, sizeof(wk_agent_label));
    for (guint i = 0; i < mappings->len; i++) {
        const wk_mapping *mapping = &g_array_index(mappings, wk_mapping, i);
        if (!mapping->executable || *mapping->path)
            continue;
        /* The kernel joins a region to a like one below it, so the label may be on any page. It is
         * near the top, though, since the region's own data ends the mapping. */
        uint64_t page = (uint64_t)getpagesize(), at = mapping->end;
        for (int step = 0; step < MOST_CODE_PAGES && at > mapping->start; step++) {
            wk_agent_label label;
            at -= page;
            if (wk_memory_read(host->pid, at, &label, sizeof label) && label.start == at &&
                memcmp(label.magic, MAGIC, sizeof MAGIC) == 0) {
                g_array_append_val(labels, label);
                break;
            }
        }
    }
    return labels;
}

static bool lay_out(wk_agent_image *image, Elf *elf, const wk_agent_request *request) {
    size_t page = (size_t)getpagesize(), code_end = 0, end = 0, data_start = SIZE_MAX;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_TLS)
            return false;
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_vaddr > LARGEST_IMAGE || segment.p_memsz > LARGEST_IMAGE ||
            segment.p_filesz > segment.p_memsz || segment.p_offset > request->image_size ||
            segment.p_filesz > request->image_size - segment.p_offset)
            return false;
        end = MAX(end, segment.p_vaddr + segment.p_memsz);
        if (segment.p_flags & PF_W)
            data_start = MIN(data_start, segment.p_vaddr / page * page);
        else
            code_end = end;
    }
    if (data_start < code_end || data_start > end || data_start >= MOST_CODE_PAGES * page)
        return false;
    image->data_offset = page + data_start;
    image->control_offset = page + (end + page - 1) / page * page;
    image->size = image->control_offset + page + STACK_SIZE;
    image->bytes = g_malloc0(image->control_offset);
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD) {
            memcpy(image->bytes + page + segment.p_vaddr,
                   (const char *)request->image + segment.p_offset, segment.p_filesz);
            image->filled_size = MAX(image->filled_size, page + segment.p_vaddr + segment.p_filesz);
        }
    return true;
}

static bool refuse_image(const wk_host *host, GError **error) {
    return wk_host_refuse(host, error, WK_ERROR_INVALID,
                          "its image is malformed; run `make clean` and build Wick again");
}

static bool relocate(wk_agent_image *image, const wk_host *host, const wk_agent_request *request,
                     const GElf_Rela *entry, const GElf_Sym *symbol, const char *name,
                     GError **error) {
    uint64_t page = (uint64_t)getpagesize(), slot = page + entry->r_offset, value = entry->r_addend;
    wk_relocation kind = wk_cpu_relocation(GELF_R_TYPE(entry->r_info));
    if (kind == WK_RELOCATE_UNKNOWN || !name || slot > image->filled_size - sizeof value)
        return refuse_image(host, error);
    if (kind == WK_RELOCATE_BY_BASE) {
        value += page;
        g_array_append_val(image->slots, slot);
    } else if (strcmp(name, "wk_agent_syscall") == 0) {
        value += STUB_OFFSET + wk_cpu_stub().syscall;
        g_array_append_val(image->slots, slot);
    } else {
        uint64_t address = wk_host_symbol(host, name, request->preferred_library);
        if (!address && GELF_ST_BIND(symbol->st_info) != STB_WEAK)
            return wk_host_refuse(host, error, WK_ERROR_UNSUPPORTED,
                                  "neither its program nor its libraries export %s", name);
        value += address;
    }
    memcpy(image->bytes + slot, &value, sizeof value);
    return true;
}

static bool relocate_all(wk_agent_image *image, const wk_host *host,
                         const wk_agent_request *request, Elf *elf, GError **error) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header, table_header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Scn *table = elf_getscn(elf, header.sh_link);
        GElf_Rela entry;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &entry); i++) {
            if (!gelf_getshdr(table, &table_header) ||
                !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(entry.r_info), &symbol))
                return refuse_image(host, error);
            const char *name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
            if (!relocate(image, host, request, &entry, &symbol, name, error))
                return false;
        }
    }
    return image->slots->len > 0 || refuse_image(host, error);
}

bool wk_agent_image_link(wk_agent_image *image, const wk_host *host,
                         const wk_agent_request *request, GError **error) {
    *image = (wk_agent_image){.slots = g_array_new(false, false, sizeof(uint64_t))};
    g_autofree char *file = g_memdup2(request->image, request->image_size);
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_memory(file, request->image_size);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_machine != wk_cpu_elf_machine || !header.e_entry ||
        !lay_out(image, elf, request))
        return refuse_image(host, error);
    wk_stub stub = wk_cpu_stub();
    memcpy(image->bytes + STUB_OFFSET, stub.code, stub.size);
    image->label = (wk_agent_label){.control = image->control_offset,
                                    .entry = getpagesize() + header.e_entry,
                                    .stack_top = image->size};
    memcpy(image->label.magic, MAGIC, sizeof MAGIC);
    digest_of(request, image->label.digest);
    return relocate_all(image, host, request, elf, error);
}

bool wk_agent_image_write(const wk_agent_image *image, const wk_host *host, uint64_t start,
                          wk_agent_label *label, GError **error) {
    g_autofree uint8_t *bytes = g_memdup2(image->bytes, image->filled_size);
    for (guint i = 0; i < image->slots->len; i++) {
        uint64_t address, slot = g_array_index(image->slots, uint64_t, i);
        memcpy(&address, bytes + slot, sizeof address);
        address += start;
        memcpy(bytes + slot, &address, sizeof address);
    }
    *label = image->label;
    label->start = start;
    label->control += start;
    label->entry += start;
    label->stack_top += start;
    return wk_host_write(host, start, bytes, image->filled_size, error) &&
           wk_host_write(host, start, label, sizeof *label, error);
}

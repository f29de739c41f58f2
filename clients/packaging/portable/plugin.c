/* Debian has libwebsockets' libuv support only as a shared object, which a static program cannot
 * link or dlopen. So the portable program holds that file, and links it to itself in memory when
 * libwebsockets asks for its plugin. The file is part of the program, and so is trusted.
 */
#include <elf.h>
#include <glib.h>
#include <libwebsockets.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "imports.h"
#include "wick/embed.h"

WK_EMBED(plugin_file, "clients/packaging/portable/plugin.so");

typeof(lws_plugins_init) __wrap_lws_plugins_init;
typeof(lws_plugins_destroy) __wrap_lws_plugins_destroy;

static const void *in_file(size_t offset) {
    return plugin_file + offset;
}

static uintptr_t import_named(const char *name) {
    const plugin_import *import = plugin_imports;
    while (import->name && !g_str_equal(import->name, name))
        import++;
    return (uintptr_t)import->address;
}

static bool relocate(char *base, const Elf64_Shdr *sections, const Elf64_Shdr *section) {
    const Elf64_Rela *entries = in_file(section->sh_offset);
    const Elf64_Shdr *table = &sections[section->sh_link];
    const Elf64_Sym *symbols = in_file(table->sh_offset);
    const char *names = in_file(sections[table->sh_link].sh_offset);
    for (size_t i = 0; i < section->sh_size / sizeof *entries; i++) {
        uint64_t kind = ELF64_R_TYPE(entries[i].r_info), value = entries[i].r_addend;
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        if (kind != R_X86_64_RELATIVE && kind != R_X86_64_GLOB_DAT && kind != R_X86_64_JUMP_SLOT &&
            kind != R_X86_64_64)
            return false;
        if (kind == R_X86_64_RELATIVE || symbol->st_shndx != SHN_UNDEF)
            value += (uintptr_t)base + symbol->st_value;
        else
            value += import_named(names + symbol->st_name);
        memcpy(base + entries[i].r_offset, &value, sizeof value);
    }
    return true;
}

static bool link_at(char *base, const Elf64_Ehdr *file) {
    const Elf64_Phdr *segments = in_file(file->e_phoff);
    const Elf64_Shdr *sections = in_file(file->e_shoff);
    for (const Elf64_Phdr *each = segments; each < segments + file->e_phnum; each++)
        if (each->p_type == PT_LOAD)
            memcpy(base + each->p_vaddr, in_file(each->p_offset), each->p_filesz);
    for (const Elf64_Shdr *each = sections; each < sections + file->e_shnum; each++)
        if (each->sh_type == SHT_RELA && !relocate(base, sections, each))
            return false;
    for (const Elf64_Phdr *each = segments; each < segments + file->e_phnum; each++)
        if (each->p_type == PT_LOAD && each->p_flags & PF_X &&
            mprotect(base + each->p_vaddr, each->p_memsz, PROT_READ | PROT_EXEC) != 0)
            return false;
    return true;
}

/* Gives the plugin's header, or NULL. */
static void *load(void *unused G_GNUC_UNUSED) {
    const Elf64_Ehdr *file = in_file(0);
    const Elf64_Phdr *segments = in_file(file->e_phoff);
    size_t size = 0;
    for (int i = 0; i < file->e_phnum; i++)
        size = MAX(size, segments[i].p_vaddr + segments[i].p_memsz);
    char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return base != MAP_FAILED && link_at(base, file) ? base + plugin_header_offset : NULL;
}

int __wrap_lws_plugins_init(struct lws_plugin **list, const char *const *folders G_GNUC_UNUSED,
                            const char *class G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                            each_plugin_cb_t each G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    static GOnce once = G_ONCE_INIT;
    static struct lws_plugin plugin;
    plugin.hdr = g_once(&once, load, NULL);
    *list = plugin.hdr ? &plugin : NULL;
    return !plugin.hdr;
}

int __wrap_lws_plugins_destroy(struct lws_plugin **list, each_plugin_cb_t each G_GNUC_UNUSED,
                               void *data G_GNUC_UNUSED) {
    *list = NULL;
    return 0;
}

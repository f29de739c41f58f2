#include "bare_runtime.h"

#include <fcntl.h>
#include <gelf.h>

#include "objects.h"
#include "wick/cleanup.h"

uint64_t py_find_bare_runtime(const wk_image *program) {
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", program->pid);
    wk_autoclose int file = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ, NULL);
    uint64_t address = 0;
    size_t names = 0;
    GElf_Shdr header;
    if (elf && elf_getshdrstrndx(elf, &names) == 0)
        for (Elf_Scn *section = NULL; !address && (section = elf_nextscn(elf, section));)
            if (gelf_getshdr(section, &header) &&
                g_strcmp0(elf_strptr(elf, names, header.sh_name), ".PyRuntime") == 0)
                address = program->bias + header.sh_addr;
    elf_end(elf);
    return address;
}

bool py_find_bare_types(py_interpreter *python) {
    const py_layout *layout = &python->layout;
    uint64_t module_key = 0, function_key = 0;
    g_autoptr(GArray) modules =
        py_read_dict(python, py_read_word(python, python->main + layout->interpreter_modules));
    g_autoptr(GArray) globals =
        py_read_attributes(python, py_find_item(python, modules, "_frozen_importlib", &module_key));
    uint64_t function = py_find_item(python, globals, "_find_and_load", &function_key);
    uint64_t function_type = py_type_of(python, function);
    uint64_t code_type = py_type_of(python, py_read_word(python, function + layout->function_code));
    if (!py_type_is_named(python, function_type, "function") ||
        !py_type_is_named(python, code_type, "code"))
        return false;
    python->function_type = function_type;
    python->code_type = code_type;
    return true;
}

#include "epoll_caller.h"

#include "wick/symbols.h"
#include "wick/unwinder.h"

enum {
    NEAR_FRAMES = 8
};

/* It unwinds, because a scan of the stack would also find what earlier calls left there. */
static uint64_t find_caller_of_libc(pid_t pid, uint64_t sp, uint64_t pc) {
    g_autoptr(wk_address_space) space = wk_address_space_new(pid, NULL);
    if (!space)
        return 0;
    wk_registers registers;
    wk_registers_from_blocked(&registers, sp, pc);
    wk_native_frame frames[NEAR_FRAMES];
    wk_unwind_result result;
    wk_unwind(space, &registers, &(wk_stack_copy){.holds_still = true}, frames, NEAR_FRAMES,
              &result);
    for (size_t i = 1; i < result.count; i++)
        if (frames[i].code.module != frames[0].code.module)
            return frames[i].pc;
    return 0;
}

static bool open_image_at(wk_image *image, pid_t pid, uint64_t address) {
    g_autoptr(GArray) mappings = wk_procfs_mappings(pid, NULL);
    const wk_mapping *inside = NULL;
    for (guint i = mappings ? mappings->len : 0; i-- > 0;) {
        const wk_mapping *mapping = &g_array_index(mappings, wk_mapping, i);
        if (address >= mapping->start && address < mapping->end)
            inside = mapping;
        if (inside && mapping->inode == inside->inode && mapping->offset == 0)
            return inside->inode && wk_image_open(image, pid, mapping->start);
    }
    return false;
}

bool py_retries_epoll(pid_t pid, uint64_t sp, uint64_t pc) {
    wk_image caller;
    return open_image_at(&caller, pid, find_caller_of_libc(pid, sp, pc)) &&
           wk_image_export(&caller, "PyInit_select");
}

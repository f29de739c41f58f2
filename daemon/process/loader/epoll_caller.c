#include "epoll_caller.h"

#include "wick/unwinder.h"

enum {
    NEAR_FRAMES = 8
};

/* It unwinds, because a scan of the stack would also find what earlier calls left there. */
static uint64_t find_caller_of_libc(const wk_host *host, uint64_t sp, uint64_t pc) {
    g_autoptr(wk_address_space) space = wk_address_space_new(host->pid, NULL);
    if (!space)
        return 0;
    wk_registers registers;
    wk_registers_from_blocked(&registers, sp, pc);
    wk_native_frame frames[NEAR_FRAMES];
    wk_unwind_result result;
    wk_unwind(space, &registers, &(wk_stack_copy){.holds_still = true}, frames, NEAR_FRAMES,
              &result);
    for (size_t i = 0; i < result.count; i++)
        if (!wk_library_has(&host->libc, frames[i].pc))
            return frames[i].pc;
    return 0;
}

/* CPython's select module, on which asyncio waits, does so by PEP 475. */
bool wk_epoll_caller_retries(const wk_host *host, uint64_t sp, uint64_t pc) {
    return wk_host_exports_beside(host, find_caller_of_libc(host, sp, pc), "PyInit_select");
}

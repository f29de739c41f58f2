/* The part of the Wick domain that the standard debugging domains have no method for. */
#include "../debugging/debugging.h"

static const wk_method methods[] = {
    {"getPausedThreads", wk_get_paused_threads},
    {"setMember", wk_set_member},
    {0},
};

const wk_domain wk_wick_debugging_domain = {.name = "Wick", .methods = methods};

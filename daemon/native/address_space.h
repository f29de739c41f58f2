/* What the unwinder needs of an address space, beyond its public face. */
#pragma once

#include "wick/modules.h"

pid_t nt_space_pid(const wk_address_space *space);

/* Starts a series of lookups. The modules that they lend last until the next series. */
void nt_space_begin(wk_address_space *space);
bool nt_space_find(wk_address_space *space, uint64_t address, wk_code_address *code);

/* Like nt_space_find, for a word that is likely no address: it never reads the mappings. */
bool nt_space_find_known(wk_address_space *space, uint64_t address, wk_code_address *code);

/* Room for reading the stack, which lasts as long as the space. */
enum {
    NT_WINDOW_SIZE = 16 << 10
};
uint8_t *nt_space_window(wk_address_space *space);

/* All that unwinding knows of the processor. One file implements this and the wk_registers
 * functions for each. */
#pragma once

#include "rule.h"

typedef struct {
    uint16_t elf_machine;
    uint8_t sp, fp, pc;
    uint8_t return_address; /* its column in unwind tables, and the last that matters */
    uint32_t callee_saved;
    uint32_t red_zone; /* bytes below sp that a function may use */
} nt_processor;

extern const nt_processor nt_cpu;

nt_call nt_call_before(wk_module *module, uint64_t return_address);

/* Whether the function has, at this instruction, nothing on the stack but its return address. */
bool nt_is_at_boundary(wk_module *module, uint64_t address);

/* Whether the instruction before this address, or at it for a restart, is a system call. */
bool nt_is_at_system_call(wk_module *module, uint64_t address);

/* Room for any rule that the functions below fill in. */
#define NT_LARGEST_RULE (sizeof(nt_rule) + WK_MAX_REGISTERS * sizeof(nt_location))

/* For a function that has pushed nothing, and for one that keeps a frame pointer. */
void nt_set_entry_rule(nt_rule *rule);
void nt_set_frame_pointer_rule(nt_rule *rule);

/* For a Go function that has moved sp down by `frame_size`. */
void nt_set_go_rule(nt_rule *rule, int32_t frame_size);

/* For a C library whose signal trampoline has no unwind table. False if `address` is not in one,
 * or just before one. */
bool nt_set_signal_rule(nt_rule *rule, wk_module *module, uint64_t address);

/* How far the frame pointer is above sp in the body of a function whose rule is based on it.
 * NT_HEIGHT_VARIES if the code sizes or aligns its frame at run time. */
int32_t nt_measure_fp_height(wk_module *module, uint64_t address, const nt_rule *rule);

/* Given sp during the call in runtime.asmcgocall, finds what it was on the goroutine's stack. */
bool nt_go_sp_before_cgo_call(wk_module *module, uint64_t return_address, nt_stack *stack,
                              uint64_t sp, uint64_t *before);

/* How to get from a frame at one address to its caller. Registers have their DWARF numbers. */
#pragma once

#include <elfutils/libdw.h>

#include "wick/unwinder.h"

typedef enum {
    NT_RULE_NONE,     /* no table covers the address */
    NT_RULE_STEP,     /* the fields below lead to the caller */
    NT_RULE_ROOT,     /* there is no caller */
    NT_RULE_SWITCH,   /* Go has changed stacks here */
    NT_RULE_CGO_CALL, /* likewise, but it has noted where it came from */
} nt_rule_kind;

/* With no operations, the location is `base` plus `offset`. */
typedef struct {
    uint8_t target; /* the register that it restores */
    uint8_t base;   /* for the CFA, a register; a register's base is the CFA */
    uint16_t operation_count;
    int32_t offset;
    Dwarf_Op *operations;
} nt_location;

/* The instruction that ends at a return address. */
typedef struct {
    bool is_call;
    uint64_t target; /* in the module; 0 unless the call is direct */
} nt_call;

typedef struct {
    nt_rule_kind kind;
    bool is_signal;
    bool interrupts;   /* the "caller" made no call, so its pc is exact */
    bool at_boundary;  /* for NONE: the instruction shows that the return address is on top */
    nt_call call;      /* that ends just after this address */
    int32_t fp_height; /* the frame pointer's usual distance above sp, or one of the below */
    uint32_t kept;     /* the registers that the caller has unchanged */
    nt_location cfa;
    uint32_t saved_count;
    nt_location saved[]; /* the return address is one of them */
} nt_rule;

enum {
    NT_HEIGHT_NOT_MEASURED = -1,
    NT_HEIGHT_VARIES = -2,
};

/* The stack of one walk. */
typedef struct {
    wk_address_space *space;
    wk_stack_copy copy;
    uint64_t window_start, window_size; /* what was last read from the process */
    bool missed;                        /* a read has failed that more of the stack would help */
} nt_stack;

bool nt_stack_read(nt_stack *stack, uint64_t address, uint64_t *word);

static inline bool nt_is_known(const wk_registers *registers, uint64_t number) {
    return number < WK_MAX_REGISTERS && (registers->known >> number & 1);
}

static inline void nt_set_register(wk_registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= UINT32_C(1) << number;
}

/* Runs a location's operations. `is_value` is false if the result is where the value is kept. */
bool nt_evaluate(const nt_location *location, const wk_registers *registers, uint64_t cfa,
                 nt_stack *stack, uint64_t *result, bool *is_value);

/*
 * Reads a loaded object's .eh_frame: how, at one instruction, to find the caller's registers.
 * Any thread and signal handlers.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tracer/callstack_machine.h"

/* Offsets are from the frame's base, which DWARF calls the CFA. */
enum frame_rule {
	RULE_SAME,
	RULE_LOST,
	RULE_AT_OFFSET,
	RULE_IS_OFFSET,
	RULE_IN_REGISTER,
	RULE_AT_EXPRESSION,
	RULE_IS_EXPRESSION,
};

struct frame_row {
	uint8_t base_register; /* FRAME_REGISTERS if the base's operand is an expression. */
	uint8_t kinds[FRAME_REGISTERS];
	int32_t base_operand;
	int32_t operands[FRAME_REGISTERS];
};

struct frame_rules {
	struct frame_row row;
	const uint8_t *origin; /* An expression's operand is its distance from here. */
	bool is_signal_frame;
};

/* `index` is the object's .eh_frame_hdr. False if it does not describe `pc`. */
bool frame_rules_find(const void *index, uintptr_t pc, struct frame_rules *rules);

/* A read past the end gives zero. */
struct dwarf_input {
	const uint8_t *at;
	const uint8_t *end;
};

uint64_t dwarf_leb(struct dwarf_input *input, bool is_signed);
uint64_t dwarf_fixed(struct dwarf_input *input, unsigned size, bool is_signed);

/* The bytes that follow a length. */
struct dwarf_input dwarf_block(const uint8_t *length);

#include "tracer/frame_rules.h"

#include <string.h>

#include "base/util.h"

enum {
	ENCODING_ULEB = 0x01,
	ENCODING_UDATA4 = 0x03,
	ENCODING_SIGNED = 0x08,
	ENCODING_RELATIVE = 0x10,
	ENCODING_SORTED_TABLE = 0x3b,
	MAX_LEB_SIZE = 10,
	MAX_REMEMBERED = 4,
};

enum {
	CFA_NOP,
	CFA_SET_LOC,
	CFA_ADVANCE_LOC1,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_VAL_OFFSET,
	CFA_VAL_OFFSET_SF,
	CFA_VAL_EXPRESSION,
	CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE = 0x2e,
	/* These have an operand in their low bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
	CFA_OPERAND_MASK = 0x3f,
};

struct machine {
	struct frame_rules *rules;
	uint64_t code_unit;
	uint64_t data_unit;
	uint8_t address_encoding;
	bool augmented;
	uintptr_t location;
	struct frame_row initial;
	struct frame_row remembered[MAX_REMEMBERED];
	int remembered_count;
};

uint64_t dwarf_leb(struct dwarf_input *input, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; input->at < input->end && shift < 64; shift += 7) {
		const uint8_t byte = *input->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 ? value | UINT64_MAX << shift << 7 : value;
	}
	return 0;
}

uint64_t dwarf_fixed(struct dwarf_input *input, unsigned size, bool is_signed)
{
	const uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
	uint64_t value = 0;

	for (unsigned i = 0; i < size && input->at < input->end; i++)
		value |= (uint64_t)*input->at++ << 8 * i;
	return (value ^ sign) - sign;
}

struct dwarf_input dwarf_block(const uint8_t *length)
{
	struct dwarf_input input = { length, length + MAX_LEB_SIZE };
	const uint64_t size = dwarf_leb(&input, false);

	return (struct dwarf_input){ input.at, input.at + size };
}

static struct dwarf_input take_block(struct dwarf_input *input)
{
	const uint64_t size = dwarf_leb(input, false);
	const uint8_t *start = input->at;

	input->at += SMALLER(size, (uint64_t)(input->end - start));
	return (struct dwarf_input){ start, input->at };
}

static uint64_t take_encoded(struct dwarf_input *input, uint8_t encoding)
{
	static const uint8_t sizes[] = { sizeof(void *), 0, 2, 4, 8, 8, 8, 8 };
	const uintptr_t base = encoding & ENCODING_RELATIVE ? (uintptr_t)input->at : 0;
	const unsigned format = encoding % COUNT_OF(sizes);

	if (format == ENCODING_ULEB)
		return base + dwarf_leb(input, encoding & ENCODING_SIGNED);
	return base + dwarf_fixed(input, sizes[format], encoding & ENCODING_SIGNED);
}

static int32_t word_at(const uint8_t *at)
{
	int32_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

static struct dwarf_input entry_at(const uint8_t *at)
{
	const uint8_t *body = at + sizeof(int32_t);

	return (struct dwarf_input){ body, body + LARGER(word_at(at), 0) };
}

/* The last function that starts at or before `pc`. */
static const uint8_t *search(const uint8_t *index, uintptr_t pc)
{
	const size_t pair = 2 * sizeof(int32_t);
	struct dwarf_input input = { index + 4, index + 4 + 2 * sizeof(uint64_t) };

	if (index[0] != 1 || index[2] != ENCODING_UDATA4 || index[3] != ENCODING_SORTED_TABLE)
		return NULL;
	take_encoded(&input, index[1]);

	const intptr_t wanted = (intptr_t)(pc - (uintptr_t)index);
	size_t low = 0, high = take_encoded(&input, index[2]);
	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (word_at(input.at + middle * pair) <= wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? index + word_at(input.at + low * pair - sizeof(int32_t)) : NULL;
}

/* Reads the part that functions share, up to its instructions. */
static bool read_common(struct machine *machine, struct dwarf_input *input)
{
	dwarf_fixed(input, sizeof(uint32_t), false);

	const uint64_t version = dwarf_fixed(input, 1, false);
	const char *letter = (const char *)input->at;
	while (dwarf_fixed(input, 1, false))
		;
	machine->code_unit = dwarf_leb(input, false);
	machine->data_unit = dwarf_leb(input, true);
	if ((version != 1 && version != 3) || dwarf_leb(input, false) != FRAME_RETURN_ADDRESS)
		return false;
	machine->address_encoding = 0;
	machine->augmented = *letter == 'z';
	if (!machine->augmented)
		return !*letter;

	struct dwarf_input data = take_block(input);
	while (*++letter) {
		if (*letter == 'R')
			machine->address_encoding = (uint8_t)dwarf_fixed(&data, 1, false);
		else if (*letter == 'P')
			take_encoded(&data, (uint8_t)dwarf_fixed(&data, 1, false));
		else if (*letter == 'L')
			dwarf_fixed(&data, 1, false);
		else if (*letter == 'S')
			machine->rules->is_signal_frame = true;
		else if (*letter != 'B' && *letter != 'G') /* AArch64's second key, and tags. */
			return false;
	}
	return true;
}

static void set_rule(struct machine *machine, uint64_t number, enum frame_rule kind,
		     uint64_t operand)
{
	if (number < FRAME_REGISTERS) {
		machine->rules->row.kinds[number] = kind;
		machine->rules->row.operands[number] = (int32_t)operand;
	}
}

static void restore(struct machine *machine, uint64_t number)
{
	if (number < FRAME_REGISTERS)
		set_rule(machine, number, machine->initial.kinds[number],
			 (uint64_t)machine->initial.operands[number]);
}

static uint64_t take_offset(const struct machine *machine, struct dwarf_input *input,
			    bool is_signed)
{
	return dwarf_leb(input, is_signed) * machine->data_unit;
}

static uint64_t take_expression(const struct machine *machine, struct dwarf_input *input)
{
	const uint8_t *start = input->at;

	take_block(input);
	return (uint64_t)(start - machine->rules->origin);
}

static bool execute_for_register(struct machine *machine, uint8_t code, struct dwarf_input *input)
{
	struct frame_row *row = &machine->rules->row;
	const uint64_t number = dwarf_leb(input, false);

	switch (code) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		set_rule(machine, number, RULE_AT_OFFSET,
			 take_offset(machine, input, code == CFA_OFFSET_EXTENDED_SF));
		return true;
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		set_rule(machine, number, RULE_IS_OFFSET,
			 take_offset(machine, input, code == CFA_VAL_OFFSET_SF));
		return true;
	case CFA_RESTORE_EXTENDED:
		restore(machine, number);
		return true;
	case CFA_UNDEFINED:
	case CFA_SAME_VALUE:
		set_rule(machine, number, code == CFA_UNDEFINED ? RULE_LOST : RULE_SAME, 0);
		return true;
	case CFA_REGISTER:
		set_rule(machine, number, RULE_IN_REGISTER, dwarf_leb(input, false));
		return true;
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		set_rule(machine, number,
			 code == CFA_EXPRESSION ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION,
			 take_expression(machine, input));
		return true;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
		row->base_operand =
			(int32_t)(code == CFA_DEF_CFA ? dwarf_leb(input, false)
						      : take_offset(machine, input, true));
		row->base_register = (uint8_t)number;
		return number < FRAME_REGISTERS;
	case CFA_DEF_CFA_REGISTER:
		row->base_register = (uint8_t)number;
		return number < FRAME_REGISTERS;
	default:
		return code == CFA_GNU_ARGS_SIZE;
	}
}

static bool execute(struct machine *machine, uint8_t code, struct dwarf_input *input)
{
	struct frame_row *row = &machine->rules->row;
	const uint8_t operand = code & CFA_OPERAND_MASK;

	switch (code > CFA_OPERAND_MASK ? code - operand : code) {
	case CFA_NOP:
	case CFA_AARCH64_NEGATE_RA_STATE: /* Every return address is taken to be signed. */
		return true;
	case CFA_ADVANCE_LOC:
		machine->location += operand * machine->code_unit;
		return true;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		machine->location += dwarf_fixed(input, 1U << (code - CFA_ADVANCE_LOC1), false) *
				     machine->code_unit;
		return true;
	case CFA_SET_LOC:
		machine->location = take_encoded(input, machine->address_encoding);
		return true;
	case CFA_OFFSET:
		set_rule(machine, operand, RULE_AT_OFFSET, take_offset(machine, input, false));
		return true;
	case CFA_RESTORE:
		restore(machine, operand);
		return true;
	case CFA_REMEMBER_STATE:
		if (machine->remembered_count == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->remembered_count++] = *row;
		return true;
	case CFA_RESTORE_STATE:
		if (!machine->remembered_count)
			return false;
		*row = machine->remembered[--machine->remembered_count];
		return true;
	case CFA_DEF_CFA_OFFSET:
		row->base_operand = (int32_t)dwarf_leb(input, false);
		return row->base_register < FRAME_REGISTERS;
	case CFA_DEF_CFA_OFFSET_SF:
		row->base_operand = (int32_t)take_offset(machine, input, true);
		return row->base_register < FRAME_REGISTERS;
	case CFA_DEF_CFA_EXPRESSION:
		row->base_register = FRAME_REGISTERS;
		row->base_operand = (int32_t)take_expression(machine, input);
		return true;
	default:
		return execute_for_register(machine, code, input);
	}
}

static bool run(struct machine *machine, struct dwarf_input input, uintptr_t pc)
{
	while (input.at < input.end && machine->location <= pc) {
		const uint8_t code = *input.at++;

		if (!execute(machine, code, &input))
			return false;
	}
	return true;
}

bool frame_rules_find(const void *index, uintptr_t pc, struct frame_rules *rules)
{
	struct machine machine;

	*rules = (struct frame_rules){ .origin = search(index, pc) };
	if (!rules->origin)
		return false;
	machine.rules = rules;
	machine.initial = rules->row;
	machine.remembered_count = 0;

	struct dwarf_input own = entry_at(rules->origin);
	const uint8_t *link = own.at;
	const uint64_t distance = dwarf_fixed(&own, sizeof(uint32_t), false);
	struct dwarf_input common = entry_at(link - distance);
	if (!distance || !read_common(&machine, &common))
		return false;

	machine.location = take_encoded(&own, machine.address_encoding);
	if (pc - machine.location >=
	    take_encoded(&own, machine.address_encoding % ENCODING_RELATIVE))
		return false;
	if (machine.augmented)
		take_block(&own);
	if (!run(&machine, common, pc))
		return false;
	machine.initial = rules->row;
	return run(&machine, own, pc);
}

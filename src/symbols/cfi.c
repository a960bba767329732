#include "symbols/cfi.h"

#include <dwarf.h>
#include <string.h>

#include "base/util.h"

enum {
	MAX_VALUES = 16,
	BEHIND = 1024, /* A frame's registers are not read in the order of their addresses. */
	SMALLEST_PAGE = 4096,
};

bool cfi_read(struct cfi_memory *memory, uintptr_t address, uintptr_t *word)
{
	if (address < memory->start || address - memory->start >= memory->size ||
	    memory->size - (address - memory->start) < sizeof(*word)) {
		memory->start = address - SMALLER(address % SMALLEST_PAGE, BEHIND);

		const ssize_t size = symbols_read_memory(memory->process, memory->start,
							 memory->bytes, sizeof(memory->bytes));
		memory->size = (size_t)LARGER(size, 0);
		if (memory->size < address - memory->start + sizeof(*word))
			return false;
	}
	memcpy(word, memory->bytes + (address - memory->start), sizeof(*word));
	return true;
}

static Dwarf_Frame *find_frame(struct symbols_process *process, uintptr_t address)
{
	Dwarf_Frame *frame;
	uint64_t offset;
	struct symbols_module *module = symbols_locate(process, address, &offset);

	if (!module)
		return NULL;
	if (!TAKE(module->read_cfi, true) && module->image.elf)
		module->cfi = dwarf_getcfi_elf(module->image.elf);
	/* The second is .debug_frame, for code that was compiled without unwind tables. */
	if (!dwarf_cfi_addrframe(module->cfi, offset, &frame) ||
	    !dwarf_cfi_addrframe(dwarf_getcfi(symbols_dwarf(module)), offset, &frame))
		return frame;
	return NULL;
}

void cfi_make_plan(struct cfi_plan *plan, struct symbols_process *process, uintptr_t address)
{
	free(plan->frame);
	*plan = (struct cfi_plan){ .address = address, .frame = find_frame(process, address) };
	if (!plan->frame)
		return;
	plan->return_register =
		(unsigned)dwarf_frame_info(plan->frame, NULL, NULL, &plan->is_signal);
	if (plan->return_register >= unwind_machine.count ||
	    dwarf_frame_cfa(plan->frame, &plan->cfa.operations, &plan->cfa.count)) {
		free(TAKE(plan->frame, NULL));
		return;
	}
	for (unsigned i = 0; i < unwind_machine.count; i++) {
		struct cfi_rule *rule = &plan->rules[plan->count];

		rule->target = i;
		if (dwarf_frame_register(plan->frame, (int)i, rule->room, &rule->operations,
					 &rule->count))
			continue;
		if (rule->count)
			plan->count++;
		else if (i == plan->return_register && rule->operations)
			plan->is_outermost = true;
	}
}

/* These are what compilers, linkers and the C library write in unwind tables. */
static bool combine(unsigned operation, uintptr_t *left, uintptr_t right)
{
	switch (operation) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 8 * sizeof(*left) ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (intptr_t)*left >= (intptr_t)right;
		return true;
	default:
		return false;
	}
}

/* Whether the operation only pushes a value, and which. */
static bool operand(const Dwarf_Op *op, const struct cfi_registers *registers, uintptr_t cfa,
		    uintptr_t *value)
{
	const unsigned atom = op->atom;

	if (atom == DW_OP_call_frame_cfa)
		*value = cfa;
	else if ((atom == DW_OP_bregx || atom == DW_OP_regx) && op->number < unwind_machine.count)
		*value = registers->values[op->number] + (atom == DW_OP_bregx ? op->number2 : 0);
	else if (atom - DW_OP_breg0 < SMALLER(unwind_machine.count, 32))
		*value = registers->values[atom - DW_OP_breg0] + op->number;
	else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		*value = atom - DW_OP_lit0;
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		*value = op->number;
	else
		return false;
	return true;
}

static bool evaluate(const struct cfi_rule *rule, struct cfi_memory *memory,
		     const struct cfi_registers *registers, uintptr_t cfa, uintptr_t *result)
{
	uintptr_t values[MAX_VALUES];
	size_t depth = 0;

	for (size_t i = 0; i < rule->count; i++) {
		const Dwarf_Op *op = &rule->operations[i];

		if (depth < MAX_VALUES && operand(op, registers, cfa, &values[depth])) {
			depth++;
		} else if (!depth) {
			return false;
		} else if (op->atom == DW_OP_plus_uconst) {
			values[depth - 1] += op->number;
		} else if (op->atom == DW_OP_deref) {
			if (!cfi_read(memory, values[depth - 1], &values[depth - 1]))
				return false;
		} else if (op->atom == DW_OP_drop) {
			depth--;
		} else if (op->atom != DW_OP_stack_value) {
			if (!--depth || !combine(op->atom, &values[depth - 1], values[depth]))
				return false;
		}
	}
	if (depth)
		*result = values[depth - 1];
	return depth;
}

bool cfi_step(const struct cfi_plan *plan, struct cfi_memory *memory,
	      struct cfi_registers *registers)
{
	struct cfi_registers caller = *registers;
	uintptr_t cfa;

	if (!plan->frame || !evaluate(&plan->cfa, memory, registers, 0, &cfa))
		return false;
	caller.values[unwind_machine.sp] = cfa;
	for (unsigned i = 0; i < plan->count; i++) {
		const struct cfi_rule *rule = &plan->rules[i];
		const unsigned last = rule->operations[rule->count - 1].atom;
		uintptr_t value;

		if (evaluate(rule, memory, registers, cfa, &value) &&
		    (last == DW_OP_stack_value || last == DW_OP_regx ||
		     cfi_read(memory, value, &value)))
			caller.values[rule->target] = value;
		else if (rule->target == plan->return_register)
			return false;
	}
	caller.values[unwind_machine.pc] =
		caller.values[plan->return_register] & ~unwind_machine.tag_bits;
	*registers = caller;
	return true;
}

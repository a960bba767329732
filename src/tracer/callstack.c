#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "tracer/callstack.h"
#include "tracer/frame_rules.h"

// NOLINTBEGIN(performance-no-int-to-ptr): registers hold addresses

enum {
	STACK_POINTER = FRAME_STACK_POINTER,
	PROGRAM_COUNTER = FRAME_PROGRAM_COUNTER,
	MAX_OWN_FRAMES = 16,
	EXPRESSION_DEPTH = 8,
};

/* The operations of DWARF that compilers, linkers and libc use to describe frames. */
enum {
	OP_DEREF = 0x06,
	OP_CONST1U = 0x08,
	OP_CONST1S = 0x09,
	OP_CONST4S = 0x0d,
	OP_DROP = 0x13,
	OP_AND = 0x1a,
	OP_MINUS = 0x1c,
	OP_MUL = 0x1e,
	OP_PLUS = 0x22,
	OP_PLUS_UCONST = 0x23,
	OP_SHL = 0x24,
	OP_GE = 0x2a,
	OP_LIT0 = 0x30,
	OP_LIT31 = 0x4f,
	OP_BREG0 = 0x70,
};

struct walk {
	uintptr_t registers[FRAME_REGISTERS]; /* By their numbers in DWARF. */
	bool interrupted;    /* The program counter is that of an instruction yet to run. */
	uintptr_t good_page; /* The last one that was found readable. */
};

static uintptr_t page_of(uintptr_t address)
{
	return round_down(address, (uintptr_t)getpagesize());
}

/* Asks the kernel each time: what was a stack during an earlier event may be gone. */
static bool is_readable(struct walk *walk, uintptr_t address)
{
	const uintptr_t page = page_of(address);

	if (page != walk->good_page && madvise((void *)page, 1, MADV_POPULATE_READ))
		return false;
	walk->good_page = page;
	return true;
}

static __attribute__((no_sanitize("address"))) bool load(struct walk *walk, uintptr_t address,
							 uintptr_t *value)
{
	if (!address || address % sizeof(*value) || !is_readable(walk, address))
		return false;
	*value = *(const volatile uintptr_t *)address;
	return true;
}

static bool combine(uint8_t operation, uintptr_t *left, uintptr_t right)
{
	switch (operation) {
	case OP_AND:
		*left &= right;
		return true;
	case OP_MINUS:
		*left -= right;
		return true;
	case OP_MUL:
		*left *= right;
		return true;
	case OP_PLUS:
		*left += right;
		return true;
	case OP_SHL:
		*left <<= right % (8 * sizeof(right));
		return true;
	case OP_GE:
		*left = (intptr_t)*left >= (intptr_t)right;
		return true;
	default:
		return operation == OP_DROP;
	}
}

/* `value` is on the stack at first, and gets the result. */
static bool evaluate(struct walk *walk, const uint8_t *expression, uintptr_t *value)
{
	struct dwarf_input input = dwarf_block(expression);
	uintptr_t stack[EXPRESSION_DEPTH] = { *value }, *top = stack;

	while (input.at < input.end) {
		const uint8_t operation = *input.at++;

		if (top == &stack[EXPRESSION_DEPTH - 1])
			return false;
		if (operation >= OP_LIT0 && operation <= OP_LIT31)
			*++top = operation - OP_LIT0;
		else if (operation >= OP_BREG0 && operation < OP_BREG0 + FRAME_REGISTERS)
			*++top = walk->registers[operation - OP_BREG0] + dwarf_leb(&input, true);
		else if (operation == OP_CONST1U || operation == OP_CONST1S)
			*++top = dwarf_fixed(&input, 1, operation == OP_CONST1S);
		else if (operation == OP_CONST4S)
			*++top = dwarf_fixed(&input, 4, true);
		else if (operation == OP_PLUS_UCONST)
			*top += dwarf_leb(&input, false);
		else if (operation == OP_DEREF ? !load(walk, *top, top)
					       : top == stack || !combine(operation, top - 1, *top))
			return false;
		else if (operation != OP_DEREF)
			top--;
	}
	*value = *top;
	return true;
}

static bool recover(struct walk *walk, const struct frame_rules *rules, uintptr_t base, int number,
		    uintptr_t *value)
{
	const int32_t operand = rules->row.operands[number];

	*value = base;
	switch (rules->row.kinds[number]) {
	case RULE_SAME:
		*value = number == STACK_POINTER ? base : walk->registers[number];
		/* A link register lasts only until the function's first call. */
		return number != FRAME_RETURN_ADDRESS ||
		       (number != PROGRAM_COUNTER && walk->interrupted);
	case RULE_AT_OFFSET:
		return load(walk, base + (uintptr_t)(intptr_t)operand, value);
	case RULE_IS_OFFSET:
		*value += (uintptr_t)(intptr_t)operand;
		return true;
	case RULE_IN_REGISTER:
		*value = walk->registers[(uint32_t)operand % FRAME_REGISTERS];
		return true;
	case RULE_AT_EXPRESSION:
		return evaluate(walk, rules->origin + operand, value) && load(walk, *value, value);
	case RULE_IS_EXPRESSION:
		return evaluate(walk, rules->origin + operand, value);
	default:
		*value = 0;
		return true;
	}
}

static __attribute__((no_sanitize("address"))) bool is_at_sigreturn(struct walk *walk)
{
	const uintptr_t pc = walk->registers[PROGRAM_COUNTER];
	const volatile uint32_t *code = (const uint32_t *)pc;

	return FRAME_BARE_SIGRETURN != 0 && pc % sizeof(*code) == 0 && is_readable(walk, pc) &&
	       is_readable(walk, pc + sizeof(*code)) &&
	       ((uint64_t)code[1] << 32 | code[0]) == FRAME_BARE_SIGRETURN;
}

static bool step_out_of_signal(struct walk *walk)
{
	const uintptr_t context = walk->registers[STACK_POINTER] + sizeof(siginfo_t);

	for (int number = 0; number < FRAME_REGISTERS; number++)
		if (!load(walk, context + frame_place_in_context(number), &walk->registers[number]))
			return false;
	walk->interrupted = true;
	return walk->registers[PROGRAM_COUNTER];
}

static bool step_to_caller(struct walk *walk)
{
	/* A call can be the last instruction of its function. */
	const uintptr_t pc = walk->registers[PROGRAM_COUNTER] - !walk->interrupted;
	uintptr_t caller[FRAME_REGISTERS], base = 0;
	struct dl_find_object object;
	struct frame_rules rules;

	if (_dl_find_object((void *)pc, &object) || !object.dlfo_eh_frame ||
	    !frame_rules_find(object.dlfo_eh_frame, pc, &rules))
		return is_at_sigreturn(walk) && step_out_of_signal(walk);
	if (rules.row.base_register < FRAME_REGISTERS)
		base = walk->registers[rules.row.base_register] +
		       (uintptr_t)(intptr_t)rules.row.base_operand;
	else if (!evaluate(walk, rules.origin + rules.row.base_operand, &base))
		return false;
	for (int number = 0; number < FRAME_REGISTERS; number++)
		if (!recover(walk, &rules, base, number, &caller[number]))
			return false;
	caller[PROGRAM_COUNTER] = frame_plain_address(caller[FRAME_RETURN_ADDRESS]);

	const bool moved = caller[STACK_POINTER] != walk->registers[STACK_POINTER] ||
			   caller[PROGRAM_COUNTER] != walk->registers[PROGRAM_COUNTER];
	memcpy(walk->registers, caller, sizeof(caller));
	walk->interrupted = rules.is_signal_frame;
	return moved && caller[PROGRAM_COUNTER];
}

static const void *object_of(uintptr_t address)
{
	struct dl_find_object object;

	return _dl_find_object((void *)address, &object) ? NULL : object.dlfo_link_map;
}

/* Leaves the walk in the frame of `ip`, or if that is no return address, in the library's last. */
static bool skip_own_frames(struct walk *walk, uintptr_t ip)
{
	const struct walk first = *walk;

	for (int i = 0; i < MAX_OWN_FRAMES && step_to_caller(walk); i++)
		if (walk->registers[PROGRAM_COUNTER] == ip)
			return true;

	const void *library = object_of(first.registers[PROGRAM_COUNTER]);
	struct walk next = *walk = first;
	for (int i = 0; i < MAX_OWN_FRAMES && step_to_caller(&next); i++) {
		if (object_of(next.registers[PROGRAM_COUNTER]) != library ||
		    library == object_of(ip))
			return true;
		*walk = next;
	}
	return false;
}

bool callstack_supported(void)
{
	return true;
}

uint32_t callstack_capture(const void *ip, uintptr_t frames[CALLSTACK_MAX_DEPTH])
{
	const int saved = errno;
	struct walk walk = { .interrupted = true };
	uint32_t depth = 0;

	frame_registers_here(walk.registers);
	walk.good_page = page_of(walk.registers[STACK_POINTER]);

	frames[depth++] = (uintptr_t)ip;
	if (skip_own_frames(&walk, (uintptr_t)ip))
		while (depth < CALLSTACK_MAX_DEPTH && step_to_caller(&walk))
			frames[depth++] = walk.registers[PROGRAM_COUNTER];
	errno = saved;
	return depth;
}

/* After a call through a bad pointer, the return address is still where the call put it. */
static bool step_out_of_bad_call(struct walk *walk)
{
	uintptr_t address = walk->registers[FRAME_RETURN_ADDRESS];

	if (FRAME_RETURN_ADDRESS == FRAME_PROGRAM_COUNTER) {
		if (!load(walk, walk->registers[STACK_POINTER], &address))
			return false;
		walk->registers[STACK_POINTER] += sizeof(address);
	}
	walk->registers[PROGRAM_COUNTER] = frame_plain_address(address);
	walk->interrupted = false;
	return object_of(walk->registers[PROGRAM_COUNTER]);
}

void callstack_follow(const ucontext_t *context, uint64_t *frames, size_t capacity,
		      volatile size_t *count)
{
	struct walk walk = { .interrupted = true, .good_page = 1 };

	for (int number = 0; number < FRAME_REGISTERS; number++)
		memcpy(&walk.registers[number],
		       (const char *)context + frame_place_in_context(number), sizeof(uintptr_t));

	bool found = step_to_caller(&walk) || step_out_of_bad_call(&walk);
	for (; found && *count < capacity; found = step_to_caller(&walk)) {
		frames[*count] = walk.registers[PROGRAM_COUNTER];
		++*count;
	}
}

// NOLINTEND(performance-no-int-to-ptr)

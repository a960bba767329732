#include "symbols/unwind.h"

#include <string.h>

#include "base/util.h"
#include "symbols/cfi.h"

#define WORD sizeof(uintptr_t)

enum {
	PLAN_BITS = 8,
	MAX_FRAMES = 1 << 24,
	/* Steps that do not go up the stack: a few are changes of stack, and more are a loop. */
	MAX_DESCENTS = 32,
};

struct walk {
	struct cfi_registers registers;
	struct cfi_memory memory;
	struct cfi_plan plans[1 << PLAN_BITS];
};

static const struct unwind_machine *const machine = &unwind_machine;

static const struct cfi_plan *plan_for(struct walk *walk, uintptr_t address)
{
	struct cfi_plan *plan =
		&walk->plans[(uint32_t)(address * UINT32_C(0x9e3779b1)) >> (32 - PLAN_BITS)];

	if (plan->address != address)
		cfi_make_plan(plan, walk->memory.process, address);
	return plan;
}

static bool return_to(struct walk *walk, uintptr_t address, uintptr_t sp)
{
	address &= ~machine->tag_bits;
	if (!symbols_is_code(walk->memory.process, address))
		return false;
	walk->registers.values[machine->pc] = address;
	walk->registers.values[machine->sp] = sp;
	return true;
}

/* After a call through a bad pointer, all is as the call left it. */
static bool undo_call(struct walk *walk)
{
	const uintptr_t sp = walk->registers.values[machine->sp];
	uintptr_t address;

	if (machine->link)
		return return_to(walk, walk->registers.values[machine->link], sp);
	return cfi_read(&walk->memory, sp, &address) && return_to(walk, address, sp + WORD);
}

/* Code that was made at run time has no tables, but tends to keep a frame pointer. */
static bool follow_frame_pointer(struct walk *walk)
{
	uintptr_t *values = walk->registers.values;
	const uintptr_t fp = values[machine->fp];
	uintptr_t outer, address;

	if (fp < values[machine->sp] || !cfi_read(&walk->memory, fp, &outer) ||
	    !cfi_read(&walk->memory, fp + WORD, &address) ||
	    !return_to(walk, address, fp + 2 * WORD))
		return false;
	values[machine->fp] = outer;
	return true;
}

static bool leave_bare_signal_frame(struct walk *walk)
{
	uintptr_t *values = walk->registers.values;
	const uintptr_t context = values[machine->sp] + machine->sigreturn_context;
	uintptr_t code;

	if (!machine->sigreturn_code || !cfi_read(&walk->memory, values[machine->pc], &code) ||
	    code != machine->sigreturn_code)
		return false;
	for (unsigned i = 0; i < machine->count; i++)
		if (!cfi_read(&walk->memory, context + machine->in_context[i] * WORD, &values[i]))
			return false;
	return true;
}

static bool climb(struct walk *walk, size_t limit, struct buffer *frames, size_t *omitted)
{
	const uintptr_t *values = walk->registers.values;
	bool is_return = false;

	for (size_t count = 0, descents = 0; count < MAX_FRAMES; count++) {
		const uintptr_t pc = values[machine->pc], sp = values[machine->sp];
		const struct cfi_plan *plan = plan_for(walk, pc - is_return);
		const bool left =
			(!plan->frame || plan->is_signal) && leave_bare_signal_frame(walk);
		const bool is_signal = left || plan->is_signal;
		/* A handler returns to the first byte of the code that ends it. */
		const struct unwind_frame frame = { pc, is_return && !is_signal };

		if (count < limit)
			buffer_append(frames, &frame, sizeof(frame));
		else
			++*omitted;
		if (plan->is_outermost)
			return true;
		if (!left &&
		    !(plan->frame ? cfi_step(plan, &walk->memory, &walk->registers)
				  : (!is_return && undo_call(walk)) || follow_frame_pointer(walk)))
			return false;
		is_return = !is_signal;
		if (is_return && !values[machine->pc])
			return true;
		if (values[machine->sp] == sp && values[machine->pc] == pc)
			return false;
		if (values[machine->sp] <= sp && ++descents > MAX_DESCENTS)
			return false;
	}
	return false;
}

static bool walk_from(struct symbols_process *process, const struct cfi_registers *registers,
		      size_t limit, struct unwind_stack *stack, struct error *error)
{
	AUTO_FREE struct walk *walk = calloc(1, sizeof(*walk));
	struct buffer frames = { 0 };

	if (!machine->count)
		return fail(error, "unsupported", "furrow cannot unwind on this architecture");
	if (!walk)
		return fail_memory(error);
	walk->registers = *registers;
	walk->memory.process = process;
	/* Without the right to read, every stack would only seem to be one frame deep. */
	if (symbols_read_memory(process, registers->values[machine->sp], &(char){ 0 }, 1) < 0 &&
	    errno != EFAULT)
		return fail_errno(error, "cannot read the memory of the process");
	stack->broken = !climb(walk, limit, &frames, &stack->omitted);
	stack->frames = (void *)frames.data;
	stack->count = frames.size / sizeof(*stack->frames);
	for (size_t i = 0; i < COUNT_OF(walk->plans); i++)
		free(walk->plans[i].frame);
	return !frames.failed || fail_memory(error);
}

bool unwind_context(struct symbols_process *process, const mcontext_t *context, size_t limit,
		    struct unwind_stack *stack, struct error *error)
{
	struct cfi_registers registers = { 0 };

	*stack = (struct unwind_stack){ 0 };
	for (unsigned i = 0; i < machine->count; i++)
		memcpy(&registers.values[i], (const char *)context + machine->in_context[i] * WORD,
		       WORD);
	return walk_from(process, &registers, limit, stack, error);
}

void unwind_stack_free(struct unwind_stack *stack)
{
	free(stack->frames);
	*stack = (struct unwind_stack){ 0 };
}

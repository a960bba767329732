#include "crash/helper/stack.h"

#include <string.h>

#include "base/os.h"
#include "base/util.h"

enum {
	/* A stack is clipped at the first frame, or cycle of frames, that starts past this row. */
	MOST_ROWS = 256,
	LINE_SIZE = 4096,
	CLIPPED_LINE_SIZE = 128,
};

static bool add_rows(struct crash_stack *stack, struct symbols_process *process, size_t depth,
		     uint64_t *number, bool with_names)
{
	const struct unwind_frame *frame = &stack->walk.frames[depth];
	struct symbols_frame found[SYMBOLS_MAX_INLINED];
	uint64_t offset = 0;
	struct symbols_module *module =
		symbols_locate(process, frame->address - frame->is_return, &offset);
	const size_t count = symbols_resolve(with_names ? module : NULL, offset, found);
	struct crash_row *rows = reallocarray(stack->rows, stack->count + count, sizeof(*rows));

	if (!rows)
		return false;
	stack->rows = rows;
	for (size_t i = 0; i < count; i++) {
		const struct crash_frame_line line = {
			.number = (*number)++,
			.address = frame->address,
			.function = found[i].function,
			.function_offset = found[i].offset + frame->is_return,
			.inlined = found[i].inlined,
			.file = found[i].file,
			.line = found[i].line,
			.module = module ? symbols_module_path(module) : NULL,
			.module_offset = offset + frame->is_return,
			.build_id = module ? symbols_module_build_id(module) : NULL,
		};

		rows[stack->count++] = (struct crash_row){
			.frame = line,
			.module = module,
			.is_return = frame->is_return,
			.depth = depth,
		};
	}
	return true;
}

void crash_stack_resolve(struct crash_stack *stack, struct symbols_process *process,
			 uint64_t deadline_ns)
{
	const size_t count = stack->walk.count;
	AUTO_FREE uint64_t *addresses = calloc(count + 1, sizeof(*addresses));
	uint64_t number = 0;

	stack->missing = count + stack->walk.omitted;
	if (!addresses)
		return;
	for (size_t i = 0; i < count; i++)
		addresses[i] = stack->walk.frames[i].address;

	for (size_t depth = 0; depth < count && stack->count < MOST_ROWS;) {
		const struct crash_cycle cycle = crash_find_cycle(addresses + depth, count - depth);
		const uint64_t first = number;

		for (size_t i = 0; i < cycle.length; i++, stack->missing--)
			if (!add_rows(stack, process, depth++, &number,
				      os_monotonic_ns() < deadline_ns))
				return;
		stack->rows[stack->count - 1].first = first;
		stack->rows[stack->count - 1].repeats = cycle.repeats;
		number += (number - first) * cycle.repeats;
		depth += cycle.length * cycle.repeats;
		stack->missing -= cycle.length * cycle.repeats;
	}
}

void crash_stack_print(const struct crash_stack *stack, struct buffer *out, size_t room)
{
	size_t missing = stack->missing;
	char line[LINE_SIZE], fold[CLIPPED_LINE_SIZE];

	for (size_t i = 0; i < stack->count; i++) {
		const struct crash_row *row = &stack->rows[i];
		struct crash_text text = crash_text_start(line, sizeof(line));
		struct crash_text after = crash_text_start(fold, sizeof(fold));

		crash_format_frame(&text, &row->frame);
		if (row->repeats)
			crash_format_fold(&after, row->first, row->frame.number, row->repeats);
		if (text.length + after.length + CLIPPED_LINE_SIZE > room) {
			missing = stack->walk.count + stack->walk.omitted - row->depth;
			break;
		}
		buffer_append(out, line, text.length);
		buffer_append(out, fold, after.length);
		room -= text.length + after.length;
	}
	if (missing || stack->walk.broken) {
		struct crash_text text = crash_text_start(line, CLIPPED_LINE_SIZE);

		crash_format_clipped(&text, missing, stack->walk.broken);
		buffer_append(out, line, text.length);
	}
}

void crash_stack_free(struct crash_stack *stack)
{
	unwind_stack_free(&stack->walk);
	free(stack->rows);
}

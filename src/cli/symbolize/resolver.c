#include "cli/symbolize/resolver.h"

#include <string.h>

#include "base/util.h"
#include "cli/terminal.h"

struct move {
	uint64_t number;
	uint64_t added;
};

bool resolver_ends_handlers(const char *function)
{
	static const char *const names[] = { "__restore", "__restore_rt", "__kernel_sigreturn",
					     "__kernel_rt_sigreturn" };

	for (size_t i = 0; function && i < COUNT_OF(names); i++)
		if (strcspn(function, "+") == strlen(names[i]) &&
		    !strncmp(function, names[i], strlen(names[i])))
			return true;
	return false;
}

static void mention(struct resolver *resolver, const struct symbols_module *module,
		    const char *problem)
{
	const char *build_id = symbols_module_build_id(module);
	const uintptr_t key = (uintptr_t)module;

	for (size_t at = 0; at < resolver->mentioned.size; at += sizeof(key))
		if (!memcmp(resolver->mentioned.data + at, &key, sizeof(key)))
			return;
	buffer_append(&resolver->mentioned, &key, sizeof(key));
	say_warning("%s (%s%s): %s", symbols_module_path(module),
		    *build_id ? "build id " : "no build id", build_id, problem);
}

int resolver_find(struct resolver *resolver, const struct crash_frame_line *frame, bool *is_return,
		  struct crash_frame_line found[SYMBOLS_MAX_INLINED])
{
	struct symbols_frame frames[SYMBOLS_MAX_INLINED];
	struct symbols_module *module =
		symbols_module(resolver->symbols, frame->module, frame->build_id);
	uint64_t within = 0;

	if (!module)
		return -1;

	/* No call leads to the code that ends a handler, nor to the place that it interrupted. */
	const bool is_signal =
		resolver_ends_handlers(symbols_name(module, frame->module_offset, &within)) &&
		!within;
	const bool back = TAKE(*is_return, !is_signal) && !is_signal;
	const size_t count = symbols_resolve(module, frame->module_offset - back, frames);
	const struct symbols_frame *outer = &frames[count - 1];
	const char *problem = symbols_module_problem(module);

	if (!problem && !outer->function && !frame->function)
		problem = "it has no function at an offset that the report names";
	if (problem) {
		resolver->unresolved++;
		mention(resolver, module, problem);
	} else if (!*symbols_module_build_id(module)) {
		mention(resolver, module, "the names are wrong if it has changed since the crash");
	}
	if (!outer->function || (frame->function && !frames[0].file))
		return 0;
	for (size_t i = 0; i < count; i++) {
		found[i] = *frame;
		found[i].number += i;
		found[i].function = frames[i].function;
		found[i].function_offset = frames[i].offset + back;
		found[i].inlined = frames[i].inlined;
		found[i].file = frames[i].file;
		found[i].line = frames[i].line;
	}
	resolver->resolved += !problem;
	return (int)count;
}

void renumbering_add(struct renumbering *renumbering, uint64_t number, uint64_t added)
{
	buffer_append(&renumbering->moves, &(struct move){ number, added }, sizeof(struct move));
	renumbering->shift += added;
}

void renumbering_fold(struct renumbering *renumbering, uint64_t *first, uint64_t *last,
		      uint64_t repeats)
{
	const struct move *moves = (const void *)renumbering->moves.data;
	uint64_t inside = 0;

	for (size_t i = renumbering->moves.size / sizeof(*moves); i-- && moves[i].number >= *first;)
		inside += moves[i].added;
	*first += renumbering->shift - inside;
	*last += renumbering->shift;
	renumbering->shift += inside * repeats;
	renumbering->moves.size = 0;
}

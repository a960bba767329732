/* Stands in for this folder in a build without libdw, where no `struct symbols` can be had. */
#include "symbols/unwind.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

static bool refuse(struct error *error)
{
	return fail(error, "unsupported",
		    "this furrow was built without symbols (-Dsymbols=disabled)");
}

struct symbols *symbols_new(const char *folders, struct error *error)
{
	refuse(error);
	return NULL;
}

void symbols_free(struct symbols *symbols)
{
}

struct symbols_module *symbols_module(struct symbols *symbols, const char *path,
				      const char *build_id)
{
	return NULL;
}

const char *symbols_module_path(const struct symbols_module *module)
{
	return "";
}

const char *symbols_module_build_id(const struct symbols_module *module)
{
	return "";
}

const char *symbols_module_problem(struct symbols_module *module)
{
	return NULL;
}

const char *symbols_name(struct symbols_module *module, uint64_t offset, uint64_t *within)
{
	return NULL;
}

size_t symbols_resolve(struct symbols_module *module, uint64_t offset,
		       struct symbols_frame frames[SYMBOLS_MAX_INLINED])
{
	frames[0] = (struct symbols_frame){ 0 };
	return 1;
}

struct symbols_process *symbols_process_open(struct symbols *symbols, pid_t pid,
					     struct error *error)
{
	refuse(error);
	return NULL;
}

void symbols_process_close(struct symbols_process *process)
{
}

struct symbols_module *symbols_locate(struct symbols_process *process, uint64_t address,
				      uint64_t *offset)
{
	*offset = address;
	return NULL;
}

bool unwind_context(struct symbols_process *process, const mcontext_t *context, size_t limit,
		    struct unwind_stack *stack, struct error *error)
{
	return refuse(error);
}

void unwind_stack_free(struct unwind_stack *stack)
{
}

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

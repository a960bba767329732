/* What the file of a command says about whether libraries can be preloaded into it. */
#pragma once

#include <stdbool.h>

struct executable {
	bool changes_privileges;
	/* The rest is false for a script, and for a file that cannot be read. */
	bool is_foreign; /* Of another word size. */
	bool is_static;
	bool uses_musl;
	bool has_symbols;
	bool calls_function_hooks;
	bool defines_malloc;
	bool has_tracepoints;
	bool pins_lttng; /* By an RPATH, which comes before LD_LIBRARY_PATH. */
};

/* Searches PATH as execvp does. */
struct executable executable_inspect(const char *command);

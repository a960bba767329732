/* Filter expressions: compiled, linked and run. */
#include "filter_trial.h"

bool fuzz_one(const char *data, size_t size)
{
	AUTO_FREE char *expression = strndup(data, size);
	AUTO_BUFFER struct buffer program = { 0 };
	struct error error;

	REQUIRE(expression);
	return filter_compile(expression, &program, &error) &&
	       filter_trial(program.data, program.size);
}

void fuzz_prepare(void)
{
	for (const char *const *example = filter_examples; *example; example++)
		fuzz_seed(*example, strlen(*example));
}

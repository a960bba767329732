/* Filter programs, as an application gets them from the state file: linked and run. */
#include "filter_trial.h"

bool fuzz_one(const char *data, size_t size)
{
	return filter_trial(data, size);
}

void fuzz_prepare(void)
{
	for (const char *const *example = filter_examples; *example; example++) {
		AUTO_BUFFER struct buffer program = { 0 };
		struct error error;

		REQUIRE(filter_compile(*example, &program, &error));
		fuzz_seed(program.data, program.size);
	}
}

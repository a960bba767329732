#include <fnmatch.h>

#include "rules/glob.h"
#include "unit.h"

static void random_text(char *text, size_t most, const char *alphabet)
{
	const size_t length = random_below(most);

	for (size_t i = 0; i < length; i++)
		text[i] = alphabet[random_below(strlen(alphabet))];
	text[length] = '\0';
}

static void globs_agree_with_fnmatch(void **state)
{
	int matches = 0;

	(void)state;
	for (int round = 0; round < 200000; round++) {
		char pattern[12], text[8];

		random_text(pattern, sizeof(pattern) - 4, "aab**\\");
		random_text(text, sizeof(text), "aab*\\");
		/* fnmatch has its own view of a backslash at the end. */
		if (*pattern && pattern[strlen(pattern) - 1] == '\\')
			continue;

		const bool expected = !fnmatch(pattern, text, 0);
		if (glob_matches(pattern, text, strlen(text)) != expected)
			fail_msg("'%s' against '%s'", pattern, text);
		matches += expected;
	}
	assert_true(matches > 5000);
}

static void a_glob_reads_no_further_than_the_length(void **state)
{
	(void)state;
	assert_true(glob_matches("app:a", "app:ab", 5));
	assert_false(glob_matches("app:ab", "app:ab", 5));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(globs_agree_with_fnmatch),
		cmocka_unit_test(a_glob_reads_no_further_than_the_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

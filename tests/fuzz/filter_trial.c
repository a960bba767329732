#include "filter_trial.h"

const char *const filter_examples[] = {
	"id > 3 && id <= 0x70 || !(net == 017)",      "name == \"a*\\\"b\" || code != name",
	"(id << 2 | ~state) ^ (net >> 1 & -5)",	      "ratio >= 1.5e3 || pair[1] < list[0]",
	"$ctx.vtid != 1 && $ctx.procname == \"sh*\"", NULL,
};

static bool find_context(void *argument, const char *name, struct furrow_field *field,
			 uint32_t *offset)
{
	const bool vtid = !strcmp(name, "vtid");

	(void)argument;
	*field = fuzz_rich_event.fields[vtid ? 0 : 8];
	*offset = vtid ? 0 : 4;
	return vtid || !strcmp(name, "procname");
}

bool filter_trial(const char *program, size_t size)
{
	static const uint64_t rows[][2] = { { 0, 0 }, { 5, 1 }, { UINT64_MAX, UINT64_MAX } };
	static const char name[3] = "abc", code[4] = "abab";
	static const int16_t pair[] = { -1, 7 };
	const struct filter_scope scope = { fuzz_rich_event.fields, find_context, NULL };
	const size_t linked = filter_link(program, size, &scope, NULL, 0);
	AUTO_BUFFER struct buffer reason = { 0 };

	filter_explain(program, size, &scope, &reason);
	if (!linked)
		return false;

	AUTO_FREE struct filter *filter = malloc(linked);
	REQUIRE(filter && filter_link(program, size, &scope, filter, linked) == linked);

	const struct filter_screen screen = filter_get_screen(filter);
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		const struct furrow_piece pieces[] = { { name, sizeof(name) },
						       { pair, sizeof(pair) },
						       { pair, i * sizeof(*pair) },
						       { code, sizeof(code) } };
		AUTO_FREE uint64_t *scalars = fuzz_copy(rows[i], sizeof(rows[i]));
		AUTO_FREE char *contexts = fuzz_copy(rows[i], sizeof(uint64_t));

		if (filter_accepts(filter, &(struct filter_input){ scalars, pieces, contexts }))
			REQUIRE(filter_screen_passes(&screen, scalars[screen.word]));
	}
	return true;
}

/* A raw record of the kernel: a translator reads, and points to, only what is inside it. */
#include "../unit/kernel_formats.h"
#include "fuzz.h"
#include "kernel/translator.h"

static struct kernel_translator *translators[3];

bool fuzz_one(const char *data, size_t size)
{
	AUTO_FREE char *record = fuzz_copy(data, size);
	struct kernel_values values = { 0 };
	bool accepted = false;

	for (size_t i = 0; i < COUNT_OF(translators); i++) {
		if (!kernel_translate(translators[i], record, size, &values))
			continue;
		accepted = true;
		for (uint32_t j = 0; j < translators[i]->piece_count; j++) {
			const char *start = values.pieces[j].data;

			REQUIRE(start >= record && start + values.pieces[j].size <= record + size);
		}
	}
	return accepted;
}

void fuzz_prepare(void)
{
	static const char *const formats[] = { SHAPES_FORMAT, REQUEST_FORMAT, WRITE_FORMAT };
	static const struct kernel_event events[] = {
		{ .name = "shapes" },
		{ .name = "block_rq_issue" },
		{ .name = "syscall_entry_write", .call = "write" },
	};
	static const char seed[64] = { [16] = 44, [18] = 4, [40] = 44, [42] = 8, [44] = 'W' };
	struct error error;

	for (size_t i = 0; i < COUNT_OF(translators); i++) {
		translators[i] = kernel_translator_compile(&events[i], formats[i], NULL, 5, &error);
		REQUIRE(translators[i]);
	}
	fuzz_seed(seed, sizeof(seed));
}

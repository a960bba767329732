/* The journal, and the clock in it. It is never undone here, since that cuts the files it names. */
#include "drain/journal.h"

#include <stddef.h>
#include <sys/stat.h>

#include "fuzz.h"

#define PART(first, size) \
	{ \
		offsetof(struct journal, first), size \
	}

/* The input is these parts, one after another. The rest of the file is zeros. */
static const struct {
	size_t offset, size;
} parts[] = {
	PART(magic, sizeof(struct shm_magic)),
	PART(clock, sizeof(uint64_t) + 4 * sizeof(struct clock_sample)),
	PART(committed, 2 * sizeof(uint32_t)),
	PART(slot, sizeof(uint64_t)),
	PART(channel_count, sizeof(uint64_t) + sizeof(struct channel_config)),
};

static struct journal image;

bool fuzz_one(const char *data, size_t size)
{
	struct error error;

	memset(&image, 0, sizeof(image));
	for (size_t i = 0, at = 0; i < COUNT_OF(parts) && at < size; at += parts[i++].size)
		memcpy((char *)&image + parts[i].offset, data + at,
		       SMALLER(parts[i].size, size - at));
	close(fuzz_file(JOURNAL_FILE, &image, sizeof(image)));

	struct journal *journal = journal_open(".", JOURNAL_READ, &error);
	if (!journal)
		return false;

	struct clock_map clock = { .samples = &journal->clock, .stopped = true };
	for (unsigned shift = 0; shift < 64; shift += 7)
		clock_map_ticks(&clock, UINT64_C(1) << shift);
	journal_redo(journal, journal_own_log(journal), NULL);
	journal_close(journal);
	return true;
}

void fuzz_prepare(void)
{
	struct recorded_channel channel = {
		.config = { 1, "channel0", { 4096, 2, 1, 0, CATALOGUE_SIZE }, .cpus = 1 }
	};
	AUTO_BUFFER struct buffer input = { 0 };

	image.magic = (struct shm_magic){ JOURNAL_KIND, SHM_VERSION };
	image.clock = (struct clock_samples){ 3, { { 100, 100 }, { 900, 400 }, { 9000, 3000 } } };
	REQUIRE(journal_add_channel(&image, &channel) && !mkdir(PRIVATE_FOLDER, 0700));
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		buffer_append(&input, (char *)&image + parts[i].offset, parts[i].size);
	fuzz_seed(input.data, input.size);
}

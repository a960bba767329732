/* An input is metadata, a byte 0xff and a stream. Each byte must be kept or counted. */
#include <stdlib.h>
#include <string.h>

#include "ctf/repair_memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool collect(void *output, struct repair_bytes head, struct repair_bytes rest)
{
	buffer_append(output, head.data, head.size);
	buffer_append(output, rest.data, rest.size);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *border = memchr(data, 0xff, size);
	const struct repair_bytes metadata = { data, border ? (size_t)(border - data) : size };
	AUTO_TSDL struct tsdl schema = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer output = { 0 };
	struct repair_tally of_metadata = { 0 }, tally = { 0 };
	struct error error;

	if (!repair_metadata(metadata, &schema, &text, &of_metadata, &error) || !border)
		return 0;

	const struct repair_bytes stream = { border + 1, size - metadata.size - 1 };
	if (!repair_stream(&schema, stream, collect, &output, &tally) || output.failed)
		return 0;
	if (output.size + tally.bytes != stream.size ||
	    (!tally.changed && output.size && memcmp(output.data, stream.data, output.size) != 0))
		abort();
	repair_index_matches(&schema, stream, stream, collect, &output);
	return 0;
}

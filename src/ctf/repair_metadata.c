/* Keeps the whole declarations of metadata, plain or in packets. */
#include <byteswap.h>
#include <string.h>

#include "base/util.h"
#include "ctf/repair_memory.h"

#define METADATA_MAGIC UINT32_C(0x75d11d57)
#define SIGNATURE "/* CTF 1.8"
#define CTF2_SEPARATOR '\x1e'

struct __attribute__((packed)) metadata_header {
	uint32_t magic;
	uint8_t uuid[TSDL_UUID_SIZE];
	uint32_t checksum, content_bits, packet_bits;
	uint8_t compression, encryption, checksum_scheme, major, minor;
};

static bool refuse_ctf2(struct error *error)
{
	return fail(error, "unsupported", "it is CTF 2, and furrow reads only CTF 1.8");
}

/* Gives the text of the packets, with a zero wherever some is missing. */
static bool unpack(struct repair_bytes file, uint32_t magic, struct buffer *text,
		   struct repair_tally *tally, struct error *error)
{
	for (size_t at = 0; at < file.size;) {
		const size_t left = file.size - at;
		struct metadata_header header = { 0 };

		memcpy(&header, file.data + at, SMALLER(left, sizeof(header)));

		const bool swap = magic != METADATA_MAGIC;
		const size_t content =
			(swap ? bswap_32(header.content_bits) : header.content_bits) / 8;
		const size_t size = (swap ? bswap_32(header.packet_bits) : header.packet_bits) / 8;

		if (header.magic != magic || !header.major || content < sizeof(header) ||
		    size < content || left < sizeof(header)) {
			const uint8_t *next =
				memmem(file.data + at + 1, left - 1, &magic, sizeof(magic));
			const size_t skipped = next ? (size_t)(next - file.data) - at : left;

			buffer_append(text, "", 1);
			tally->bytes += skipped - 1;
			at += skipped;
			continue;
		}
		if (header.major > 1)
			return refuse_ctf2(error);
		if (header.compression || header.encryption)
			return fail(error, "unsupported", "it is compressed or encrypted");
		buffer_append(text, file.data + at + sizeof(header),
			      SMALLER(content, left) - sizeof(header));
		tally->changed |= size > left || !header.minor;
		at += SMALLER(size, left);
	}
	return true;
}

/* Where a declaration begins again after damage. Both tracers start these on a new line. */
static const char *resume(const char *at, const char *end)
{
	for (; (at = memchr(at, '\n', end - at)); at++)
		if ((end - at >= 8 && !memcmp(at, "\nevent {", 8)) ||
		    (end - at >= 9 && !memcmp(at, "\nstream {", 9)))
			return at;
	return end;
}

/* LTTng may declare events before their stream, so what was of no use gets a second chance. */
static bool keep_postponed(const struct buffer *postponed, struct tsdl *schema, struct buffer *text,
			   struct repair_tally *tally, struct error *error)
{
	if (postponed->failed)
		return fail_memory(error);
	for (size_t at = 0; at < postponed->size;) {
		const char *declaration = postponed->data + at;
		const size_t size = strlen(declaration);
		size_t used;

		error->code = "";
		if (tsdl_declare(schema, declaration, size, &used, error) == TSDL_DECLARED) {
			buffer_append(text, declaration, size);
		} else if (!strcmp(error->code, "no-memory")) {
			return false;
		} else {
			tally->declarations++;
			tally->bytes += size;
		}
		at += size + 1;
	}
	return true;
}

static bool keep_declarations(const char *at, const char *end, struct tsdl *schema,
			      struct buffer *text, struct repair_tally *tally, struct error *error)
{
	AUTO_BUFFER struct buffer postponed = { 0 };
	const char *hole = at;

	for (bool after_hole = false; at < end;) {
		size_t used = 0;

		if (hole <= at)
			hole = memchr(at, 0, end - at) ?: end;
		error->code = "";

		const enum tsdl_result result = tsdl_declare(schema, at, hole - at, &used, error);
		if (!strcmp(error->code, "no-memory") || (result == TSDL_INVALID && !after_hole))
			return false;
		if (result == TSDL_BLANK)
			used = hole - at;
		if (result == TSDL_DECLARED || (result == TSDL_BLANK && used)) {
			buffer_append(text, at, used);
		} else if (result == TSDL_UNUSABLE) {
			buffer_append(&postponed, at, used);
			buffer_append(&postponed, "", 1);
		} else {
			used = resume(result == TSDL_INVALID ? at + 1 : hole, end) - at;
			after_hole = true;
			tally->declarations += result != TSDL_BLANK || at + used < end;
			tally->bytes += used;
		}
		at += used;
		/* What follows a hole is of no use without the beginning. */
		if (after_hole && !schema->streams) {
			tally->bytes += end - at;
			break;
		}
	}
	return keep_postponed(&postponed, schema, text, tally, error);
}

bool repair_metadata(struct repair_bytes file, struct tsdl *schema, struct buffer *text,
		     struct repair_tally *tally, struct error *error)
{
	AUTO_BUFFER struct buffer unpacked = { 0 };
	uint32_t magic = 0;

	if (file.size > REPAIR_MAX_METADATA)
		return fail(error, "unsupported", "it is larger than 256 MiB");
	memcpy(&magic, file.data, SMALLER(file.size, sizeof(magic)));
	if (magic == METADATA_MAGIC || magic == bswap_32(METADATA_MAGIC)) {
		if (!unpack(file, magic, &unpacked, tally, error))
			return false;
		file = (struct repair_bytes){ (const uint8_t *)(unpacked.data ?: ""),
					      unpacked.size };
	}
	if (file.size && file.data[0] == CTF2_SEPARATOR)
		return refuse_ctf2(error);
	if (file.size < strlen(SIGNATURE) || memcmp(file.data, SIGNATURE, strlen(SIGNATURE)) != 0)
		buffer_printf(text, SIGNATURE " */\n");

	const char *start = (const char *)file.data;
	if (file.size < sizeof(magic))
		tally->bytes += file.size;
	else if (!keep_declarations(start, start + file.size, schema, text, tally, error))
		return false;
	buffer_append(text, "\n", 1);
	tally->changed |= tally->bytes != 0;
	return !(unpacked.failed || text->failed) || fail_memory(error);
}

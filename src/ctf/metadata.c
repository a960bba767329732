#include "ctf/metadata.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "config.h"
#include "ctf/packet.h"

enum {
	MAX_IDENTIFIER = 256
};

struct identifier {
	char text[MAX_IDENTIFIER + 16];
};

void ctf_metadata_init(struct ctf_metadata *metadata, const struct ctf_origin *origin,
		       struct ctf_owner owner)
{
	const uint64_t random[2] = { os_unique_id(), os_unique_id() };

	*metadata = (struct ctf_metadata){ .origin = origin, .owner = owner, .revision = 1 };
	memcpy(metadata->uuid, random, sizeof(metadata->uuid));
	metadata->uuid[6] = 0x40 | (metadata->uuid[6] & 0x0f);
	metadata->uuid[8] = 0x80 | (metadata->uuid[8] & 0x3f);
}

void ctf_metadata_free(struct ctf_metadata *metadata)
{
	buffer_free(&metadata->declarations);
}

/* Readers print names as they are, so a control character becomes the visible text of its code. */
static void put_string(struct buffer *text, const char *string)
{
	buffer_append(text, "\"", 1);
	for (const unsigned char *c = (const unsigned char *)string; *c; c++) {
		if (*c == '"' || *c == '\\')
			buffer_append(text, "\\", 1);
		if (*c < ' ' || *c == 0x7f)
			buffer_printf(text, "\\\\x%02x", *c);
		else
			buffer_append(text, c, 1);
	}
	buffer_append(text, "\"", 1);
}

static void put_entry(struct buffer *text, const char *key, const char *string)
{
	buffer_printf(text, "\t%s = ", key);
	put_string(text, string);
	buffer_printf(text, ";\n");
}

static bool taken(const char *name, const struct identifier *earlier, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(name, earlier[i].text))
			return true;
	return !strcmp(name, "_Bool") || !strcmp(name, "_Complex") || !strcmp(name, "_Imaginary");
}

/* Readers drop the leading underscore, which keeps a name apart from their keywords. */
static void name_field(const char *name, struct identifier *names, size_t index)
{
	char *text = names[index].text;
	size_t length = 0;

	text[length++] = '_';
	for (const char *c = *name ? name : "unnamed"; *c && length < MAX_IDENTIFIER; c++)
		text[length++] = isalnum((unsigned char)*c) ? *c : '_';
	text[length] = '\0';
	for (size_t suffix = index + 1; taken(text, names, index); suffix += MAX_IDENTIFIER * 4)
		snprintf(text + length, sizeof(names->text) - length, "_%zu", suffix);
}

static void put_element(struct buffer *text, const struct furrow_field *field)
{
	const char *order = field->flags & FURROW_FLAG_BIG_ENDIAN ? " byte_order = be;" : "";

	if (field->type == FURROW_TYPE_FLOAT)
		buffer_printf(text, "floating_point { exp_dig = %d; mant_dig = %d; align = 8;%s }",
			      field->size == 4 ? 8 : 11, field->size == 4 ? 24 : 53, order);
	else
		buffer_printf(text,
			      "integer { size = %d; align = 8; signed = %d; encoding = %s; "
			      "base = %d;%s }",
			      field->size * 8, field->type == FURROW_TYPE_SIGNED,
			      field->flags & FURROW_FLAG_TEXT ? "UTF8" : "none",
			      field->flags & FURROW_FLAG_HEX ? 16 : 10, order);
}

/* Appends a label's range as the field would hold it; false if the field cannot. */
static bool put_range(struct buffer *text, const struct furrow_field *field,
		      const struct furrow_label *label)
{
	const int spare_bits = 64 - field->size * 8;

	if (field->type == FURROW_TYPE_SIGNED) {
		const int64_t most = INT64_MAX >> spare_bits;
		const int64_t first = LARGER((int64_t)label->first, -most - 1);
		const int64_t last = SMALLER((int64_t)label->last, most);

		buffer_printf(text, "%" PRId64 " ... %" PRId64, first, last);
		return first <= last;
	}

	const uint64_t most = UINT64_MAX >> spare_bits;
	/* A negative constant, given to an unsigned field. */
	const bool negative = (int64_t)label->first < 0 && (label->first | most) == UINT64_MAX;
	const uint64_t first = negative ? label->first & most : label->first;
	const uint64_t last = SMALLER(negative ? label->last & most : label->last, most);
	buffer_printf(text, "%" PRIu64 " ... %" PRIu64, first, last);
	return first <= last;
}

/* Readers reject an enumeration without labels, so that becomes a plain integer. */
static void put_scalar(struct buffer *text, const struct furrow_field *field)
{
	AUTO_BUFFER struct buffer labels = { 0 };

	for (const struct furrow_label *label = field->labels; label && label->name; label++) {
		const size_t before = labels.size;

		buffer_printf(&labels, "\t\t\t");
		put_string(&labels, label->name);
		buffer_printf(&labels, " = ");
		if (put_range(&labels, field, label))
			buffer_printf(&labels, ",\n");
		else
			labels.size = before;
	}
	text->failed |= labels.failed;
	if (labels.size)
		buffer_printf(text, "enum : ");
	put_element(text, field);
	if (labels.size)
		buffer_printf(text, " {\n%.*s\t\t}", (int)labels.size, labels.data);
}

void ctf_declare_fields(struct buffer *text, const struct furrow_field *fields, size_t count)
{
	AUTO_FREE struct identifier *names = calloc(count + 1, sizeof(*names));
	size_t shown = 0;

	text->failed |= !names;
	for (const struct furrow_field *field = fields; names && field < fields + count; field++) {
		if (field->flags & FURROW_FLAG_HIDDEN)
			continue;
		name_field(field->name, names, shown);
		buffer_printf(text, "\t\t");
		if (field->shape == FURROW_SHAPE_STRING)
			buffer_printf(text, "string");
		else
			put_scalar(text, field);
		buffer_printf(text, " %s", names[shown].text);
		if (field->shape == FURROW_SHAPE_ARRAY)
			buffer_printf(text, "[%" PRIu32 "]", field->count);
		if (field->shape == FURROW_SHAPE_SEQUENCE)
			buffer_printf(text, "[%s]", names[shown - 1].text);
		buffer_printf(text, ";\n");
		shown++;
	}
}

static bool declare(struct ctf_metadata *metadata, const struct buffer *text)
{
	if (!text->failed)
		buffer_append(&metadata->declarations, text->data, text->size);
	if (text->failed || TAKE(metadata->declarations.failed, false))
		return false;
	metadata->revision++;
	return true;
}

bool ctf_metadata_add_stream(struct ctf_metadata *metadata, const char *contexts, uint32_t *id)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text,
		      "stream {\n"
		      "\tid = %" PRIu32 ";\n"
		      "\tevent.header := struct event_header;\n"
		      "\tpacket.context := struct packet_context;\n",
		      metadata->stream_classes);
	if (*contexts)
		buffer_printf(&text, "\tevent.context := struct {\n%s\t};\n", contexts);
	buffer_printf(&text, "};\n\n");
	if (!declare(metadata, &text))
		return false;
	*id = metadata->stream_classes++;
	return true;
}

bool ctf_metadata_add_event(struct ctf_metadata *metadata, const struct ctf_event_class *event)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "event {\n");
	put_entry(&text, "name", event->name);
	buffer_printf(&text, "\tid = %" PRIu32 ";\n\tstream_id = %" PRIu32 ";\n\tloglevel = %d;\n",
		      event->id, event->stream_class, event->level);
	if (*event->model_uri)
		put_entry(&text, "model.emf.uri", event->model_uri);
	buffer_printf(&text, "\tfields := struct {\n");
	ctf_declare_fields(&text, event->fields, event->field_count);
	buffer_printf(&text, "\t};\n};\n\n");
	return declare(metadata, &text);
}

static void put_trace(struct buffer *text, const struct ctf_metadata *metadata)
{
	for (int bits = 8; bits <= 64; bits *= 2)
		buffer_printf(text,
			      "typealias integer { size = %d; align = 8; signed = false; } "
			      ":= uint%d_t;\n",
			      bits, bits);
	buffer_printf(text, "\ntrace {\n\tmajor = 1;\n\tminor = 8;\n\tuuid = \"");
	for (size_t i = 0; i < sizeof(metadata->uuid); i++)
		buffer_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
			      metadata->uuid[i]);
	buffer_printf(text, "\";\n\tbyte_order = %s;\n" CTF_PACKET_HEADER_DECLARATION "};\n\n",
		      __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "le" : "be");
}

struct ctf_date ctf_date(time_t time)
{
	struct ctf_date date = { "" };
	struct tm local;

	if (localtime_r(&time, &local))
		strftime(date.text, sizeof(date.text), "%Y%m%dT%H%M%S%z", &local);
	return date;
}

struct mark {
	char text[80];
};

/* Tells this trace from any other that could be in its place. */
static struct mark mark_of(const struct ctf_metadata *metadata)
{
	struct mark mark;

	snprintf(mark.text, sizeof(mark.text),
		 "\n\tfurrow_owner = \"%016" PRIx64 "-%" PRIu32 "-%" PRIx64 "\";\n",
		 metadata->origin->session_id, metadata->owner.uid, metadata->owner.token);
	return mark;
}

bool ctf_metadata_resume(struct ctf_metadata *metadata, const char *text)
{
	static const char uuid_key[] = "\n\tuuid = \"", stream_start[] = "\nstream {\n";
	const char *digits = strstr(text, uuid_key), *stream = strstr(text, stream_start);
	uint8_t uuid[sizeof(metadata->uuid)];

	if (!digits || !strstr(text, mark_of(metadata).text))
		return false;
	digits += strlen(uuid_key);
	for (size_t i = 0; i < sizeof(uuid); i++, digits += 2) {
		digits += *digits == '-';
		if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
			return false;
		uuid[i] = (uint8_t)strtoul((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
	}
	if (stream)
		buffer_append(&metadata->declarations, stream + 1, strlen(stream + 1));
	if (TAKE(metadata->declarations.failed, false))
		return false;
	memcpy(metadata->uuid, uuid, sizeof(uuid));
	for (; stream; stream = strstr(stream + 1, stream_start))
		metadata->stream_classes++;
	metadata->inherited_stream_classes = metadata->stream_classes;
	return true;
}

static void put_system(struct buffer *text, const struct utsname *system)
{
	put_entry(text, "sysname", "Linux");
	if (*system->release) {
		put_entry(text, "kernel_release", system->release);
		put_entry(text, "kernel_version", system->version);
	}
	buffer_printf(text, "\ttracer_patchlevel = 0;\n");
	put_entry(text, "trace_buffering_scheme", "global");
}

/* Analysers choose what to do by LTTng's name and version, so these name the dialect. */
static void put_environment(struct buffer *text, const struct ctf_metadata *metadata)
{
	const struct ctf_owner *owner = &metadata->owner;

	buffer_printf(text, "env {\n");
	put_entry(text, "domain", owner->kernel ? "kernel" : "ust");
	put_entry(text, "tracer_name", owner->kernel ? "lttng-modules" : "lttng-ust");
	buffer_printf(text,
		      "\ttracer_major = 2;\n"
		      "\ttracer_minor = 13;\n"
		      "\tproducer = \"furrow " FURROW_VERSION "\";\n"
		      "\tfurrow_format = %d;\n",
		      CTF_FORMAT_VERSION);
	if (owner->kernel)
		put_system(text, &owner->system);
	else
		buffer_printf(text,
			      "\ttracer_buffering_scheme = \"%s\";\n"
			      "\ttracer_buffering_id = %" PRIu32 ";\n"
			      "\tarchitecture_bit_width = 64;\n",
			      owner->pid ? "pid" : "uid",
			      owner->pid ? (uint32_t)owner->pid : owner->uid);
	buffer_printf(text, "%s", mark_of(metadata).text + 1);
	if (owner->pid) {
		buffer_printf(text, "\tvpid = %" PRIu32 ";\n", (uint32_t)owner->pid);
		put_entry(text, "procname", owner->process_name);
	}
	put_entry(text, "trace_name", metadata->origin->session);
	put_entry(text, "trace_creation_datetime", ctf_date(metadata->origin->created).text);
	put_entry(text, "hostname", metadata->origin->hostname);
	buffer_printf(text, "};\n\n");
}

static void put_clock(struct buffer *text, const struct ctf_origin *origin)
{
	const int64_t offset = LARGER(origin->clock_offset_ns, 0);

	buffer_printf(text, "clock {\n\tname = \"monotonic\";\n");
	if (*origin->boot_id)
		put_entry(text, "uuid", origin->boot_id);
	buffer_printf(text,
		      "\tdescription = \"Monotonic Clock\";\n"
		      "\tfreq = 1000000000;\n"
		      "\toffset = %" PRId64 ";\n"
		      "};\n\n",
		      offset);
}

void ctf_metadata_render(const struct ctf_metadata *metadata, struct buffer *text)
{
	buffer_printf(text, "/* CTF 1.8 */\n\n");
	put_trace(text, metadata);
	put_environment(text, metadata);
	put_clock(text, metadata->origin);
	buffer_printf(text, "%s", CTF_PACKET_DECLARATIONS);
	buffer_append(text, metadata->declarations.data, metadata->declarations.size);
}

#include "drain/codec.h"

#include <string.h>

#include "base/util.h"
#include "shm/layout.h"

static struct codec_step step_for(const struct class_description *class, uint32_t index)
{
	const struct furrow_field *field = &class->fields[index];
	const uint32_t place = class->places[index];
	struct codec_step step = {
		.shape = place & PLACE_PIECE ? field->shape : FURROW_SHAPE_SCALAR,
		.element_size = field->size,
		.from = place & ~PLACE_PIECE,
		.size = (uint64_t)field->size *
			(field->shape == FURROW_SHAPE_ARRAY ? field->count : 1),
	};

	if (field->shape == FURROW_SHAPE_SEQUENCE) {
		step.length_size = class->fields[index - 1].size;
		step.length_offset = class->places[index - 1];
	}
	return step;
}

static bool is_plain(const struct codec_step *steps, uint32_t count, uint32_t piece_count)
{
	uint32_t strings = 0;

	for (const struct codec_step *step = steps; step < steps + count; step++)
		if (step->shape != FURROW_SHAPE_SCALAR &&
		    (step->shape != FURROW_SHAPE_STRING || step->from != strings++))
			return false;
	return strings == piece_count;
}

bool codec_init(struct codec *codec, const struct class_description *class)
{
	struct codec_step *steps = calloc(class->field_count + 1, sizeof(*steps));
	uint32_t count = 0;

	if (!steps)
		return false;
	for (uint32_t i = 0; i < class->field_count; i++) {
		const struct codec_step step = step_for(class, i);
		struct codec_step *last = &steps[count ? count - 1 : 0];

		if (class->fields[i].flags & FURROW_FLAG_HIDDEN)
			continue;
		if (count && step.shape == FURROW_SHAPE_SCALAR && last->shape == step.shape &&
		    last->from + last->size == step.from)
			last->size += step.size;
		else
			steps[count++] = step;
	}
	*codec = (struct codec){
		.fixed_size = class->fixed_size,
		.piece_count = class->piece_count,
		.step_count = count,
		.verbatim = !class->piece_count && count <= 1 && steps->size == class->fixed_size,
		.plain = is_plain(steps, count, class->piece_count),
		.steps = steps,
	};
	return true;
}

void codec_free(struct codec *codec)
{
	free(TAKE(codec->steps, NULL));
}

static uint64_t read_length(const char *at, size_t size)
{
	const bool little = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
	uint64_t length = 0;

	memcpy((char *)&length + (little ? 0 : sizeof(length) - size), at, size);
	return length;
}

static bool find_pieces(const struct codec *codec, const char *body, size_t size,
			struct furrow_piece *pieces)
{
	size_t at = codec->fixed_size;

	for (uint32_t i = 0; i < codec->piece_count; i++) {
		uint32_t piece_size;

		if (at + sizeof(piece_size) > size)
			return false;
		memcpy(&piece_size, body + at, sizeof(piece_size));
		at += sizeof(piece_size);
		if (piece_size > size - at)
			return false;
		pieces[i] = (struct furrow_piece){ body + at, piece_size };
		at += piece_size;
	}
	return at == size;
}

static struct codec_run run_for(const struct codec_step *step, const char *body,
				const struct furrow_piece *pieces)
{
	if (step->shape == FURROW_SHAPE_SCALAR)
		return (struct codec_run){ body + step->from, step->size, 0 };

	const struct furrow_piece piece = pieces[step->from];
	/* The program may have shortened a string while it was being copied. */
	if (step->shape == FURROW_SHAPE_STRING)
		return (struct codec_run){ piece.data, strnlen(piece.data, piece.size), 1 };

	uint64_t size = step->size;
	if (step->shape == FURROW_SHAPE_SEQUENCE) {
		const uint64_t length = read_length(body + step->length_offset, step->length_size);

		size = SMALLER(length, RECORD_MAX_SIZE + 1) * step->element_size;
	}
	size = SMALLER(size, RECORD_MAX_SIZE + 1);
	return (struct codec_run){ piece.data, SMALLER(piece.size, size),
				   size - SMALLER(piece.size, size) };
}

bool codec_check(const struct codec *codec, const char *body, size_t size,
		 struct codec_scratch *scratch, size_t *event_size)
{
	uint64_t total = 0;

	if (!find_pieces(codec, body, size, scratch->pieces))
		return false;
	for (uint32_t i = 0; i < codec->step_count; i++) {
		scratch->runs[i] = run_for(&codec->steps[i], body, scratch->pieces);
		total += scratch->runs[i].size + scratch->runs[i].zeros;
	}
	*event_size = total;
	return total <= RECORD_MAX_SIZE;
}

void codec_write(const struct codec *codec, const struct codec_scratch *scratch, char *event)
{
	for (const struct codec_run *run = scratch->runs; run < scratch->runs + codec->step_count;
	     run++) {
		event = mempcpy(event, run->data, run->size);
		if (run->zeros == 1)
			*event = '\0';
		else if (run->zeros)
			memset(event, 0, run->zeros);
		event += run->zeros;
	}
}

/* Runs a translator's steps, once for every record. */
#include <string.h>

#include "base/util.h"
#include "kernel/dialect.h"
#include "kernel/translator.h"

enum {
	REAL_TIME_PRIORITIES = 100,
	/* Trace Compass does not know this state, and would not show the wait for a CPU. */
	STATE_PREEMPTED = 256,
};

#define LOAD(type, from) \
	({ \
		type value_; \
		memcpy(&value_, from, sizeof(value_)); \
		value_; \
	})

static inline uint64_t load(const char *from, uint32_t size)
{
	if (size == 8)
		return LOAD(uint64_t, from);
	if (size == 4)
		return LOAD(uint32_t, from);
	return size == 2 ? LOAD(uint16_t, from) : LOAD(uint8_t, from);
}

static inline char *store(char *to, uint64_t value, uint32_t size)
{
	if (size == 8)
		memcpy(to, &value, 8);
	else if (size == 4)
		memcpy(to, &(uint32_t){ (uint32_t)value }, 4);
	else if (size == 2)
		memcpy(to, &(uint16_t){ (uint16_t)value }, 2);
	else
		*to = (char)value;
	return to + size;
}

static bool locate(const struct kernel_step *step, const char *record, size_t size,
		   struct furrow_piece *piece)
{
	size_t offset = step->offset, length = step->size;

	if (step->extent == KERNEL_EXTENT_REST) {
		length = size - offset;
	} else if (step->extent != KERNEL_EXTENT_FIXED) {
		const uint32_t place = LOAD(uint32_t, record + offset);

		offset = (place & 0xffff) +
			 (step->extent == KERNEL_EXTENT_RELATIVE ? offset + sizeof(place) : 0);
		length = place >> 16;
		if (!length)
			offset = 0;
	}
	if (offset + length > size)
		return false;
	*piece = (struct furrow_piece){ record + offset, length };
	return true;
}

bool kernel_translate(const struct kernel_translator *translator, const void *record, size_t size,
		      struct kernel_values *values)
{
	const struct kernel_step *step = translator->steps, *end = step + translator->step_count;
	struct furrow_piece *piece = values->pieces;
	char *scalar = values->scalars;

	if (size < translator->record_size)
		return false;
	for (; step < end; step++) {
		struct furrow_piece found;

		if (step->operation < KERNEL_STEP_REQUEST_FLAGS) {
			uint64_t value = load((const char *)record + step->offset, step->size);

			if (step->operation == KERNEL_STEP_PRIORITY)
				value -= REAL_TIME_PRIORITIES;
			else if (step->operation == KERNEL_STEP_TASK_STATE)
				value &= ~(uint64_t)STATE_PREEMPTED;
			else if (step->operation == KERNEL_STEP_PROCESS)
				value = (uint32_t)values->process_of(values->context,
								     (int32_t)value);
			scalar = store(scalar, value, step->width);
			continue;
		}
		if (!locate(step, record, size, &found))
			return false;
		if (step->operation == KERNEL_STEP_SEQUENCE) {
			found.size = round_down(SMALLER(found.size, step->limit), step->width);
			scalar = store(scalar, found.size / step->width, sizeof(uint16_t));
		} else if (step->operation != KERNEL_STEP_ARRAY) {
			found.size = strnlen(found.data, found.size);
		}
		if (step->operation == KERNEL_STEP_REQUEST_FLAGS)
			scalar = store(scalar, kernel_dialect_request_flags(found.data, found.size),
				       step->width);
		else
			*piece++ = found;
	}
	return true;
}

#include "tracer/room.h"

#include "base/os.h"

void gate_wake_daemon(const struct shm_gate *gate)
{
	const int saved = errno;

	if (LOAD(gate->sleeping))
		os_futex_wake(&gate->doorbell);
	errno = saved;
}

/* For a CPU that could not run when the file was made. */
static bool back(const struct ring *ring)
{
	const int saved = errno;

	if (LOAD(ring->shared->lost[RING_LOSS_NO_MEMORY]) % LOSSES_PER_RETRY == 0 &&
	    os_back_mapping(ring->data, ring->size))
		STORE(ring->shared->backed, 1);
	errno = saved;
	return LOAD(ring->shared->backed);
}

/* A read fault maps 64 KiB at once, where a write fault maps one page. */
static void map_strides(const struct ring *ring, uint64_t from, uint64_t to, uint64_t stride)
{
	const volatile char *data = ring->data;

	for (; from != to; from += stride) {
		(void)data[from & (ring->size - 1)];
		(void)data[(from + stride - 1) & (ring->size - 1)];
	}
}

enum room room_in_next_stride(const struct ring *ring, const struct sink *sink, struct claim *claim)
{
	const uint64_t stride = ring_stride(ring->block_size);
	const uint64_t next_block = round_down(claim->head, ring->block_size) + ring->block_size;
	const bool pad = (claim->head ^ claim->next) >= ring->block_size;
	const uint64_t record_end = pad ? next_block + (claim->next - claim->head) : claim->next;
	const uint64_t needed = round_down(record_end, stride) + stride;

	if (!LOAD(ring->shared->backed) && !back(ring)) {
		ring_count_loss(ring->shared, RING_LOSS_NO_MEMORY);
		return ROOM_NONE;
	}

	/* Acquire: the daemon has finished copying what lies before the tail. */
	const uint64_t tail = LOAD_ACQUIRE(ring->shared->tail);
	/* Signed, since the tail may have passed a head that this thread read long ago. */
	if (!ring->overwrite && (int64_t)(needed - tail) > (int64_t)ring->size)
		return ROOM_FULL;
	if ((int64_t)(needed - tail) > (int64_t)(ring_wake_threshold(ring) + stride))
		sink_wake_daemon(sink);

	map_strides(ring, pad ? next_block : round_down(claim->head, stride) + stride, needed,
		    stride);
	if (pad)
		claim->next = next_block;
	return pad ? ROOM_AFTER_PADDING : ROOM_FOR_RECORD;
}

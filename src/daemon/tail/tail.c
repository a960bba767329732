#include "daemon/tail/tail.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/os.h"
#include "base/util.h"
#include "drain/gate.h"

#define QUEUE_LIMIT (16 * MIB)
/* What waits in the rings comes all at once, and must not crowd out what follows it. */
#define BACKLOG_ALLOWANCE (64 * MIB)
#define CHUNK_SIZE (64 * KIB)
#define LOSS_INTERVAL NS_PER_S

static pthread_mutex_t census_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t census_changed = PTHREAD_COND_INITIALIZER;
static uint32_t bits_taken;

static void tail_free(struct tail *tail)
{
	const uint32_t bit = tail->bit;

	cleanup_close(&tail->doorbell);
	pthread_mutex_destroy(&tail->lock);
	free(tail);
	pthread_mutex_lock(&census_lock);
	bits_taken &= ~bit;
	pthread_cond_broadcast(&census_changed);
	pthread_mutex_unlock(&census_lock);
}

struct tail *tail_new(bool frees_rings, struct error *error)
{
	struct tail *tail = calloc(1, sizeof(*tail));

	if (!tail) {
		fail_memory(error);
		return NULL;
	}
	pthread_mutex_init(&tail->lock, NULL);
	tail->frees_rings = frees_rings;
	tail->allowance = BACKLOG_ALLOWANCE;
	tail->last = &tail->first;
	pthread_mutex_lock(&census_lock);
	tail->bit = ~bits_taken & (bits_taken + 1);
	bits_taken |= tail->bit;
	pthread_mutex_unlock(&census_lock);
	tail->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (tail->doorbell < 0)
		fail_errno(error, "cannot make an eventfd");
	else if (!tail->bit)
		fail(error, "usage", "a daemon has at most %zu tails", 8 * sizeof(bits_taken));
	else
		return tail;
	tail_free(tail);
	return NULL;
}

void tails_await(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += 2;
	pthread_mutex_lock(&census_lock);
	while (bits_taken &&
	       !pthread_cond_clockwait(&census_changed, &census_lock, CLOCK_MONOTONIC, &deadline))
		;
	pthread_mutex_unlock(&census_lock);
}

bool tail_has_room(const struct tail *tail, size_t size)
{
	/* An empty queue takes anything: metadata can be larger than the limit. */
	const size_t used = LOAD(tail->queued) + tail->staged.size;

	return !used || used + size <= QUEUE_LIMIT + tail->allowance;
}

char *tail_add_frame(struct tail *tail, enum tail_frame_kind kind, size_t size)
{
	const struct tail_frame frame = { kind, (uint32_t)size };
	struct buffer *staged = &tail->staged;

	if (staged->size >= CHUNK_SIZE)
		tail_post(tail);
	tail->broken = tail->broken || !buffer_reserve(staged, sizeof(frame) + size);
	if (tail->broken)
		return NULL;

	char *start = staged->data + staged->size;
	staged->size += sizeof(frame) + size;
	return mempcpy(start, &frame, sizeof(frame));
}

static struct tail_chunk *take_staged(struct tail *tail)
{
	const size_t size = TAKE(tail->staged.size, 0);
	struct tail_chunk *chunk = size && !tail->broken ? malloc(sizeof(*chunk) + size) : NULL;

	if (chunk) {
		const size_t free_of_charge = SMALLER(tail->allowance, size);

		tail->allowance -= free_of_charge;
		*chunk = (struct tail_chunk){ NULL, size, sizeof(*chunk) + size - free_of_charge };
		memcpy(chunk->data, tail->staged.data, size);
	}
	tail->broken |= size && !chunk;
	if (tail->staged.capacity > 4 * CHUNK_SIZE)
		buffer_free(&tail->staged);
	return chunk;
}

static bool is_any(struct tail_loss loss)
{
	return loss.missed || loss.lost || loss.overwritten;
}

void tail_post(struct tail *tail)
{
	AUTO_FREE struct tail_chunk *chunk = take_staged(tail);
	const struct tail_loss loss = TAKE(tail->unposted, (struct tail_loss){ 0 });

	if (!chunk && !is_any(loss))
		return;
	pthread_mutex_lock(&tail->lock);

	const bool is_news = (chunk && !tail->first) || (is_any(loss) && !is_any(tail->loss));
	if (chunk && !tail->left) {
		tail->queued += chunk->charge;
		*TAKE(tail->last, &chunk->next) = chunk;
		chunk = NULL;
	}
	tail->loss.missed += loss.missed;
	tail->loss.lost += loss.lost;
	tail->loss.overwritten += loss.overwritten;
	pthread_mutex_unlock(&tail->lock);
	if (is_news)
		eventfd_write(tail->doorbell, 1);
}

void tail_let_go(struct tail *tail)
{
	tail_post(tail);
	buffer_free(&tail->staged);
	pthread_mutex_lock(&tail->lock);
	tail->gate = NULL;
	tail->whole = !tail->broken;
	tail->admitted = true;
	eventfd_write(tail->doorbell, 1);

	const bool is_last = tail->left;
	pthread_mutex_unlock(&tail->lock);
	if (is_last)
		tail_free(tail);
}

static void leave(struct tail *tail)
{
	pthread_mutex_lock(&tail->lock);
	struct tail_chunk *chunks = TAKE(tail->first, NULL);
	const bool is_last = !tail->gate;

	tail->left = true;
	if (tail->gate)
		gate_ring_doorbell(tail->gate);
	pthread_mutex_unlock(&tail->lock);
	while (chunks)
		free(TAKE(chunks, chunks->next));
	if (is_last)
		tail_free(tail);
}

/* These three return false if the client has gone. */

static bool await_recorder(const struct tail *tail, int fd, int timeout_ms)
{
	struct pollfd waits[] = { { fd, 0, 0 }, { tail->doorbell, POLLIN, 0 } };
	eventfd_t rings;

	poll(waits, COUNT_OF(waits), timeout_ms);
	eventfd_read(tail->doorbell, &rings);
	return !waits[0].revents;
}

static bool send_all(int fd, const char *data, size_t size)
{
	while (size) {
		const ssize_t count = send(fd, data, size, MSG_NOSIGNAL);

		/* The socket's time limit is for replies. A tail may be stopped for any time. */
		if (count < 0 && errno != EAGAIN && errno != EINTR)
			return false;
		data += LARGER(count, 0);
		size -= (size_t)LARGER(count, 0);
	}
	return true;
}

static bool greet(const struct tail *tail, int fd, const char *reply)
{
	char go_ahead;

	while (!tail->admitted)
		if (!await_recorder(tail, fd, -1))
			return false;
	/* No frame comes before the client asks, so that it can read the reply as any other. */
	return send_all(fd, reply, strlen(reply)) && send_all(fd, "\n", 1) &&
	       TEMP_FAILURE_RETRY(read(fd, &go_ahead, 1)) == 1;
}

static void stream(struct tail *tail, int fd)
{
	for (uint64_t next_loss = 0;;) {
		const uint64_t now = os_monotonic_ns();
		struct {
			struct tail_frame frame;
			struct tail_loss loss;
		} notice = { .frame = { TAIL_LOSS, sizeof(notice.loss) } };

		pthread_mutex_lock(&tail->lock);
		AUTO_FREE struct tail_chunk *chunk = tail->first;
		const bool ending = !chunk && !tail->gate, whole = tail->whole;

		if (chunk && !(tail->first = chunk->next))
			tail->last = &tail->first;
		if (ending || now >= next_loss)
			notice.loss = TAKE(tail->loss, (struct tail_loss){ 0 });

		const bool loss_waits = is_any(tail->loss);
		pthread_mutex_unlock(&tail->lock);

		if (is_any(notice.loss)) {
			next_loss = now + LOSS_INTERVAL;
			if (!send_all(fd, (const char *)&notice, sizeof(notice)))
				return;
		}
		if (ending) {
			const struct tail_frame end = { TAIL_END, 0 };

			send_all(fd, (const char *)&end, whole ? sizeof(end) : 0);
			return;
		}
		if (chunk ? !send_all(fd, chunk->data, chunk->size)
			  : !await_recorder(tail, fd,
					    loss_waits ? (int)((next_loss - now) / NS_PER_MS) + 1
						       : -1))
			return;
		tail->queued -= chunk ? chunk->charge : 0;
	}
}

void tail_serve(struct tail *tail, int fd, const char *reply)
{
	if (greet(tail, fd, reply))
		stream(tail, fd);
	/* The stream may have ended within a frame, so no reply can follow it. */
	shutdown(fd, SHUT_RDWR);
	leave(tail);
}

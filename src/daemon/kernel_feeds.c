#include "daemon/kernel_feeds.h"

#include <stdio.h>

#include "base/os.h"
#include "drain/gate.h"
#include "drain/journal.h"
#include "kernel/feed.h"
#include "shm/ticks.h"

/* Where the rings hold the events, the kernel's buffer has only to last until the next pump. */
#define LEAST_PASSING_BUFFER MIB
#define MOST_PASSING_BUFFER (4 * MIB)

/* A channel that a killed daemon was making is in no stored session, and gets no wish. */
#define ADOPTION_PATIENCE (30 * NS_PER_S)

enum {
	/* Filters may refuse all that a few pumps bring. A pump that meets a full ring is quick. */
	MOST_FRUITLESS_PUMPS = 64
};

struct fed_channel {
	struct fed_channel *next;
	struct recorded_channel *channel;
	struct ring_geometry geometry;

	/* Under the lock. */
	struct shm_rings *rings;
	struct kernel_feed *feed;
	bool wished, running;
	uint64_t awaited_until; /* Without a wish, the kernel may hold a killed daemon's events. */

	/* The recorder's thread only. */
	bool due, in_round;
	uint64_t fruitless_pumps;
	uint64_t round_began, last_round, horizon;
};

static bool map_rings(const struct kernel_feeds *feeds, struct fed_channel *fed,
		      struct error *error)
{
	const struct channel_config *config = &fed->channel->config;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" PRIVATE_FOLDER, feeds->folder);

	AUTO_CLOSE int folder = os_open_path(path);
	if (folder >= 0 && !fed->rings)
		fed->rings = ring_file_join(folder, ring_name_for_user(config->id, 0).text,
					    &fed->geometry, 0);
	if (fed->rings)
		return true;
	fail_errno(error, "cannot make the buffers of channel %s in %s", config->name, path);
	error->code = "no-memory";
	return false;
}

static bool open_feed(const struct kernel_feeds *feeds, struct fed_channel *fed, bool adopt,
		      struct error *error)
{
	const struct channel_config *config = &fed->channel->config;
	const uint64_t asked = ring_size(&config->geometry);
	const uint64_t passing = LARGER(LEAST_PASSING_BUFFER, SMALLER(asked, MOST_PASSING_BUFFER));

	if (!map_rings(feeds, fed, error))
		return false;
	fed->feed = kernel_feed_open(
		&(struct kernel_feed_options){ .rundir = feeds->rundir,
					       .channel = config->id,
					       .rings = fed->rings,
					       .geometry = fed->geometry,
					       .buffer_size = feeds->drains ? asked : passing,
					       .gate = feeds->gate,
					       .ticks = config->flags & CHANNEL_TICKS,
					       .urgent = config->flags & CHANNEL_URGENT,
					       .adopt = adopt },
		error);
	return fed->feed;
}

static struct fed_channel *new_fed(struct recorded_channel *channel)
{
	struct fed_channel *fed = calloc(1, sizeof(*fed));

	if (fed) {
		fed->channel = channel;
		fed->geometry = channel_ring_geometry(&channel->config);
	}
	return fed;
}

static void free_fed(struct fed_channel *fed)
{
	ring_file_unmap(fed->rings, &fed->geometry);
	free(fed);
}

static void enlist(struct kernel_feeds *feeds, struct fed_channel *fed)
{
	fed->next = feeds->first;
	feeds->first = fed;
}

bool kernel_feeds_add(struct kernel_feeds *feeds, struct recorded_channel *channel,
		      struct error *error)
{
	struct channel_config *config = &channel->config;
	char path[PATH_MAX];

	if (feeds->drains && !config->geometry.overwrite)
		config->flags |= CHANNEL_STAGED;
	if (TICKS_IN_TRACEFS && clock_ticks_usable())
		config->flags |= CHANNEL_TICKS;

	struct fed_channel *fed = new_fed(channel);
	if (!fed)
		return fail_memory(error);
	if (open_feed(feeds, fed, false, error)) {
		enlist(feeds, fed);
		return true;
	}
	snprintf(path, sizeof(path), "%s/%s", feeds->folder, kernel_ring_name(config->id).text);
	unlink(path);
	free_fed(fed);
	return false;
}

bool kernel_feeds_adopt(struct kernel_feeds *feeds, struct recorded_channel *channel)
{
	struct fed_channel *fed = new_fed(channel);

	if (!fed)
		return false;
	fed->awaited_until = os_monotonic_ns() + ADOPTION_PATIENCE;
	enlist(feeds, fed);
	return true;
}

static struct fed_channel *find(const struct kernel_feeds *feeds, uint64_t channel)
{
	struct fed_channel *fed = feeds->first;

	while (fed && fed->channel->config.id != channel)
		fed = fed->next;
	return fed;
}

/* The doorbell makes up for a pump that found the lock taken. */
static void unlock(struct kernel_feeds *feeds)
{
	pthread_mutex_unlock(&feeds->lock);
	gate_ring_doorbell(feeds->gate);
}

static bool follow_gate(const struct kernel_feeds *feeds, struct fed_channel *fed,
			struct error *error)
{
	const bool open = LOAD(feeds->gate->state) != GATE_CLOSED;

	if (!fed->wished || fed->running == open)
		return true;
	if (!open)
		kernel_feed_stop(fed->feed);
	else if (!kernel_feed_start(fed->feed, error))
		return false;
	fed->running = open;
	return true;
}

static void close_feed(struct kernel_feeds *feeds, struct fed_channel *fed)
{
	pthread_mutex_lock(&feeds->lock);

	struct kernel_feed *feed = TAKE(fed->feed, NULL);
	fed->wished = fed->running = false;
	fed->awaited_until = 0;
	pthread_mutex_unlock(&feeds->lock);
	kernel_feed_close(feed);
}

bool kernel_feeds_apply(struct kernel_feeds *feeds, uint64_t channel,
			const struct kernel_wish *wish, struct error *error)
{
	struct fed_channel *fed = find(feeds, channel);

	if (!fed)
		return fail(error, "usage", "that is not a kernel channel");
	if (!wish) {
		close_feed(feeds, fed);
		return true;
	}
	pthread_mutex_lock(&feeds->lock);

	bool applied = fed->feed;
	if (!applied) {
		applied = open_feed(feeds, fed, true, error);
		/* The last daemon may have been killed in the middle of a stop. */
		if (applied && LOAD(feeds->gate->state) == GATE_CLOSED)
			kernel_feed_stop(fed->feed);
	}
	applied = applied && kernel_feed_apply(fed->feed, wish, error);
	fed->wished |= applied;
	applied = applied && follow_gate(feeds, fed, error);
	unlock(feeds);
	return applied;
}

bool kernel_feeds_follow_gate(struct kernel_feeds *feeds, struct error *error)
{
	bool followed = true;

	if (!feeds->first)
		return true;
	pthread_mutex_lock(&feeds->lock);
	for (struct fed_channel *fed = feeds->first; fed && followed; fed = fed->next)
		followed = follow_gate(feeds, fed, error);
	unlock(feeds);
	return followed;
}

void kernel_feeds_dump_state(struct kernel_feeds *feeds)
{
	pthread_mutex_lock(&feeds->lock);
	for (struct fed_channel *fed = feeds->first; fed; fed = fed->next)
		if (fed->running)
			kernel_feed_dump_state(fed->feed);
	unlock(feeds);
}

void kernel_feeds_close(struct kernel_feeds *feeds)
{
	for (struct fed_channel *fed = feeds->first; fed; fed = fed->next)
		close_feed(feeds, fed);
}

void kernel_feeds_request(struct kernel_feeds *feeds)
{
	for (struct fed_channel *fed = feeds->first; fed; fed = fed->next)
		fed->due = true;
}

struct fill {
	uint64_t written; /* To all rings, ever. */
	uint64_t fullest;
};

static struct fill fill_of(const struct fed_channel *fed)
{
	struct fill fill = { 0 };

	for (uint32_t cpu = 0; cpu < fed->geometry.ring_count; cpu++) {
		const struct shm_ring *ring = &fed->rings->rings[cpu];
		const uint64_t head = LOAD(ring->head);

		fill.written += head;
		fill.fullest = LARGER(fill.fullest, head - LOAD(ring->tail));
	}
	return fill;
}

/* Returns whether another pump would get further. */
static bool pump(struct fed_channel *fed)
{
	struct recorded_channel *channel = fed->channel;
	const uint64_t now = os_monotonic_ns();
	const struct fill before = fill_of(fed);

	if (!fed->in_round) {
		fed->due = false;
		fed->round_began = now;
		fed->horizon = SMALLER(fed->horizon, fed->last_round);
		channel->round_fill = 0;
	}
	fed->in_round = kernel_feed_pump(fed->feed);

	const struct fill after = fill_of(fed);
	/* What a round brings is what the kernel's buffer held. */
	if (channel->config.flags & CHANNEL_STAGED) {
		channel->round_fill += after.fullest;
		channel->peak_fill =
			LARGER(channel->peak_fill,
			       SMALLER(channel->round_fill, ring_size(&channel->config.geometry)));
	}
	if (fed->in_round && !fed->geometry.overwrite && before.fullest &&
	    before.written == after.written)
		fed->fruitless_pumps++;
	else
		fed->fruitless_pumps = 0;
	/* A full ring that nothing drains: the kernel counts what it has no room for. */
	if (fed->fruitless_pumps >= MOST_FRUITLESS_PUMPS) {
		fed->due = false;
		fed->horizon = now;
		return false;
	}
	if (!fed->in_round) {
		fed->last_round = fed->round_began;
		fed->horizon = fed->running || fed->due ? fed->round_began : UINT64_MAX;
	}
	return fed->in_round || fed->due;
}

void kernel_feeds_pump(struct kernel_feeds *feeds, bool wait)
{
	if (!feeds->first)
		return;

	/* Applications wake the recorder without changing the doorbell. */
	const uint32_t doorbell = LOAD_ACQUIRE(feeds->gate->doorbell);
	const bool rung = !wait && TAKE(feeds->doorbell_seen, doorbell) != doorbell;

	/* A caller that waits has asked for its round, and would never see the end of these. */
	for (struct fed_channel *fed = wait ? NULL : feeds->first; fed; fed = fed->next)
		fed->due |= rung || fed->channel->flush_due || fed->channel->poll_due;
	feeds->behind = false;
	if (wait ? pthread_mutex_lock(&feeds->lock) : pthread_mutex_trylock(&feeds->lock))
		return;
	for (struct fed_channel *fed = feeds->first; fed; fed = fed->next)
		if (!fed->wished)
			fed->horizon = os_monotonic_ns() < fed->awaited_until ? 0 : UINT64_MAX;
		else if (fed->due || fed->in_round)
			feeds->behind |= pump(fed);
	pthread_mutex_unlock(&feeds->lock);
}

uint64_t kernel_feeds_horizon(const struct kernel_feeds *feeds)
{
	uint64_t horizon = UINT64_MAX;

	for (const struct fed_channel *fed = feeds->first; fed; fed = fed->next)
		horizon = SMALLER(horizon, fed->horizon);
	return horizon;
}

void kernel_feeds_free(struct kernel_feeds *feeds)
{
	for (struct fed_channel *fed = feeds->first; fed;)
		free_fed(TAKE(fed, fed->next));
	free(feeds->rundir);
}

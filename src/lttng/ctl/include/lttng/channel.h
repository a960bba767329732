/* Channels. Sizes are in bytes, and times in microseconds. */
#ifndef FURROW_LTTNG_CHANNEL_H
#define FURROW_LTTNG_CHANNEL_H

#include <lttng/event.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_channel_attr {
	int overwrite; /* -1 leaves it to the kind of session. */
	uint64_t subbuf_size;
	uint64_t num_subbuf;
	unsigned int switch_timer_interval;
	unsigned int read_timer_interval;
	enum lttng_event_output output;
	uint64_t tracefile_size;
	uint64_t tracefile_count;
	unsigned int live_timer_interval;
	uint32_t align_to_64;
	union {
		uint64_t padding;
		void *ptr;
	} extended;
	char padding[268];
};

struct lttng_channel {
	char name[LTTNG_SYMBOL_NAME_LEN];
	uint32_t enabled;
	struct lttng_channel_attr attr;
	char padding[16];
};

/* It has the domain's default settings. */
struct lttng_channel *lttng_channel_create(struct lttng_domain *domain);
void lttng_channel_destroy(struct lttng_channel *channel);

/* Keeps `extended`, so zero a structure of your own first. */
void lttng_channel_set_default_attr(struct lttng_domain *domain, struct lttng_channel_attr *attr);

/* A channel that exists is enabled again, and keeps its settings. */
int lttng_enable_channel(struct lttng_handle *handle, struct lttng_channel *channel);
int lttng_disable_channel(struct lttng_handle *handle, const char *name);

/* Returns the length of the array, which the caller releases with one free(). */
int lttng_list_channels(struct lttng_handle *handle, struct lttng_channel **channels);

/* For channels from lttng_channel_create() or lttng_list_channels(). */
int lttng_channel_get_discarded_event_count(struct lttng_channel *channel, uint64_t *count);
int lttng_channel_get_lost_packet_count(struct lttng_channel *channel, uint64_t *count);
int lttng_channel_get_monitor_timer_interval(struct lttng_channel *channel, uint64_t *interval);
int lttng_channel_set_monitor_timer_interval(struct lttng_channel *channel, uint64_t interval);
int lttng_channel_get_blocking_timeout(struct lttng_channel *channel, int64_t *timeout);
int lttng_channel_set_blocking_timeout(struct lttng_channel *channel, int64_t timeout);

#ifdef __cplusplus
}
#endif

#endif

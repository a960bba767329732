/*
 * Loads traces into ClickHouse, each row once. It keeps no state: rows have keys (ledger.h), and
 * the server leaves out those that it has (batch.h). One thread at a time.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct ship_client;

struct ship_progress {
	uint64_t bytes_done, bytes_total; /* Of stream files. */
	uint64_t rows_sent;
	uint64_t rows_present; /* The server had them already. */
};

struct ship_result {
	uint64_t rows_sent, rows_present;
	/* All that the files held is on the server, and nothing was left out: they may go. */
	bool complete;
};

struct shipper_options {
	const char *database; /* Such as "furrow". */
	const char *table;    /* Such as "events". */
	const char *cluster;  /* Or null. */
	/* The cluster's other servers. They are only asked to make their tables. */
	struct ship_client *const *peers;
	size_t peer_count;
	/* Both optional. `notice` is told of damage, in a sentence. */
	void (*progress)(void *context, const struct ship_progress *progress);
	void (*notice)(void *context, const char *sentence);
	void *context;
};

struct shipper;

/*
 * Creates and checks the tables. The client and the options' strings must outlast the shipper. The
 * client's `on_retry` may be called from two other threads at once.
 */
struct shipper *shipper_open(struct ship_client *client, const struct shipper_options *options,
			     struct error *error);

#define AUTO_SHIPPER __attribute__((cleanup(shipper_close)))
void shipper_close(struct shipper **shipper);

/* Ships the traces under `paths`. It retries what is temporary for as long as the client allows. */
bool shipper_ship(struct shipper *shipper, const char *const *paths, size_t count,
		  struct ship_result *result, struct error *error);

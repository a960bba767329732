/*
 * Requests to one ClickHouse server over HTTP or HTTPS, and the waits between attempts. The caller
 * decides what may be tried again. A client belongs to one thread at a time; make the first one
 * before there are other threads.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* Trying later may help. The server may have done all of the request, a part, or nothing. */
#define SHIP_ERROR_TEMPORARY "unavailable"
/* The server, or its certificate, will be no different next time. */
#define SHIP_ERROR_REFUSED "refused"
/* After ship_interrupt(). */
#define SHIP_ERROR_INTERRUPTED "interrupted"

#define SHIP_RETRY_FOR_EVER UINT64_MAX

struct ship_client_options {
	const char *url;
	const char *ca_file;	      /* Null for the system's authorities. */
	const char *credentials_file; /* Null for CLICKHOUSE_USER and CLICKHOUSE_PASSWORD. */
	uint64_t retry_for_us;	      /* How long one run of failures may last. */
	/* Optional. Told of each failure before the wait that follows it, in the waiting thread. */
	void (*on_retry)(void *context, const struct error *cause, uint64_t wait_ms);
	void *context;
};

struct ship_request {
	const char *query;
	/* Optional. "name=value", not escaped, ending with null. `query_id` goes here too. */
	const char *const *settings;
	/* Optional: the data of an INSERT. With it, the query has to fit into a URL (8 KiB). */
	const void *body;
	size_t body_size;
};

/* Zeroed memory is the start of a run of failures. */
struct ship_backoff {
	uint64_t since_ns;
	unsigned attempts;
};

struct ship_client;

/* It does not connect yet. */
struct ship_client *ship_client_new(const struct ship_client_options *options, struct error *error);
/* Another connection to the same server, for another thread. `client` must outlast it. */
struct ship_client *ship_client_twin(const struct ship_client *client, struct error *error);
void ship_client_free(struct ship_client *client);

/* One attempt. `reply` may be null; it is emptied first, and holds at most 64 MiB. */
bool ship_client_request(struct ship_client *client, const struct ship_request *request,
			 struct buffer *reply, struct error *error);

/* ClickHouse's number for the last request's failure, such as 60 for an unknown table, or zero. */
int ship_client_server_code(const struct ship_client *client);

/*
 * To call after a failure. If `error` is temporary and time is left, it waits, clears `error` and
 * returns true. Otherwise `error` says why to give up.
 */
bool ship_client_back_off(struct ship_client *client, struct ship_backoff *backoff,
			  struct error *error);

/* Requests and backs off, for what does no harm if it is done twice. */
bool ship_client_insist(struct ship_client *client, const struct ship_request *request,
			struct buffer *reply, struct error *error);

/* Makes every request and wait, now and later, fail soon. Safe in a signal handler. */
void ship_interrupt(void);
bool ship_is_interrupted(void);

/* Sleeps. Returns false if interrupted. Any thread. */
bool ship_pause(uint64_t milliseconds, struct error *error);

/*
 * A domain is a source of events whose names and levels are fields of one ordinary event, as those
 * of a logging library are. Its rules live in a channel of its own, and become filters on that
 * event. The daemon has no domain itself: code that is linked into it defines `domain_provider`.
 * Call with the daemon's lock.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The kernel is a domain only by name: its channels and rules are told by a flag. */
#define KERNEL_DOMAIN "kernel"

struct daemon;
struct request;
struct rule;

struct domain {
	const char *name;
	const char *channel;
	const char *event;
	/* Completes "The rule matched nothing: ...", if no program had the event. */
	const char *absence;
};

struct domain_provider {
	const struct domain *domains; /* Ends with a row that has no name. */
	/* Appends the filter that does all that the rule says, or nothing if it wants all. */
	bool (*write_filter)(const struct rule *rule, struct buffer *filter, struct error *error);
	/* A command is about to rely on a domain. */
	bool (*prepare)(struct daemon *daemon, struct error *error);
	/* The sessions were published, as they first are when the daemon starts. Must not wait. */
	void (*published)(struct daemon *daemon);
	/* These two may release the lock for a short while. The second answers `list-events`. */
	void (*settle)(struct request *request);
	bool (*list)(struct request *request, const struct domain *domain, struct error *error);
};

extern const struct domain_provider domain_provider;

/* Null for an ordinary channel. */
const struct domain *domain_of_channel(const char *name);

bool request_is_kernel(const struct request *request);

/* The domain in a request's arguments; null if they name none, or the kernel. */
bool request_domain(const struct request *request, const struct domain **domain,
		    struct error *error);

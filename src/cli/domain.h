/* Where events come from: the kernel, tracepoints, or a language's logging agent and its levels. */
#pragma once

#include "cli/command.h"

struct domain_level {
	const char *name;
	int number;
};

struct domain {
	const char *name;  /* As requests and messages have it. */
	const char *title; /* As headings have it. */
	const char *label; /* As a list of domains has it. */
	const char *level_prefix;
	const struct domain_level *levels; /* Only of an agent. The last row has no name. */
};

/* In the order of listings. The last row has no name. */
extern const struct domain domains[];

#define DOMAIN_KERNEL (&domains[0])
#define DOMAIN_USER (&domains[1])

enum {
	DOMAIN_CHOICE = 100
};

#define AGENT_OPTION(long_name, short_name, source) \
	{ \
		(long_name), (short_name), KIND_NAME, .help = "The loggers of " source, \
						      .key = "domain", .choice = DOMAIN_CHOICE \
	}
#define JAVA_OPTIONS \
	AGENT_OPTION("jul", 'j', "java.util.logging"), AGENT_OPTION("log4j", 'l', "Apache log4j")
#define AGENT_OPTIONS JAVA_OPTIONS, AGENT_OPTION("python", 'p', "Python")
#define KERNEL_OPTION(text) \
	{ \
		"kernel", 'k', KIND_NAME, .help = (text), .key = "domain", .choice = DOMAIN_CHOICE \
	}
#define TRACER_OPTIONS \
	{ "userspace", 'u', .help = "The user-space domain", .choice = DOMAIN_CHOICE, \
	  .required = true }, \
		KERNEL_OPTION("The kernel domain")
#define DOMAIN_OPTIONS TRACER_OPTIONS, AGENT_OPTIONS

static inline bool domain_is_agent(const struct domain *domain)
{
	return domain->levels;
}

/* The one that the `domain` member of a request or a channel names. */
const struct domain *domain_of(const json_t *object);

/* The one that the command line names, or null. */
const struct domain *domain_chosen(const struct call *call);

/* The agents' events reach their channels through user space, which so holds those too. */
bool domain_holds(const struct domain *domain, const json_t *channel);

/* Whether a session's summary has a channel that the domain holds. */
bool domain_is_used(const struct domain *domain, const json_t *summary);

/* Takes a name with or without its prefix, in any letter case, or a number. */
bool domain_parse_level(const struct domain *domain, const char *text, int *level,
			struct error *error);

/* Without its prefix; "UNKNOWN" for a number that has no name. */
const char *domain_level_name(const struct domain *domain, json_int_t level);

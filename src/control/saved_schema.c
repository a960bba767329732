#include "control/saved_schema.h"

#include "control/saved_names.h"

#define LEAF(tag, type) \
	{ \
		.name = (tag), .kind = ELEMENT_##type \
	}
#define NEEDED(tag, type) \
	{ \
		.name = (tag), .kind = ELEMENT_##type, .required = true \
	}
#define CHOICE(tag, needed, ...) \
	{ \
		.name = (tag), .kind = ELEMENT_WORD, .required = (needed), \
		.words = (const char *const[]) \
		{ \
			__VA_ARGS__, NULL \
		} \
	}
#define ROWS(...) ((const struct element[]){ __VA_ARGS__, { 0 } })
#define RECORD(tag, rows) \
	{ \
		.name = (tag), .kind = ELEMENT_RECORD, .children = (rows) \
	}
#define LIST(tag, ...) \
	{ \
		.name = (tag), .kind = ELEMENT_LIST, .children = ROWS(__VA_ARGS__) \
	}

/* Addresses are words, because they do not fit a signed number. */
static const struct element probe[] = {
	RECORD("probe_attributes",
	       ROWS(LEAF("symbol_name", WORD), LEAF("address", WORD), LEAF("offset", WORD))),
	RECORD("function_attributes", ROWS(NEEDED("symbol_name", WORD))),
	RECORD(SAVED_ELF_PROBE, ROWS(CHOICE("lookup_method", false, "DEFAULT", "ELF"),
				     NEEDED("binary_path", TEXT), NEEDED("function_name", WORD))),
	RECORD(SAVED_SDT_PROBE,
	       ROWS(CHOICE("lookup_method", false, "DEFAULT", "SDT"), NEEDED("binary_path", TEXT),
		    NEEDED("provider_name", WORD), NEEDED("probe_name", WORD))),
	{ 0 },
};

static const struct element event[] = {
	LEAF("name", TEXT),
	LEAF("enabled", FLAG),
	LEAF("type", WORD),
	CHOICE("loglevel_type", false, "ALL", "RANGE", "SINGLE"),
	LEAF("loglevel", SIGNED),
	LEAF("filter", TEXT),
	LIST("exclusions", LEAF("exclusion", TEXT)),
	RECORD("attributes", probe),
	LEAF(SAVED_KERNEL, NOTE),
	{ 0 },
};

static const struct element context[] = {
	LEAF("type", WORD),
	RECORD("perf", ROWS(LEAF("type", WORD), LEAF("config", WORD), NEEDED("name", WORD))),
	RECORD("app", ROWS(NEEDED("provider_name", WORD), NEEDED("ctx_name", WORD))),
	{ 0 },
};

static const struct element channel[] = {
	NEEDED("name", TEXT),
	LEAF("enabled", FLAG),
	CHOICE("overwrite_mode", false, "DISCARD", "OVERWRITE"),
	LEAF("subbuffer_size", SIZE),
	LEAF("subbuffer_count", COUNT),
	LEAF("switch_timer_interval", DURATION),
	LEAF("read_timer_interval", DURATION),
	LEAF("monitor_timer_interval", DURATION),
	LEAF("live_timer_interval", DURATION),
	LEAF("blocking_timeout", DURATION),
	CHOICE("output_type", false, "MMAP", "SPLICE"),
	LEAF("tracefile_size", SIZE),
	LEAF("tracefile_count", COUNT),
	LIST("events", RECORD("event", event)),
	LIST("contexts", RECORD("context", context)),
	LEAF(SAVED_KERNEL, NOTE),
	{ 0 },
};

static const struct element process[] = { NEEDED("id", COUNT), { 0 } };
static const struct element account[] = { LEAF("id", COUNT), LEAF("name", WORD), { 0 } };

#define TRACKER(attribute, value) \
	RECORD(attribute "_process_attr_tracker", \
	       ROWS(LIST("process_attr_values", RECORD(attribute, value))))

static const struct element trackers[] = {
	TRACKER("vpid", process),
	TRACKER("vuid", account),
	TRACKER("vgid", account),
	TRACKER("pid", process),
	TRACKER("uid", account),
	TRACKER("gid", account),
	{ 0 },
};

/* As LTTng wrote it before 2.12. */
static const struct element old_tracker[] = {
	LIST("targets", RECORD("pid_target", ROWS(NEEDED("pid", COUNT)))),
	{ 0 },
};

static const struct element domain[] = {
	CHOICE("type", true, "UST", "KERNEL", "JUL", "LOG4J", "LOG4J2", "PYTHON"),
	CHOICE("buffer_type", false, "PER_UID", "PER_PID", "GLOBAL"),
	LIST("channels", RECORD("channel", channel)),
	RECORD("process_attr_trackers", trackers),
	LEAF(SAVED_KERNEL, NOTE),
	RECORD("trackers", ROWS(RECORD("pid_tracker", old_tracker))),
	{ 0 },
};

static const struct element schedules[] = {
	RECORD("periodic", ROWS(NEEDED("time_us", DURATION))),
	RECORD("size_threshold", ROWS(NEEDED("bytes", SIZE))),
	{ 0 },
};

static const struct element attributes[] = {
	LEAF("snapshot_mode", FLAG),
	LEAF("live_timer_interval", DURATION),
	RECORD("rotation_schedules", schedules),
	{ 0 },
};

static const struct element net_output[] = {
	NEEDED("control_uri", WORD),
	LEAF("data_uri", WORD),
	LEAF(SAVED_NETWORK, NOTE),
	{ 0 },
};

static const struct element consumer[] = {
	LEAF("enabled", FLAG),
	RECORD("destination", ROWS(LEAF("path", TEXT), RECORD("net_output", net_output))),
	{ 0 },
};

static const struct element snapshot_output[] = {
	LEAF("name", TEXT),
	LEAF("max_size", SIZE),
	RECORD("consumer_output", consumer),
	{ 0 },
};

static const struct element output[] = {
	RECORD("consumer_output", consumer),
	LIST("snapshot_outputs", RECORD("output", snapshot_output)),
	{ 0 },
};

static const struct element session[] = {
	NEEDED("name", TEXT),
	LEAF("shared_memory_path", TEXT),
	LIST("domains", RECORD("domain", domain)),
	LEAF("started", FLAG),
	RECORD("attributes", attributes),
	RECORD("output", output),
	{ 0 },
};

const struct element saved_schema =
	LIST("sessions",
	     { .name = "session", .kind = ELEMENT_RECORD, .required = true, .children = session });

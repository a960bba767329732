#include "daemon/selection/settings.h"

#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "shm/ring.h"

#define MAX_TIMER_US (UINT64_C(365) * 24 * 3600 * 1000000)
#define DEFAULT_MONITOR_US 1000000
#define PER_PROCESS_SUBBUF (256 * KIB)
#define MIN_TRACEFILE (4 * KIB)
#define KERNEL_READ_US 200000
#define MAX_SYSCALL_BUFFERS (4 * KIB)

static const struct {
	const char *key;
	size_t offset;
	bool is_timer;
} numbers[] = {
	{ "switch_timer", offsetof(struct channel_config, switch_timer_us), true },
	{ "read_timer", offsetof(struct channel_config, read_timer_us), true },
	{ "monitor_timer", offsetof(struct channel_config, monitor_timer_us), true },
	{ "tracefile_size", offsetof(struct channel_config, tracefile_size), false },
	{ "tracefile_count", offsetof(struct channel_config, tracefile_count), false },
};

static const char *const other_keys[] = { "overwrite",	"buffers",	    "subbuf_size",
					  "num_subbuf", "blocking_timeout", "syscall_buffers" };

static const json_t *given(const struct request *request, const char *key)
{
	const json_t *value = json_object_get(request->arguments, key);

	return json_is_null(value) ? NULL : value;
}

bool settings_given(const struct request *request)
{
	bool any = false;

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		any |= given(request, numbers[i].key) != NULL;
	for (size_t i = 0; i < COUNT_OF(other_keys); i++)
		any |= given(request, other_keys[i]) != NULL;
	return any;
}

struct settings settings_default(const struct request *request)
{
	const struct session *session = request->session;
	struct settings settings = { .config = { .geometry.overwrite = session->snapshot,
						 .flags = session->hidden ? CHANNEL_URGENT : 0,
						 .monitor_timer_us = DEFAULT_MONITOR_US },
				     .wishes = buffer_defaults };

	if (request_is_kernel(request)) {
		settings.config.flags |= CHANNEL_KERNEL;
		settings.config.read_timer_us = session->hidden ? 0 : KERNEL_READ_US;
	}
	return settings;
}

static bool read_size(struct request *request, const char *key, const char *what, uint64_t least,
		      struct wish *wish, struct error *error)
{
	uint64_t asked = UINT64_MAX;

	if (!request_number(request, key, &asked, error))
		return false;
	if (asked == UINT64_MAX)
		return true;
	if (!asked)
		return fail(error, "usage", "the %s cannot be zero", what);
	*wish = (struct wish){ least, true };
	while (wish->value < asked)
		wish->value *= 2;
	if (wish->value != asked)
		warn_user(request->warnings,
			  "The %s is rounded up from %" PRIu64 " to %" PRIu64
			  ", since it must be a power of two and at least %" PRIu64 ".",
			  what, asked, wish->value, least);
	return true;
}

static bool read_buffers(struct request *request, struct settings *settings, struct error *error)
{
	bool overwrite = settings->config.geometry.overwrite, shrink = false;
	struct buffer_wishes *wishes = &settings->wishes;
	const bool kernel = settings->config.flags & CHANNEL_KERNEL;
	const char *owner = kernel ? "global" : "uid";

	if (!request_flag(request, "overwrite", &overwrite, error) ||
	    !request_flag(request, "shrink", &shrink, error) ||
	    !request_text(request, "buffers", &owner, error))
		return false;
	settings->config.geometry.overwrite = overwrite;
	if (kernel) {
		if (strcmp(owner, "global") != 0)
			return fail(
				error, "usage",
				"--buffers-%.20s is not for the kernel, whose buffers are global",
				owner);
	} else if (!strcmp(owner, "pid")) {
		settings->config.flags |= CHANNEL_PER_PROCESS;
		wishes->size.value = PER_PROCESS_SUBBUF;
	} else if (strcmp(owner, "uid") != 0) {
		return fail(error, "usage", "'buffers' must be \"uid\" or \"pid\"");
	}
	if (!read_size(request, "subbuf_size", "sub-buffer size", RING_MIN_BLOCK, &wishes->size,
		       error) ||
	    !read_size(request, "num_subbuf", "number of sub-buffers", 2, &wishes->count, error))
		return false;
	if (shrink)
		wishes->size.firm = wishes->count.firm = false;
	return true;
}

static bool read_numbers(struct request *request, struct channel_config *config,
			 struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		uint64_t *value = (void *)((char *)config + numbers[i].offset);

		if (!request_number(request, numbers[i].key, value, error))
			return false;
		if (numbers[i].is_timer && *value > MAX_TIMER_US)
			return fail(error, "usage", "a timer's period is at most a year");
	}
	if (config->read_timer_us)
		config->flags |= CHANNEL_POLLED;
	if (config->tracefile_count && !config->tracefile_size)
		return fail(error, "usage",
			    "--tracefile-count needs --tracefile-size: without a size, there is "
			    "only ever one file");
	if (config->tracefile_size && config->tracefile_size < MIN_TRACEFILE) {
		warn_user(request->warnings,
			  "The trace file size is rounded up from %" PRIu64 " to %" PRIu64
			  ", which is the least.",
			  config->tracefile_size, MIN_TRACEFILE);
		config->tracefile_size = MIN_TRACEFILE;
	}
	return true;
}

static bool read_blocking(struct request *request, struct channel_config *config,
			  struct error *error)
{
	const json_t *value = given(request, "blocking_timeout");
	const json_int_t timeout = json_integer_value(value);

	if ((value && !json_is_integer(value)) || timeout < -1 ||
	    timeout > (json_int_t)MAX_TIMER_US)
		return fail(error, "usage",
			    "a blocking timeout is a time of at most a year, or for ever (-1)");
	if (!timeout)
		return true;
	if (config->flags & CHANNEL_KERNEL)
		return fail(error, "usage",
			    "--blocking-timeout is not for the kernel, which never waits for room");
	if (config->geometry.overwrite)
		return fail(error, "usage",
			    "--blocking-timeout needs --discard: a channel that overwrites is "
			    "never full");
	config->blocking_timeout_us = timeout < 0 ? BLOCK_FOR_EVER : (uint64_t)timeout;
	warn_user(request->warnings,
		  "Only programs that have LTTNG_UST_ALLOW_BLOCKING=1 in their environment will "
		  "block; others discard events when the buffers are full.");
	return true;
}

static bool read_syscall_buffers(struct request *request, struct settings *settings,
				 struct error *error)
{
	uint64_t size = 0;

	if (!request_number(request, "syscall_buffers", &size, error))
		return false;
	if (size && !(settings->config.flags & CHANNEL_KERNEL))
		return fail(error, "usage", "--syscall-buffers needs --kernel");
	if (size > MAX_SYSCALL_BUFFERS)
		return fail(error, "usage", "--syscall-buffers is at most %" PRIu64 " bytes",
			    MAX_SYSCALL_BUFFERS);
	settings->syscall_buffers = (uint32_t)size;
	return true;
}

bool settings_from_request(struct request *request, struct settings *settings, struct error *error)
{
	*settings = settings_default(request);
	return read_buffers(request, settings, error) &&
	       read_numbers(request, &settings->config, error) &&
	       read_blocking(request, &settings->config, error) &&
	       read_syscall_buffers(request, settings, error);
}

json_t *settings_describe(const struct channel_config *config)
{
	AUTO_JSON json_t *settings =
		json_pack("{ss sb ss sI sI sI}", "name", config->name, "overwrite",
			  config->geometry.overwrite, "buffers",
			  config->flags & CHANNEL_KERNEL	? "global"
			  : config->flags & CHANNEL_PER_PROCESS ? "pid"
								: "uid",
			  "subbuf_size", (json_int_t)config->geometry.block_size, "num_subbuf",
			  (json_int_t)config->geometry.block_count, "blocking_timeout",
			  config->blocking_timeout_us == BLOCK_FOR_EVER
				  ? (json_int_t)-1
				  : (json_int_t)config->blocking_timeout_us);

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		const uint64_t *value = (const void *)((const char *)config + numbers[i].offset);

		if (json_object_set_new(settings, numbers[i].key, json_integer((json_int_t)*value)))
			return NULL;
	}
	return json_incref(settings);
}

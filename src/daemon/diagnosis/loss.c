#include "daemon/diagnosis/loss.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "base/util.h"
#include "daemon/reply.h"
#include "shm/ring.h"

struct scene {
	const struct session *session;
	const struct channel *channel;
	const struct tally *tally;
};

static bool may_mix_events(const struct channel *channel)
{
	return channel->rule_count > 1 || (channel->rules && strchr(channel->rules->pattern, '*'));
}

static void suggest_blocking(struct buffer *text, const struct channel_config *config)
{
	if (config->blocking_timeout_us == BLOCK_FOR_EVER)
		buffer_printf(text, ". Programs wait for room only if they have");
	else if (config->blocking_timeout_us)
		buffer_printf(
			text,
			". To have programs wait longer, raise --blocking-timeout (now %" PRIu64
			" us); they wait only if they have",
			config->blocking_timeout_us);
	else
		buffer_printf(text, ". To have programs wait instead, use --blocking-timeout with");
	buffer_printf(text, " LTTNG_UST_ALLOW_BLOCKING=1 in their environment");
}

static void explain_full(struct buffer *text, const struct scene *scene)
{
	const struct channel_config *config = &scene->channel->config;

	buffer_printf(
		text,
		"its buffers were full. Raise --subbuf-size (now %s) or --num-subbuf (now %u)",
		size_option(config->geometry.block_size).text, config->geometry.block_count);
	if (scene->session->snapshot || !scene->session->output) {
		buffer_printf(text, ", or keep the newest events with --overwrite: nothing empties "
				    "this session's buffers");
		return;
	}
	if (channel_of_kernel(scene->channel)) {
		buffer_printf(text, ", or record less, with fewer rules or 'furrow track -k'");
		return;
	}
	if (config->read_timer_us)
		buffer_printf(text, ", or lower --read-timer (now %" PRIu64 " us)",
			      config->read_timer_us);
	suggest_blocking(text, config);
	if (may_mix_events(scene->channel))
		buffer_printf(text, ". A flood in a channel of its own costs no other events");
}

static void explain_too_large(struct buffer *text, const struct scene *scene)
{
	const uint64_t now = scene->channel->config.geometry.block_size;
	const struct tally *tally = scene->tally;
	uint64_t enough = now;

	buffer_printf(text, "of their size. The largest was %s, of %" PRIu64 " bytes (%s); ",
		      tally->largest_lost_name, tally->largest_lost,
		      size_text(tally->largest_lost).text);
	while (enough < 2 * (uint64_t)RECORD_MAX_SIZE &&
	       ring_largest_record(enough) < tally->largest_lost)
		enough *= 2;
	if (tally->largest_lost > RECORD_MAX_SIZE)
		buffer_printf(text, "an event holds 4 MiB at most, and that with --subbuf-size=8M");
	else
		buffer_printf(text, "raise --subbuf-size from %s to %s", size_option(now).text,
			      size_option(enough).text);
}

static void explain_output(struct buffer *text, const struct scene *scene)
{
	const json_t *network = scene->session->network;

	if (network)
		buffer_printf(text,
			      "the spool in %s was full, or could not be written. To outlast a "
			      "relay that is away or slow, raise --spool-size (now %s)",
			      member_text(network, "spool"),
			      size_option((uint64_t)member_number(network, "spool_size")).text);
}

static const struct {
	const char *key;
	const char *reason; /* Follows "because". */
	void (*explain)(struct buffer *text, const struct scene *scene);
} causes[LOSS_CAUSES] = {
	[LOSS_RING_FULL] = { "ring_full", NULL, explain_full },
	[LOSS_TOO_LARGE] = { "too_large", NULL, explain_too_large },
	[LOSS_NO_MEMORY] = { "no_memory",
			     "a program could not get buffers for them, or they have a field that "
			     "no trace can hold. For buffers, lower --subbuf-size or --num-subbuf, "
			     "or make room in the run directory",
			     NULL },
	[LOSS_DAMAGED] = { "damaged",
			   "a program wrote over them or their description; a damaged stretch "
			   "counts as one",
			   NULL },
	[LOSS_OUTPUT] = { "output", "the trace could not be written", explain_output },
};

const char *loss_key(enum loss cause)
{
	return causes[cause].key;
}

void explain_losses(json_t *warnings, const struct session *session, const struct channel *channel,
		    const struct tally *tally)
{
	const struct channel_config *config = &channel->config;

	for (int cause = 0; cause < LOSS_CAUSES; cause++) {
		const uint64_t count = tally->lost[cause];
		AUTO_BUFFER struct buffer reason = { 0 };

		if (!count)
			continue;
		if (causes[cause].explain)
			causes[cause].explain(&reason, &(struct scene){ session, channel, tally });
		warn_user(warnings, "%" PRIu64 " %s%s discarded in channel %s because %s.", count, channel_of_kernel(channel) ? "kernel " : "",
			  count == 1 ? "event was" : "events were", config->name,
			  reason.data ?: causes[cause].reason ?: causes[cause].key);
	}
	if (tally->overwritten_blocks)
		warn_user(warnings,
			  "%" PRIu64 " sub-buffers of channel %s were overwritten before they "
			  "could be written out. Raise --subbuf-size or --num-subbuf.",
			  tally->overwritten_blocks, config->name);
	if (tally->expired_files)
		warn_user(warnings,
			  "The oldest events of channel %s are gone: %" PRIu64
			  " trace %s removed. To "
			  "keep more, raise --tracefile-count (now %" PRIu64
			  ") or --tracefile-size "
			  "(now %s).",
			  config->name, tally->expired_files,
			  tally->expired_files == 1 ? "file was" : "files were",
			  config->tracefile_count, size_option(config->tracefile_size).text);
}

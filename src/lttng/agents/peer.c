#include "lttng/agents/peer.h"

#include <endian.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/os.h"
#include "base/util.h"
#include "control/client.h"
#include "lttng/agents/domains.h"

enum {
	PROTOCOL_MAJOR = 2,
	NAME_SIZE = 256,
	STATUS_SUCCESS = 1,
	MAX_LIST_SENT = 64 << 20,
	MAX_LIST_KEPT = 1 << 20,
	MAX_ALL_LISTS_KEPT = 4 << 20,
};

enum command {
	COMMAND_LIST = 1,
	COMMAND_ENABLE,
	COMMAND_DISABLE,
	COMMAND_REGISTRATION_DONE,
};

enum level_type {
	LEVEL_ALL,
	LEVEL_RANGE,
	LEVEL_SINGLE,
};

/* All numbers are big-endian. */
struct header {
	uint64_t size; /* Of what follows. */
	uint32_t command;
	uint32_t version;
};

static size_t all_lists_size;

static void await(struct peer *peer, enum awaited awaited, size_t size)
{
	peer->awaited = awaited;
	peer->received = 0;
	peer->expected = size;
}

struct peer *peer_new(int fd, uid_t uid)
{
	struct peer *peer = malloc(sizeof(*peer));

	if (!peer)
		return NULL;
	*peer = (struct peer){ .fd = fd, .uid = uid, .connected_ns = os_monotonic_ns() };
	await(peer, AWAIT_REGISTRATION, 4 * sizeof(uint32_t));
	return peer;
}

static void forget_loggers(struct peer *peer)
{
	all_lists_size -= peer->loggers.size;
	buffer_free(&peer->loggers);
	peer->loggers = (struct buffer){ 0 };
	peer->loggers_cut = false;
}

void peer_free(struct peer *peer)
{
	close(peer->fd);
	forget_loggers(peer);
	buffer_free(&peer->commands);
	json_decref(peer->told);
	free(peer);
}

static void put_header(struct peer *peer, enum command command, size_t size)
{
	const struct header header = { htobe64(size), htobe32(command), 0 };

	buffer_append(&peer->commands, &header, sizeof(header));
}

static void put_number(struct peer *peer, uint32_t number)
{
	number = htobe32(number);
	buffer_append(&peer->commands, &number, sizeof(number));
}

static void put_name(struct peer *peer, const char *name)
{
	char padded[NAME_SIZE] = "";

	memcpy(padded, name, strnlen(name, NAME_SIZE - 1));
	buffer_append(&peer->commands, padded, sizeof(padded));
}

static void put_enable(struct peer *peer, const struct rule *rule, const struct buffer *filter)
{
	const size_t size =
		filter->size && agent_wants_filters(peer->domain) ? filter->size + 1 : 0;

	put_header(peer, COMMAND_ENABLE, 3 * sizeof(uint32_t) + NAME_SIZE + size);
	put_number(peer, (uint32_t)(rule->has_level ? rule->level : INT32_MIN));
	put_number(peer, rule->level_only  ? LEVEL_SINGLE
			 : rule->has_level ? LEVEL_RANGE
					   : LEVEL_ALL);
	put_name(peer, rule->pattern);
	put_number(peer, (uint32_t)size);
	if (size)
		buffer_append(&peer->commands, filter->data, size);
}

/* Adds the rule to `wanted`, and enables it if the agent lacks it. Equal rules count as one. */
static bool want_rule(struct peer *peer, json_t *wanted, const struct rule *rule)
{
	AUTO_BUFFER struct buffer filter = { 0 };
	AUTO_BUFFER struct buffer key = { 0 };
	struct error error;

	if (!domain_provider.write_filter(rule, &filter, &error))
		return false;
	buffer_printf(&key, "%zu %s%s", filter.size, filter.data ?: "", rule->pattern);
	if (filter.failed || key.failed)
		return false;
	if (!json_object_get(wanted, key.data) && !json_object_get(peer->told, key.data))
		put_enable(peer, rule, &filter);
	return !json_object_set_new_nocheck(wanted, key.data, json_string(rule->pattern));
}

/* Sessions that are not active count, so that `start` finds the agents ready. */
static bool want_session(struct peer *peer, json_t *wanted, const struct selection *selection)
{
	const struct channel *channel = selection_channel(selection, false, peer->domain->channel);

	if (!channel || !channel->enabled ||
	    !tracker_accepts(&selection->trackers[TRACK_VUID], peer->uid))
		return true;
	LIST_FOR_EACH(rule, channel->rules)
		if (rule->enabled && rule->domain && !want_rule(peer, wanted, rule))
			return false;
	return true;
}

/* An agent counts enables against disables. The former go first, so that it never pauses. */
static bool put_changes(struct peer *peer, const struct daemon *daemon)
{
	AUTO_JSON json_t *wanted = json_object();
	const json_t *name;
	const char *key;

	LIST_FOR_EACH(session, daemon->sessions)
		if (!want_session(peer, wanted, &session->selection))
			return false;
	json_object_foreach(peer->told, key, name) {
		if (json_object_get(wanted, key))
			continue;
		put_header(peer, COMMAND_DISABLE, NAME_SIZE);
		put_name(peer, json_string_value(name));
	}
	if (!peer->told)
		put_header(peer, COMMAND_REGISTRATION_DONE, 0);
	json_decref(TAKE(peer->told, json_incref(wanted)));
	return peer->told;
}

static bool refill(struct peer *peer, const struct daemon *daemon)
{
	buffer_free(&peer->commands);
	peer->commands = (struct buffer){ 0 };
	peer->sent = peer->command_end = 0;
	if (TAKE(peer->outdated, false) && !put_changes(peer, daemon))
		return false;
	if (peer->list_wanted)
		put_header(peer, COMMAND_LIST, 0);
	return !peer->commands.failed;
}

static void begin_command(struct peer *peer)
{
	struct header header;

	memcpy(&header, peer->commands.data + peer->sent, sizeof(header));
	peer->command_end += sizeof(header) + be64toh(header.size);
	if (be32toh(header.command) == COMMAND_LIST)
		await(peer, AWAIT_LIST_HEADER, 3 * sizeof(uint32_t));
	else if (be32toh(header.command) != COMMAND_REGISTRATION_DONE)
		await(peer, AWAIT_STATUS, sizeof(uint32_t));
}

/* One command at a time: Python's agent hangs up if one arrives in parts, as from a full socket. */
static bool send_due(struct peer *peer, const struct daemon *daemon)
{
	for (;;) {
		if (peer->sent == peer->command_end) {
			if (peer->awaited)
				return true;
			if (peer->sent == peer->commands.size && !refill(peer, daemon))
				return false;
			if (!peer->commands.size) {
				peer->late = false;
				return true;
			}
			begin_command(peer);
		}

		const ssize_t count = send(peer->fd, peer->commands.data + peer->sent,
					   peer->command_end - peer->sent, MSG_NOSIGNAL);
		if (count < 0)
			return errno == EAGAIN;
		peer->sent += (size_t)count;
	}
}

static void keep_names(struct peer *peer, const char *names, size_t size)
{
	const size_t before = peer->loggers.size;

	peer->loggers_cut |=
		before + size > MAX_LIST_KEPT || all_lists_size + size > MAX_ALL_LISTS_KEPT;
	if (!peer->loggers_cut)
		buffer_append(&peer->loggers, names, size);
	peer->loggers_cut |= peer->loggers.failed;
	all_lists_size += peer->loggers.size - before;
}

static bool take_answer(struct peer *peer)
{
	const uint32_t first = be32toh(peer->answer[0]), second = be32toh(peer->answer[1]);

	switch (TAKE(peer->awaited, AWAIT_NOTHING)) {
	case AWAIT_REGISTRATION:
		peer->domain = agent_domain(first);
		peer->pid = second;
		peer->outdated = true;
		return peer->domain && be32toh(peer->answer[2]) == PROTOCOL_MAJOR;
	case AWAIT_LIST_HEADER:
		forget_loggers(peer);
		peer->list_wanted = second;
		if (second)
			await(peer, AWAIT_LIST_NAMES, second);
		return first == STATUS_SUCCESS && second <= MAX_LIST_SENT;
	case AWAIT_LIST_NAMES:
		peer->list_wanted = false;
		return true;
	default:
		return true;
	}
}

static bool receive(struct peer *peer)
{
	char data[16384];
	const size_t missing = peer->awaited ? peer->expected - peer->received : 1;
	const ssize_t count = recv(peer->fd, data, SMALLER(missing, sizeof(data)), 0);

	if (count < 0)
		return errno == EAGAIN;
	/* An agent speaks only when it is asked. */
	if (!count || !peer->awaited)
		return false;
	if (peer->awaited == AWAIT_LIST_NAMES)
		keep_names(peer, data, (size_t)count);
	else
		memcpy((char *)peer->answer + peer->received, data, (size_t)count);
	peer->received += (size_t)count;
	return peer->received < peer->expected || take_answer(peer);
}

short peer_events(const struct peer *peer)
{
	return peer->sent < peer->command_end ? POLLIN | POLLOUT : POLLIN;
}

bool peer_advance(struct peer *peer, const struct daemon *daemon, bool readable)
{
	return (!readable || receive(peer)) && send_due(peer, daemon);
}

bool peer_is_busy(const struct peer *peer)
{
	return peer->domain && (peer->outdated || peer->list_wanted || peer->awaited ||
				peer->sent < peer->commands.size);
}

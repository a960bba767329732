/* The messages of LTTng's live protocol. Integers are big-endian. */
#pragma once

#include <stdint.h>

#define PACKED __attribute__((packed))

enum {
	LIVE_MAJOR = 2,
	LIVE_MINOR = 4,
};

enum live_command {
	LIVE_CONNECT = 1,
	LIVE_LIST_SESSIONS,
	LIVE_ATTACH,
	LIVE_NEXT_INDEX,
	LIVE_GET_PACKET,
	LIVE_GET_METADATA,
	LIVE_NEW_STREAMS,
	LIVE_CREATE_SESSION,
	LIVE_DETACH,
	LIVE_COMMANDS
};

/* Every command's status of success is the same. */
enum {
	LIVE_OK = 1,

	ATTACH_ALREADY = 2,
	ATTACH_UNKNOWN = 3,
	ATTACH_BAD_SEEK = 5,
	ATTACH_NOT_CREATED = 6,

	DETACH_UNKNOWN = 2,

	INDEX_RETRY = 2,
	INDEX_CLOSED = 3,
	INDEX_ERROR = 4,
	INDEX_IDLE = 5,

	PACKET_ERROR = 3,

	METADATA_NONE = 2,

	STREAMS_NONE = 2,
	STREAMS_ERROR = 3,
	STREAMS_CLOSED = 4,
};

enum {
	FLAG_NEW_METADATA = 1,
	FLAG_NEW_STREAMS = 2,

	CONNECTION_FOR_COMMANDS = 1,

	FROM_BEGINNING = 1,
	FROM_NEWEST = 2,
};

struct PACKED live_header {
	uint64_t size;
	uint32_t command, version;
};

struct PACKED live_greeting {
	uint64_t viewer;
	uint32_t major, minor, type;
};

union live_request {
	struct live_greeting greeting;
	uint64_t id;
	struct PACKED {
		uint64_t session, unused;
		uint32_t from;
	} attach;
	struct PACKED {
		uint64_t stream, offset;
		uint32_t size;
	} packet;
};

struct PACKED live_listing {
	uint64_t id;
	uint32_t timer_us, viewers, streams;
	char hostname[64];
	char name[255];
};

struct PACKED live_stream {
	uint64_t id, trace;
	uint32_t is_metadata;
	char path[4096];
	char name[255];
};

struct PACKED live_index {
	uint64_t offset, packet_bits, content_bits, begin, end, discarded, stream_class;
	uint32_t status, flags;
};

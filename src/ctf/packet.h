/* The packet and event headers that furrow writes, each beside its declaration. */
#pragma once

#include <stdint.h>

#define CTF_MAGIC UINT32_C(0xc1fc1fc1)

enum {
	CTF_FORMAT_VERSION = 1,
	/* A killed write ends on a multiple of this, so no packet crosses one. */
	CTF_PAGE = 4096,
};

struct __attribute__((packed)) ctf_packet_header {
	uint32_t magic;
	uint32_t stream_class;
	uint32_t stream_instance;
	uint64_t begin;
	uint64_t end;
	uint32_t content_bits;
	uint32_t packet_bits;
	uint64_t sequence;
	uint64_t discarded;
	uint32_t cpu;
};

/* An event's header is a byte of id and 24 bits of time, unless that byte is one of these. */
enum {
	CTF_ID_MEDIUM = 254,   /* 16 bits of id and 24 of time follow. */
	CTF_ID_EXTENDED = 255, /* 32 bits of id and 64 of time follow. */
	CTF_SHORT_TIME_BITS = 24,
	CTF_COMPACT_HEADER = 4,
	CTF_MEDIUM_HEADER = 6,
	CTF_EXTENDED_HEADER = 13,
};

#define CTF_PACKET_HEADER_DECLARATION \
	"\tpacket.header := struct {\n" \
	"\t\tuint32_t magic;\n" \
	"\t\tuint32_t stream_id;\n" \
	"\t\tuint32_t stream_instance_id;\n" \
	"\t};\n"

/* babeltrace 1.5 aborts on an integer of 24 bits that is declared as aligned to bytes. */
#define CTF_PACKET_DECLARATIONS \
	"typealias integer { size = 24; align = 1; signed = false; " \
	"map = clock.monotonic.value; } := short_time_t;\n" \
	"typealias integer { size = 64; align = 8; signed = false; " \
	"map = clock.monotonic.value; } := full_time_t;\n\n" \
	"struct packet_context {\n" \
	"\tfull_time_t timestamp_begin;\n" \
	"\tfull_time_t timestamp_end;\n" \
	"\tuint32_t content_size;\n" \
	"\tuint32_t packet_size;\n" \
	"\tuint64_t packet_seq_num;\n" \
	"\tuint64_t events_discarded;\n" \
	"\tuint32_t cpu_id;\n" \
	"};\n\n" \
	"struct event_header {\n" \
	"\tenum : uint8_t { compact = 0 ... 253, medium = 254, extended = 255 } id;\n" \
	"\tvariant <id> {\n" \
	"\t\tstruct { short_time_t timestamp; } compact;\n" \
	"\t\tstruct { uint16_t id; short_time_t timestamp; } medium;\n" \
	"\t\tstruct { uint32_t id; full_time_t timestamp; } extended;\n" \
	"\t} v;\n" \
	"} align(8);\n\n"

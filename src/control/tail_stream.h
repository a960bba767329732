/*
 * What follows the reply to a `tail` request: frames in the machine's byte order, each a header
 * and a payload. docs/protocol.md describes them.
 */
#pragma once

#include <stdint.h>

enum tail_frame_kind {
	TAIL_METADATA = 1, /* A trace's number in 32 bits, and all its CTF metadata. */
	TAIL_EVENT,	   /* struct tail_event, and the event's contexts and fields. */
	TAIL_MARK,	   /* A time in 64 bits, up to which all events have been sent. */
	TAIL_FORGET,	   /* The number of a trace that has no more events. */
	TAIL_LOSS,	   /* struct tail_loss. */
	TAIL_END,
};

struct tail_frame {
	uint32_t kind;
	uint32_t size; /* Of the payload. */
};

struct tail_event {
	uint64_t time; /* CLOCK_MONOTONIC. */
	uint32_t trace;
	uint32_t stream_class;
	uint32_t id;
	uint32_t cpu;
};

/* Since the last such frame. */
struct tail_loss {
	uint64_t missed;      /* Events for which this tail's queue had no room. */
	uint64_t lost;	      /* Events that the session itself lost. */
	uint64_t overwritten; /* Sub-buffers that writers reused before they were read. */
};

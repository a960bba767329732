/* Packets from a peer, and the ways in which they go into a stream file. Any thread. */
#pragma once

#include "relay/change.h"

/* Whether a CHANGE_PACKETS is what change.h says it is. */
bool stream_check(const struct change *change, struct error *error);

/*
 * Writes it to a file of `size` bytes, which is at least its offset. If it is more, the change is a
 * replay. On failure errno is set, and the file ends with a whole packet.
 */
bool stream_write(int fd, uint64_t size, const struct change *change);

/*
 * Fills an empty file up to the change's offset with empty packets, which are mostly holes. They
 * stand for those that somebody removed, and readers report the jump in their numbers.
 */
bool stream_fill_gap(int fd, const struct change *change);

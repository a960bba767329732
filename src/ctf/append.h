/* Adds packets to a stream file so that it reads at every instant, a kill included. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * `offset` is the file's end. `packets` is whole packets of which none crosses a page of the file,
 * or else one packet of whole pages that starts on one. On failure errno is set, and the caller
 * cuts the file back.
 */
bool ctf_append_packets(int fd, uint64_t offset, const void *packets, size_t size);

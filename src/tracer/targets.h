/*
 * The long way to a ring, which serves every event: any number of channels, any context, a new
 * stride, a full ring. Any thread that has entered the route, and signal handlers; keeps errno.
 */
#pragma once

#include "tracer/route.h"
#include "tracer/thread.h"

/* Records or counts the event for each open target. The route's own selector is the caller's. */
void targets_write(struct thread *self, const struct route *route, const void *ip,
		   const void *scalars, const struct furrow_piece *pieces);

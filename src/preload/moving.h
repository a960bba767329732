/*
 * realloc() frees a block before its event can be recorded. Whoever is given that block meanwhile
 * waits for the event, so that the trace never shows one address with two owners. Any thread.
 * Waits are bounded, since the other thread may be stopped, or lost in a fork.
 */
#pragma once

/* Around realloc() and its event. */
void moving_begin(const void *block);
void moving_end(const void *block);

/* Before recording that `block` was allocated. */
void moving_await(const void *block);

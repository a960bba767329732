/*
 * A stack for signals in each thread, without which no handler runs after a stack overflow. This
 * module replaces pthread_create() and thrd_create(), so that a new thread has one from its start.
 */
#pragma once

#include <stdbool.h>

/* Gives the calling thread one, unless it has any. False with errno set. */
bool crash_stacks_equip(void);

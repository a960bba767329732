/* What furrow-crash-helper needs of the tracer, which is linked into it. One thread, once. */
#pragma once

#include "shm/context.h"
#include "tracer/crash_hook.h"

/*
 * Writes furrow:crash for another process, into the traces of the enclosing `furrow record`
 * commands. The field procname gets this process's name. False if memory ran out.
 */
bool tracer_record_crash_of(const struct identity *thread, const struct crash_facts *facts);

/* Writes the event furrow:crash for a program that has no libfurrow to do it. */
#pragma once

#include "crash/helper/program.h"

bool crash_stand_in(const struct crash_program *program, struct error *error);

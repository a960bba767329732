/* The relay's standard error. Any thread. */
#pragma once

/*
 * Prints one line, with whatever could steer a terminal escaped. It never waits: lines that the
 * reader has no room for, or that come too fast, are counted instead.
 */
void relay_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

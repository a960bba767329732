/*
 * The way into tracefs: the system's mount, or one of this process alone that is attached nowhere
 * and ends with it. Any thread that has the daemon's own credentials.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * The top of tracefs, good for the life of the process; libtracefs is pointed at it too. Null, with
 * what is missing, if this process cannot trace the kernel.
 */
const char *kernel_tracefs_path(struct error *error);

/* Opens a file of tracefs by its path from the top. Returns -1 and sets errno. */
int kernel_tracefs_open(const char *name, int flags);

/* These append a whole file, and set errno. After success, text->data is a string. */
bool kernel_file_read(int directory, const char *file, struct buffer *text);
bool kernel_tracefs_read(const char *name, struct buffer *text);

/* Linux's fatal signals in words, for the handler and its helper. Async-signal-safe. */
#pragma once

#include "crash/format.h"
#include "crash/request.h"

/* What `code` means for `signal`. Null if it is unknown, or says that a process sent it. */
const char *crash_signal_words(int signal, int code);

/* "SIGSEGV (11), address not mapped, at 0x0". `pid` is the process that got it. */
void crash_signal_format(struct crash_text *text, const struct crash_fault *fault, int pid);

/* The report on standard error. One thread at a time. */
#pragma once

#include "crash/windows/threads.h"

/* The program's file name, without its folder. */
const char *crash_program_name(void);

/* Needs neither the heap nor dbghelp. */
void crash_print_heading(const struct crash_cause *cause);

/* Between crash_stacks_open() and crash_stacks_close(). */
void crash_print_threads(const struct crash_threads *threads);

/* For when dbghelp fails: the crashed thread prints its own addresses, with little stack. */
void crash_print_addresses(const struct crash_cause *cause, const char *why);

/* One line, of `words` and then `name`, which is escaped. */
void crash_print_note(const char *words, const char *name);

/*
 * Crash reports: when the program dies of a fatal signal (on Windows, of an unhandled exception or
 * abort), standard error gets the cause and the stacks, with functions, files and lines.
 *
 * Link with `pkg-config --libs furrow-crash`. It needs neither libfurrow nor a daemon.
 */
#ifndef FURROW_CRASH_H
#define FURROW_CRASH_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Installs the handlers, in front of those the program already has. Any thread may call it, but
 * not from a signal handler. Calling it again changes the folder.
 *
 * `report_folder` gets a JSON report of the crash; the string is copied. If it is null,
 * $FURROW_CRASH_DIR names the folder, and without that no JSON is written.
 *
 * Returns 0, or -1 with errno set.
 */
int furrow_crash_install(const char *report_folder);

#ifdef __cplusplus
}
#endif

#endif

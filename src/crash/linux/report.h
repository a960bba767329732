/* Makes the report of one crash. Async-signal-safe; call with every signal blocked. */
#pragma once

#include <signal.h>
#include <ucontext.h>

/* For the thread whose turn it is. */
void crash_report(const siginfo_t *info, const ucontext_t *context);

/* For that thread when it faults in crash_report(), which goes on with its next step. */
_Noreturn void crash_report_skip_step(void);

/* For a thread that waits for its turn, as often as it likes: the helper shows its fault too. */
void crash_report_join(const siginfo_t *info, const ucontext_t *context);

/* For that thread when it has waited enough. */
void crash_report_leave(const ucontext_t *context);

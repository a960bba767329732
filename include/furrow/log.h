/* Private: the binary interface of FURROW_LOG. */
#ifndef FURROW_LOG_H
#define FURROW_LOG_H

#include <furrow/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One for each level up to FURROW_INFO, and one for FURROW_DEBUG. */
#define FURROW_LOG_EVENTS_ 8

/* Each executable or library has its own, so that testing a level is one load. Starts as zeros. */
struct furrow_log_events {
	struct furrow_event events[FURROW_LOG_EVENTS_];
	struct furrow_event *table[FURROW_LOG_EVENTS_];
};

/* Fills in `log` and registers its table. Calls nest; furrow_unregister(log->table) undoes one. */
FURROW_EXPORT void furrow_log_register(unsigned abi_version, struct furrow_log_events *log);

/* Records a message as one of those events. Keeps errno. */
FURROW_EXPORT void furrow_log_emit(struct furrow_event *event, const char *file, int line,
				   const char *function, const char *format, ...)
	__attribute__((format(printf, 5, 6)));

#ifdef __cplusplus
}
#endif

#endif

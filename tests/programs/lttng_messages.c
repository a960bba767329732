/* Prints through tracef and tracelog. Builds as C and as C++, for furrow and for LTTng. */
#include <errno.h>

#include <lttng/tracef.h>
#include <lttng/tracelog.h>
#include <lttng/ust-fork.h>
#include <lttng/ust-thread.h>
#include <lttng/ust-version.h>

#define AT(level) lttng_ust_tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_##level, "at %s", #level)

__attribute__((format(printf, 1, 2))) static void both(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	lttng_ust_vtracef(format, arguments);
	va_end(arguments);
	va_start(arguments, format);
	lttng_ust_vtracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_NOTICE, format, arguments);
	va_end(arguments);
}

int main(void)
{
	sigset_t signals;
	int evaluated = 0;

	lttng_ust_init_thread();
	lttng_ust_before_fork(&signals);
	lttng_ust_after_fork_parent(&signals);
	lttng_ust_after_setuid();

	errno = ENOENT;
	tracef("plain");
	tracef("%s", "");
	lttng_ust_tracef("%d.%d", LTTNG_UST_MAJOR_VERSION, LTTNG_UST_MINOR_VERSION + evaluated++);
	for (int width = 1022; width < 1026; width++)
		both("%*d", width, 1);
	both("%9000s", "long");
	both("%8000s%c%s", "cut", 0, "off");
	AT(EMERG);
	AT(ALERT);
	AT(CRIT);
	AT(ERR);
	AT(WARNING);
	AT(NOTICE);
	AT(INFO);
	AT(DEBUG_SYSTEM);
	AT(DEBUG_PROGRAM);
	AT(DEBUG_PROCESS);
	AT(DEBUG_MODULE);
	AT(DEBUG_UNIT);
	AT(DEBUG_FUNCTION);
	AT(DEBUG_LINE);
	AT(DEBUG);
#ifdef REAL_LTTNG
	tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_INFO, "%s", "old");
#else
#line 58
	tracelog(TRACE_INFO, "%s", "old");
#endif
	printf("%d %d", evaluated, errno == ENOENT);
	return 0;
}

/* Private: the binary interface of libfurrow-lttng, which these headers need beside libfurrow. */
#ifndef FURROW_LTTNG_ABI_H
#define FURROW_LTTNG_ABI_H

#include <stdarg.h>

#include <furrow/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FURROW_LTTNG_LIBRARY "libfurrow-lttng.so.1"

/*
 * An executable or library with sites has an ELF note of this owner and type. It holds two 32-bit
 * offsets, each counted from itself: to the first site, and past the last.
 */
#define FURROW_LTTNG_NOTE_OWNER "furrow"
#define FURROW_LTTNG_NOTE_SITES 1

typedef void furrow_lttng_function(void);

/* A tracepoint with dynamic linkage, as the code that calls it has it. */
struct furrow_lttng_site {
	const char *name;
	const char *signature; /* The types of its arguments. */
	int *enabled;
	int ready; /* From its module's constructor to its destructor. */

	/* libfurrow-lttng writes the rest, which starts as zeros. */
	const struct furrow_lttng_linker *linker;
	struct furrow_lttng_gate *gate;
	furrow_lttng_function *probe;
	struct furrow_lttng_offer *offer;
	struct furrow_lttng_site *next;
};

/* A probe, as its provider has it. */
struct furrow_lttng_offer {
	struct furrow_event *event;
	const char *signature;
	furrow_lttng_function *probe;
	struct furrow_lttng_site *sites; /* libfurrow-lttng's. */
};

/* Callers are not linked to libfurrow-lttng, and so reach it through this. It never unloads. */
struct furrow_lttng_linker {
	void (*link)(struct furrow_lttng_site *begin, struct furrow_lttng_site *end);
	void (*unlink)(struct furrow_lttng_site *site);
	/* Unless it gives null, the site's probe stays loaded until leave(). Signal-safe. */
	int *(*enter)(struct furrow_lttng_site *site);
	void (*leave)(int *ticket);
};

FURROW_EXPORT extern const struct furrow_lttng_linker furrow_lttng_linker_1;

/* A provider was loaded, or is going. Only the first call for each `begin` does anything. */
FURROW_EXPORT void furrow_lttng_provide(struct furrow_lttng_offer *const *begin,
					struct furrow_lttng_offer *const *end);
FURROW_EXPORT void furrow_lttng_withdraw(struct furrow_lttng_offer *const *begin);

/* Tells the offer's sites whether its event is enabled. */
FURROW_EXPORT void furrow_lttng_announce(struct furrow_lttng_offer *offer);

/* The events of tracelog have the numbers of their levels, and that of tracef follows. */
#define FURROW_LTTNG_TRACEF 15
FURROW_EXPORT extern int furrow_lttng_messages_enabled[FURROW_LTTNG_TRACEF + 1];

/* These keep errno. */
FURROW_EXPORT void furrow_lttng_print(unsigned event, const char *file, int line,
				      const char *function, const char *format, ...)
	__attribute__((format(printf, 5, 6)));
FURROW_EXPORT void furrow_lttng_vprint(unsigned event, const char *file, int line,
				       const char *function, const char *format, va_list arguments)
	__attribute__((format(printf, 5, 0)));

/* Weak, since a file that prints nothing may include the headers without the library. */
FURROW_EXPORT void furrow_lttng_messages_register(void) __attribute__((weak));

#ifdef __cplusplus
}
#endif

#endif

/* Private: what the macros of <furrow.h> expand to under FURROW_DISABLE. Types are still checked.
 */
#ifndef FURROW_DISABLED_H
#define FURROW_DISABLED_H

#include <furrow/declare.h>

/* clang-format off */

/* Only the type of the function is left. Calls go through a null pointer, in dead code. */
#define FURROW_EVENT_(level, provider, name, chain) \
	typedef void FURROW_NAME_(call, provider, name)(FURROW_PARAMETERS_(chain));
#define FURROW_SPAN_(level, provider, name, chain) \
	FURROW_EVENT_(level, provider, name##_begin, chain) \
	FURROW_EVENT_(level, provider, name##_end, )
#define FURROW_LABELS_(list, ...) struct list

#define FURROW_ENABLED_(provider, name) (0 && sizeof(FURROW_NAME_(call, provider, name) *))
#define FURROW_TRACE_(provider, name, ...) \
	do { \
		FURROW_NAME_(call, provider, name) *const furrow_never_ = FURROW_NULL_; \
		if (0) \
			furrow_never_(__VA_ARGS__); \
	} while (0)
#define FURROW_SCOPE_(provider, name, ...) FURROW_TRACE_(provider, name##_begin, __VA_ARGS__)
#define FURROW_LOG_(level, ...) \
	do { \
		if (0) \
			furrow_check_format_(level, __VA_ARGS__); \
	} while (0)

__attribute__((format(printf, 2, 3), unused))
static inline void furrow_check_format_(int furrow_level_, const char *furrow_format_, ...)
{
	(void)furrow_level_;
	(void)furrow_format_;
}

/* clang-format on */

#endif

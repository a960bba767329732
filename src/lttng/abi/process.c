/* The rest of liblttng-ust.so.1: what a program or a helper says about its process. */
#include <signal.h>
#include <string.h>

#include "config.h"
#include "lttng/abi/debug.h"
#include "lttng/abi/readers.h"

/* Programs look this up to learn whether a tracer is there. */
FURROW_EXPORT int lttng_ust_loaded = 1;

static __attribute__((constructor(101))) void introduce(void)
{
	static const char *const plugins[] = { "LTTNG_UST_CLOCK_PLUGIN",
					       "LTTNG_UST_GETCPU_PLUGIN" };

	debug("liblttng-ust.so.1 is furrow " FURROW_VERSION "; `furrow doctor %d` tells more",
	      getpid());
	for (size_t i = 0; i < COUNT_OF(plugins); i++)
		if (*(secure_getenv(plugins[i]) ?: ""))
			complain("%s has no effect: furrow loads no plugins", plugins[i]);
}

FURROW_EXPORT void lttng_ust_init_thread(void)
{
	lttng_ust_urcu_register();
}

FURROW_EXPORT void lttng_ust_context_procname_reset(void)
{
	furrow_thread_renamed();
}

FURROW_EXPORT const char *lttng_ust_strerror(int code)
{
	return strerrordesc_np(code < 0 ? -code : code) ?: "Unknown error";
}

/* libfurrow notices a fork by itself. Callers count on the signals being held meanwhile. */
FURROW_EXPORT void lttng_ust_before_fork(sigset_t *saved)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, saved);
}

FURROW_EXPORT void lttng_ust_after_fork_parent(sigset_t *saved)
{
	pthread_sigmask(SIG_SETMASK, saved, NULL);
}

FURROW_EXPORT void lttng_ust_after_fork_child(sigset_t *saved)
{
	pthread_sigmask(SIG_SETMASK, saved, NULL);
}

/* The Java agent gives up unless it gets a handle. No channel asks for its contexts. */
FURROW_EXPORT void *lttng_ust_context_provider_register(void *provider)
{
	return provider;
}

/* These announce changes that libfurrow needs no word of. Their arguments go unread. */
#define NOTHING_TO_DO(name) \
	FURROW_EXPORT void name(void) \
	{ \
	}

NOTHING_TO_DO(lttng_ust_context_provider_unregister)
NOTHING_TO_DO(lttng_ust_after_setns)
NOTHING_TO_DO(lttng_ust_after_unshare)
NOTHING_TO_DO(lttng_ust_after_setuid)
NOTHING_TO_DO(lttng_ust_after_setgid)
NOTHING_TO_DO(lttng_ust_after_seteuid)
NOTHING_TO_DO(lttng_ust_after_setegid)
NOTHING_TO_DO(lttng_ust_after_setreuid)
NOTHING_TO_DO(lttng_ust_after_setregid)
NOTHING_TO_DO(lttng_ust_after_setresuid)
NOTHING_TO_DO(lttng_ust_after_setresgid)
NOTHING_TO_DO(lttng_ust_dl_update)
NOTHING_TO_DO(lttng_ust_libc_wrapper_malloc_ctor)

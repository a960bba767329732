/*
 * The instrumentation interface of LTTng-UST 2.13, on furrow.
 *
 * Wherever a provider's header is included, each event declares a flag and a probe function.
 * <lttng/tracepoint-event.h> defines them, in the one file that creates the probes.
 */
#ifndef FURROW_LTTNG_TRACEPOINT_H
#define FURROW_LTTNG_TRACEPOINT_H

/* Programs written for LTTng count on getting these. */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

/* A provider's header may be all inside extern "C". */
#ifdef __cplusplus
extern "C++" {
#include <type_traits>
}
#endif

#include <furrow/abi.h>
#include <furrow/macros.h>
#include <lttng/furrow-fields.h>
#include <lttng/ust-api-compat.h>
#include <lttng/ust-compiler.h>
#include <lttng/ust-config.h>

#if LTTNG_UST_COMPAT_API(0)
#include <lttng/furrow-old-names.h>
#endif

enum {
	LTTNG_UST_TRACEPOINT_LOGLEVEL_EMERG = 0,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_ALERT = 1,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_CRIT = 2,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_ERR = 3,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_WARNING = 4,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_NOTICE = 5,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_INFO = 6,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_SYSTEM = 7,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_PROGRAM = 8,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_PROCESS = 9,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_MODULE = 10,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_UNIT = 11,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_FUNCTION = 12,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_LINE = 13,
	LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG = 14,
};

/* clang-format off */

/* The calls take: provider, name, arguments... */
#define lttng_ust_tracepoint(...) FURROW_LTTNG_TRACE_(__VA_ARGS__, 0)
#define lttng_ust_do_tracepoint(...) FURROW_LTTNG_CALL_(__VA_ARGS__, 0)
#define lttng_ust_tracepoint_enabled(provider, name) \
	FURROW_IS_ON_(FURROW_LTTNG_NAME_(enabled, provider, name))

#define LTTNG_UST_TP_ARGS(...) __VA_ARGS__
#define LTTNG_UST_TP_FIELDS(...) __VA_ARGS__
#define LTTNG_UST_TP_ENUM_VALUES(...) __VA_ARGS__

#define LTTNG_UST_TRACEPOINT_EVENT(provider, name, arguments, fields) \
	FURROW_ASSERT_(FURROW_LTTNG_DO_(SOUND_)((arguments), fields), FURROW_LTTNG_ADVICE_); \
	FURROW_LTTNG_TRY_(EVENT_, (arguments), fields)(provider, name, (arguments), fields)
#define LTTNG_UST_TRACEPOINT_EVENT_CLASS(provider, name, arguments, fields) \
	FURROW_ASSERT_(FURROW_LTTNG_DO_(SOUND_)((arguments), fields), FURROW_LTTNG_ADVICE_); \
	FURROW_LTTNG_TRY_(CLASS_, (arguments), fields)(provider, name, (arguments), fields)
#define LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(class_provider, class_name, provider, name, arguments) \
	FURROW_ASSERT_(FURROW_LTTNG_DO_(SOUND_)((arguments), ), FURROW_LTTNG_ADVICE_); \
	FURROW_LTTNG_TRY_(INSTANCE_, (arguments), ) \
	(provider, name, (arguments), class_provider, class_name)
#define LTTNG_UST_TRACEPOINT_ENUM(provider, name, labels) \
	FURROW_LTTNG_DO_(ENUM_)(provider, name, labels)
#define LTTNG_UST_TRACEPOINT_LOGLEVEL(provider, name, value) \
	FURROW_LTTNG_DO_(SET_)(provider, name, level, value)
#define LTTNG_UST_TRACEPOINT_MODEL_EMF_URI(provider, name, uri) \
	FURROW_LTTNG_DO_(SET_)(provider, name, model_uri, uri)

/* What a declaration means depends on the pass over the provider's header. */
#define FURROW_LTTNG_DO_(what) FURROW_JOIN_(FURROW_LTTNG_PASS_, what)
#define FURROW_LTTNG_PASS_ FURROW_LTTNG_FIRST_PASS_

/* A faulty declaration becomes one assertion, and stubs that keep its call sites quiet. */
#define FURROW_LTTNG_TRY_(what, arguments, ...) \
	FURROW_LTTNG_DO_(FURROW_IF_CHAIN_(FURROW_LTTNG_UNPAIRED_ arguments __VA_ARGS__, what, \
					  FAULT_))
#define FURROW_LTTNG_DECLARE_FAULT_(provider, name, ...) \
	extern int FURROW_LTTNG_NAME_(enabled, provider, name); \
	void FURROW_LTTNG_NAME_(probe, provider, name)(FURROW_ANY_ARGUMENTS_);
#define FURROW_LTTNG_DECLARE_SOUND_(arguments, ...) \
	FURROW_IF_CHAIN_(FURROW_LTTNG_UNPAIRED_ arguments __VA_ARGS__, 1, 0)
#define FURROW_LTTNG_ADVICE_ \
	"put a comma between each type and its name, at most 10 arguments in TP_ARGS, " \
	"and only field macros in TP_FIELDS"

#define FURROW_LTTNG_DECLARE_EVENT_(provider, name, arguments, ...) \
	FURROW_EXTERN_ FURROW_LTTNG_VISIBILITY_ int FURROW_LTTNG_NAME_(enabled, provider, name); \
	FURROW_EXTERN_ FURROW_LTTNG_VISIBILITY_ void FURROW_LTTNG_NAME_(probe, provider, name)( \
		FURROW_LTTNG_EACH_(FURROW_LTTNG_PARAMETER_, arguments) uintptr_t);
#define FURROW_LTTNG_DECLARE_INSTANCE_ FURROW_LTTNG_DECLARE_EVENT_
#define FURROW_LTTNG_DECLARE_CLASS_(...)
#define FURROW_LTTNG_DECLARE_ENUM_(...)
#define FURROW_LTTNG_DECLARE_SET_(...)

/* The last argument of a probe is the address of the call site, or 0 for that of this call. */
#define FURROW_LTTNG_CALL_(provider, name, ...) \
	do { \
		FURROW_LTTNG_NAME_(probe, provider, name)(__VA_ARGS__); \
		FURROW_NO_TAIL_CALL_; \
	} while (0)
#define FURROW_LTTNG_TRACE_(provider, name, ...) \
	do { \
		if (lttng_ust_tracepoint_enabled(provider, name)) \
			FURROW_LTTNG_CALL_(provider, name, __VA_ARGS__); \
	} while (0)

/* A caller and a provider may both define a flag. In this section, AddressSanitizer allows that. */
#define FURROW_LTTNG_FLAG_ __attribute__((section("furrow_lttng_flags")))

#define FURROW_LTTNG_NAME_(what, provider, name) FURROW_LTTNG_NAME_NOW_(what, provider, name)
#define FURROW_LTTNG_NAME_NOW_(what, provider, name) furrow_lttng_##what##_##provider##___##name

/* `m` of each type and name in `arguments`, which is in parentheses. */
#define FURROW_LTTNG_EACH_(m, arguments) \
	FURROW_LTTNG_EACH_NOW_(FURROW_LTTNG_COUNT_ arguments, m, FURROW_SAME_ arguments)
#define FURROW_LTTNG_EACH_NOW_(count, ...) FURROW_JOIN_(FURROW_LTTNG_PAIRS_, count)(__VA_ARGS__)
#define FURROW_LTTNG_PARAMETER_(type, name) type name __attribute__((unused)),
#define FURROW_LTTNG_ARGUMENT_(type, name) name,
#define FURROW_LTTNG_SIGNATURE_(arguments) "" FURROW_LTTNG_EACH_(FURROW_LTTNG_TYPE_, arguments)
#define FURROW_LTTNG_TYPE_(type, name) #type ","
#define FURROW_LTTNG_TEXT_(word) FURROW_LTTNG_TEXT_NOW_(word)
#define FURROW_LTTNG_TEXT_NOW_(word) #word
#define FURROW_LTTNG_COUNT_(...) \
	FURROW_LTTNG_33RD_(__VA_ARGS__, 0_, 0_, 0_, 0_, 0_, 0_, 0_, 0_, 0_, 0_, \
			    0_, 0_, 20_, 0_, 18_, 0_, 16_, 0_, 14_, 0_, 12_, 0_, 10_, \
			    0_, 8_, 0_, 6_, 0_, 4_, 0_, 2_, 1_, ~)
#define FURROW_LTTNG_33RD_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, \
			   a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, \
			   a31, a32, a33, ...) a33
#define FURROW_LTTNG_PAIRS_1_(m, nothing)
#define FURROW_LTTNG_PAIRS_2_(m, type, name) m(type, name)
#define FURROW_LTTNG_PAIRS_4_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_2_(m, __VA_ARGS__)
#define FURROW_LTTNG_PAIRS_6_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_4_(m, __VA_ARGS__)
#define FURROW_LTTNG_PAIRS_8_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_6_(m, __VA_ARGS__)
#define FURROW_LTTNG_PAIRS_10_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_8_(m, __VA_ARGS__)
#define FURROW_LTTNG_PAIRS_12_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_10_(m, __VA_ARGS__)
#define FURROW_LTTNG_PAIRS_14_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_12_(m, __VA_ARGS__)
#define FURROW_LTTNG_PAIRS_16_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_14_(m, __VA_ARGS__)
#define FURROW_LTTNG_PAIRS_18_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_16_(m, __VA_ARGS__)
#define FURROW_LTTNG_PAIRS_20_(m, type, name, ...) m(type, name) FURROW_LTTNG_PAIRS_18_(m, __VA_ARGS__)

/* Nothing if the list is pairs, `void` or empty, and otherwise a bare word. */
#define FURROW_LTTNG_UNPAIRED_(...) \
	FURROW_SECOND_(FURROW_JOIN_(FURROW_LTTNG_UNPAIRED_, FURROW_LTTNG_COUNT_(__VA_ARGS__)) \
		       (__VA_ARGS__), , ~)
#define FURROW_LTTNG_UNPAIRED_0_(...) ~, faulty
#define FURROW_LTTNG_UNPAIRED_1_(word) ~, FURROW_SECOND_(FURROW_LTTNG_NONE_##word(), faulty, ~)
#define FURROW_LTTNG_NONE_() ~,
#define FURROW_LTTNG_NONE_void() ~,

/* clang-format on */

#endif

/* Each provider's header comes here, and a file may treat each provider in its own way. */
#ifndef FURROW_LTTNG_REREADING_

#undef FURROW_LTTNG_CREATED_
#undef FURROW_LTTNG_FIRST_PASS_
#undef FURROW_LTTNG_VISIBILITY_

/* As in LTTng, dynamic linkage lasts to the end of the file, even if its macros do not. */
#if defined(LTTNG_UST_TRACEPOINT_DEFINE) || defined(TRACEPOINT_DEFINE)
#if defined(LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE) || defined(TRACEPOINT_PROBE_DYNAMIC_LINKAGE)
#include <lttng/furrow-sites.h>
#endif
#endif

#if defined(FURROW_LTTNG_SITES_H) && !defined(LTTNG_UST_TRACEPOINT_CREATE_PROBES) && \
	!defined(TRACEPOINT_CREATE_PROBES)
#define FURROW_LTTNG_FIRST_PASS_ FURROW_LTTNG_DYNAMIC_
#else
#define FURROW_LTTNG_FIRST_PASS_ FURROW_LTTNG_DECLARE_
#endif

/* Without dynamic linkage the tracepoint is its probe, so it takes both macros to hide it. */
#if defined(LTTNG_UST_TRACEPOINT_HIDDEN_DEFINITION) && \
	(defined(FURROW_LTTNG_SITES_H) || \
	 defined(LTTNG_UST_TRACEPOINT_PROVIDER_HIDDEN_DEFINITION))
#define FURROW_LTTNG_VISIBILITY_ __attribute__((visibility("hidden")))
#else
#define FURROW_LTTNG_VISIBILITY_ FURROW_EXPORT
#endif

#endif

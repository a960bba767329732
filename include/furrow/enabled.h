/* Private: what the macros of <furrow.h> expand to. */
#ifndef FURROW_ENABLED_H
#define FURROW_ENABLED_H

#include <furrow/declare.h>
#include <furrow/fields.h>
#include <furrow/log.h>
#include <furrow/module.h>

/* clang-format off */

/*
 * Every file defines the event, and the linker keeps one. Its symbol spells out its fields, so
 * that files which disagree on them do not record each other's layout.
 */
#define FURROW_EVENT_(level, provider, name, chain) \
	static const struct furrow_field FURROW_NAME_(fields, provider, name)[] = \
		FURROW_DESCRIBE_(chain); \
	FURROW_C_LINKAGE_( \
		extern struct furrow_event FURROW_NAME_(event, provider, name) \
			__asm__("furrow." #provider "." #name FURROW_WALK_(FURROW_SIGN_A_ chain)) \
			FURROW_HIDDEN_; \
		struct furrow_event FURROW_NAME_(event, provider, name) = { \
			0, FURROW_NULL_, #provider ":" #name, FURROW_NAME_(fields, provider, name), \
			level, FURROW_NULL_, FURROW_NULL_ \
		};) \
	FURROW_LIST_(FURROW_NAME_(entry, provider, name), FURROW_NAME_(event, provider, name)) \
	__attribute__((noinline, unused, no_instrument_function)) \
	static void FURROW_NAME_(record, provider, name)(FURROW_PARAMETERS_(chain)) \
	{ \
		FURROW_RECORD_(&FURROW_NAME_(event, provider, name), __builtin_return_address(0), \
			       chain) \
	}
#define FURROW_SIGN_A_(shape, parameters, name, ...) "." #shape "." name FURROW_SIGN_B_
#define FURROW_SIGN_B_(shape, parameters, name, ...) "." #shape "." name FURROW_SIGN_A_
#define FURROW_SIGN_A_END_
#define FURROW_SIGN_B_END_

#define FURROW_LABELS_(list, ...) \
	static const struct furrow_label list[] __attribute__((unused)) = \
		{ __VA_ARGS__, FURROW_LAST_LABEL_ }

#define FURROW_ENABLED_(provider, name) FURROW_IS_ON_(FURROW_NAME_(event, provider, name).enabled)

#define FURROW_TRACE_(provider, name, ...) \
	do { \
		if (FURROW_ENABLED_(provider, name)) { \
			FURROW_NAME_(record, provider, name)(__VA_ARGS__); \
			FURROW_NO_TAIL_CALL_; \
		} \
	} while (0)

#define FURROW_SPAN_(level, provider, name, chain) \
	FURROW_EVENT_(level, provider, name##_begin, chain) \
	FURROW_EVENT_(level, provider, name##_end, ) \
	FURROW_INLINE_ void FURROW_NAME_(leave, provider, name)(const int *furrow_began_) \
	{ \
		if (__builtin_expect(*furrow_began_, 0)) \
			FURROW_TRACE_(provider, name##_end, 0); \
	}

#define FURROW_SCOPE_(provider, name, ...) \
	const int FURROW_JOIN_(furrow_scope_, __COUNTER__) \
		__attribute__((cleanup(FURROW_NAME_(leave, provider, name)), unused)) = \
		FURROW_ENABLED_(provider, name##_begin) \
			? (FURROW_NAME_(record, provider, name##_begin)(__VA_ARGS__), 1) : 0

/*
 * A log call leaves one byte in a section of its own, and the log events are registered only where
 * that section exists. A variable could not do it: gcc ignores its section inside a template.
 */
#define FURROW_LOG_(level, ...) \
	do { \
		struct furrow_event *const furrow_log_event_ = furrow_log_at_(level); \
		if (FURROW_IS_ON_(furrow_log_event_->enabled)) { \
			furrow_log_emit(furrow_log_event_, __FILE__, __LINE__, __func__, __VA_ARGS__); \
			__asm__ __volatile__(".pushsection furrow_logs, \"a" FURROW_KEEP_FLAG_ "\"\n" \
					     ".byte 0\n.popsection"); \
		} \
	} while (0)

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
FURROW_EXTERN_ const char __start_furrow_logs[] FURROW_HIDDEN_;
FURROW_C_LINKAGE_(
	extern struct furrow_log_events furrow_log_events_ FURROW_HIDDEN_;
	struct furrow_log_events furrow_log_events_;)

FURROW_INLINE_ struct furrow_event *furrow_log_at_(int furrow_level_)
{
	if (furrow_level_ > FURROW_INFO)
		return &furrow_log_events_.events[FURROW_LOG_EVENTS_ - 1];
	return &furrow_log_events_.events[furrow_level_ < 0 ? 0 : furrow_level_];
}

FURROW_RESERVED_BEGIN_

FURROW_AT_LOAD_ static void furrow_load_log_(void)
{
	if (__start_furrow_logs)
		furrow_log_register(FURROW_ABI_VERSION, &furrow_log_events_);
}

FURROW_AT_UNLOAD_ static void furrow_unload_log_(void)
{
	if (__start_furrow_logs)
		furrow_unregister(furrow_log_events_.table);
}

FURROW_RESERVED_END_

/* clang-format on */

#endif

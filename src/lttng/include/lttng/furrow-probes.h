/* Part of <lttng/tracepoint-event.h>: what declarations mean in the file that creates the probes.
 */
#ifndef FURROW_LTTNG_PROBES_H
#define FURROW_LTTNG_PROBES_H

#include <furrow/fields.h>
#include <furrow/module.h>
#include <lttng/furrow-abi.h>
#include <lttng/tracepoint.h>

/* clang-format off */

/* NOLINTBEGIN(bugprone-reserved-identifier) */
FURROW_EXTERN_ struct furrow_lttng_offer *__start_furrow_lttng_offers[] FURROW_HIDDEN_;
FURROW_EXTERN_ struct furrow_lttng_offer *__stop_furrow_lttng_offers[] FURROW_HIDDEN_;
/* NOLINTEND(bugprone-reserved-identifier) */

FURROW_RESERVED_BEGIN_

FURROW_AT_LOAD_ static void furrow_lttng_offers_load_(void)
{
	if (__start_furrow_lttng_offers)
		furrow_lttng_provide(__start_furrow_lttng_offers, __stop_furrow_lttng_offers);
}

/* Runs before the events are unregistered. */
__attribute__((destructor(101), no_instrument_function))
static void furrow_lttng_offers_unload_(void)
{
	if (__start_furrow_lttng_offers)
		furrow_lttng_withdraw(__start_furrow_lttng_offers);
}

FURROW_RESERVED_END_

/* clang-format on */

/* LTTng reads text only up to a terminator, so programs pass short strings for long fields. */
FURROW_INLINE_ void furrow_lttng_trim_(struct furrow_draft_ *furrow_draft)
{
	struct furrow_piece *furrow_last = &furrow_draft->pieces[furrow_draft->piece_count - 1];
	const char *furrow_text = FURROW_CAST_(const char *, furrow_last->data);
	const void *furrow_end;

	if (!furrow_text || furrow_last->size >= FURROW_ABSURD_COUNT_)
		return;
	/* Hides the size of the object, which the compiler would compare with the field's. */
	__asm__("" : "+r"(furrow_text));
	furrow_end = memchr(furrow_text, 0, furrow_last->size);
	if (furrow_end)
		furrow_last->size =
			FURROW_CAST_(size_t, FURROW_CAST_(const char *, furrow_end) - furrow_text);
}

/* clang-format off */

#define FURROW_ROW_TEXT_ARRAY_ FURROW_ROW_ARRAY_
#define FURROW_ROW_TEXT_SEQUENCE_ FURROW_ROW_SEQUENCE_
#define FURROW_ADD_TEXT_ARRAY_(...) FURROW_ADD_ARRAY_(__VA_ARGS__) furrow_lttng_trim_(&furrow_out_);
#define FURROW_ADD_TEXT_SEQUENCE_(...) \
	FURROW_ADD_SEQUENCE_(__VA_ARGS__) furrow_lttng_trim_(&furrow_out_);

/*
 * The second pass defines everything. Call sites may be in another library, so they test an
 * exported copy of `enabled`, and the event itself stays private to the one that registers it.
 */
#define FURROW_LTTNG_DEFINE_EVENT_(provider, name, arguments, chain) \
	static const struct furrow_field FURROW_LTTNG_NAME_(fields, provider, name)[] = \
		FURROW_DESCRIBE_(chain); \
	FURROW_LTTNG_PROBE_(provider, name, arguments, FURROW_LTTNG_NAME_(fields, provider, name)) \
	{ \
		FURROW_RECORD_(&FURROW_LTTNG_NAME_(event, provider, name), \
			       FURROW_LTTNG_CALLER_, chain) \
	}

/* Instances may be in another file than their class. */
#define FURROW_LTTNG_DEFINE_CLASS_(provider, name, arguments, chain) \
	FURROW_LTTNG_IMPORT_CLASS_(provider, name, arguments) \
	const struct furrow_field FURROW_LTTNG_NAME_(layout, provider, name)[] = \
		FURROW_DESCRIBE_(chain); \
	__attribute__((no_instrument_function)) FURROW_LTTNG_CLASS_(provider, name, arguments) \
	{ \
		FURROW_RECORD_(furrow_event_, furrow_ip_, chain) \
	}

#define FURROW_LTTNG_DEFINE_INSTANCE_(provider, name, arguments, class_provider, class_name) \
	FURROW_LTTNG_IMPORT_CLASS_(class_provider, class_name, arguments) \
	FURROW_LTTNG_PROBE_(provider, name, arguments, \
			    FURROW_LTTNG_NAME_(layout, class_provider, class_name)) \
	{ \
		FURROW_LTTNG_NAME_(class, class_provider, class_name)( \
			FURROW_LTTNG_EACH_(FURROW_LTTNG_ARGUMENT_, arguments) \
			&FURROW_LTTNG_NAME_(event, provider, name), FURROW_LTTNG_CALLER_); \
	}

#define FURROW_LTTNG_DEFINE_ENUM_(provider, name, ...) \
	static const struct furrow_label FURROW_LTTNG_NAME_(enum, provider, name)[] \
		__attribute__((unused)) = { __VA_ARGS__ FURROW_LAST_LABEL_ };
#define FURROW_LTTNG_DEFINE_SET_(...)
#define FURROW_LTTNG_DEFINE_SOUND_(...) 1
#define FURROW_LTTNG_DEFINE_FAULT_(provider, name, ...) \
	extern struct furrow_event FURROW_LTTNG_NAME_(event, provider, name);

#define FURROW_LTTNG_CALLER_ \
	(furrow_caller_ ? FURROW_CAST_(void *, furrow_caller_) : __builtin_return_address(0))

/*
 * An event, its flag, its offer to callers with dynamic linkage, and the head of its probe. The
 * offer names the probe by an alias, since the exported name may resolve to such a caller.
 */
#define FURROW_LTTNG_PROBE_(provider, name, arguments, fields) \
	FURROW_LTTNG_FLAG_ int FURROW_LTTNG_NAME_(enabled, provider, name); \
	static void FURROW_LTTNG_NAME_(changed, provider, name)(struct furrow_event *); \
	static struct furrow_event FURROW_LTTNG_NAME_(event, provider, name) = { \
		0, FURROW_NULL_, #provider ":" #name, fields, \
		LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_LINE, FURROW_NULL_, \
		FURROW_LTTNG_NAME_(changed, provider, name) \
	}; \
	FURROW_LIST_(FURROW_LTTNG_NAME_(entry, provider, name), \
		     FURROW_LTTNG_NAME_(event, provider, name)) \
	static __typeof__(FURROW_LTTNG_NAME_(probe, provider, name)) \
		FURROW_LTTNG_NAME_(own, provider, name) \
		__attribute__((alias(FURROW_LTTNG_TEXT_(FURROW_LTTNG_NAME_(probe, provider, name))))); \
	static struct furrow_lttng_offer FURROW_LTTNG_NAME_(offer, provider, name) = { \
		&FURROW_LTTNG_NAME_(event, provider, name), FURROW_LTTNG_SIGNATURE_(arguments), \
		FURROW_CAST_(furrow_lttng_function *, FURROW_LTTNG_NAME_(own, provider, name)), \
		FURROW_NULL_ \
	}; \
	static struct furrow_lttng_offer *FURROW_LTTNG_NAME_(listed, provider, name) \
		__attribute__((section("furrow_lttng_offers"), FURROW_KEEP_)) = \
		&FURROW_LTTNG_NAME_(offer, provider, name); \
	__attribute__((no_instrument_function)) \
	static void FURROW_LTTNG_NAME_(changed, provider, name)(struct furrow_event *furrow_event_) \
	{ \
		__atomic_store_n(&FURROW_LTTNG_NAME_(enabled, provider, name), \
				 furrow_event_->enabled, __ATOMIC_RELAXED); \
		furrow_lttng_announce(&FURROW_LTTNG_NAME_(offer, provider, name)); \
	} \
	__attribute__((noinline, no_instrument_function)) \
	void FURROW_LTTNG_NAME_(probe, provider, name)( \
		FURROW_LTTNG_EACH_(FURROW_LTTNG_PARAMETER_, arguments) \
		uintptr_t furrow_caller_)

#define FURROW_LTTNG_CLASS_(provider, name, arguments) \
	void FURROW_LTTNG_NAME_(class, provider, name)( \
		FURROW_LTTNG_EACH_(FURROW_LTTNG_PARAMETER_, arguments) \
		struct furrow_event *furrow_event_, const void *furrow_ip_)
#define FURROW_LTTNG_IMPORT_CLASS_(provider, name, arguments) \
	FURROW_EXTERN_ FURROW_EXPORT \
		const struct furrow_field FURROW_LTTNG_NAME_(layout, provider, name)[]; \
	FURROW_EXTERN_ FURROW_EXPORT FURROW_LTTNG_CLASS_(provider, name, arguments);

/* The third pass is the body of a constructor, which sets what is declared after its event. */
#define FURROW_LTTNG_FINISH_EVENT_(...)
#define FURROW_LTTNG_FINISH_CLASS_(...)
#define FURROW_LTTNG_FINISH_INSTANCE_(...)
#define FURROW_LTTNG_FINISH_ENUM_(...)
#define FURROW_LTTNG_FINISH_SOUND_(...) 1
#define FURROW_LTTNG_FINISH_FAULT_(...)
#define FURROW_LTTNG_FINISH_SET_(provider, name, member, value) \
	FURROW_LTTNG_NAME_(event, provider, name).member = value;

/* clang-format on */

#endif

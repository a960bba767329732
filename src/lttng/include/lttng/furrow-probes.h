/* Part of <lttng/tracepoint-event.h>: what declarations mean in the file that creates the probes.
 */
#ifndef FURROW_LTTNG_PROBES_H
#define FURROW_LTTNG_PROBES_H

#include <furrow/fields.h>
#include <furrow/module.h>
#include <lttng/tracepoint.h>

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
			       __builtin_return_address(0), chain) \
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
			&FURROW_LTTNG_NAME_(event, provider, name), __builtin_return_address(0)); \
	}

#define FURROW_LTTNG_DEFINE_ENUM_(provider, name, ...) \
	static const struct furrow_label FURROW_LTTNG_NAME_(enum, provider, name)[] \
		__attribute__((unused)) = { __VA_ARGS__ FURROW_LAST_LABEL_ };
#define FURROW_LTTNG_DEFINE_SET_(...)
#define FURROW_LTTNG_DEFINE_SOUND_(...) 1
#define FURROW_LTTNG_DEFINE_FAULT_(provider, name, ...) \
	extern struct furrow_event FURROW_LTTNG_NAME_(event, provider, name);

/* An event, its flag, and the head of its probe. */
#define FURROW_LTTNG_PROBE_(provider, name, arguments, fields) \
	int FURROW_LTTNG_NAME_(enabled, provider, name); \
	__attribute__((no_instrument_function)) \
	static void FURROW_LTTNG_NAME_(changed, provider, name)(struct furrow_event *furrow_event_) \
	{ \
		__atomic_store_n(&FURROW_LTTNG_NAME_(enabled, provider, name), \
				 furrow_event_->enabled, __ATOMIC_RELAXED); \
	} \
	static struct furrow_event FURROW_LTTNG_NAME_(event, provider, name) = { \
		0, FURROW_NULL_, #provider ":" #name, fields, \
		LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_LINE, FURROW_NULL_, \
		FURROW_LTTNG_NAME_(changed, provider, name) \
	}; \
	FURROW_LIST_(FURROW_LTTNG_NAME_(entry, provider, name), \
		     FURROW_LTTNG_NAME_(event, provider, name)) \
	__attribute__((noinline, no_instrument_function)) \
	void FURROW_LTTNG_NAME_(probe, provider, name)( \
		FURROW_LTTNG_EACH_(FURROW_LTTNG_PARAMETER_, arguments) \
		int furrow_end_ __attribute__((unused)))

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

/*
 * Instruments a C11 or C++17 program. docs/api.md is the manual.
 *
 *	FURROW_EVENT(app, request, FURROW_INT(int, id), FURROW_STRING(path));
 *
 *	FURROW_TRACE(app, request, 7, "/index.html");
 *
 * Names that end in an underscore are private.
 */
#ifndef FURROW_H
#define FURROW_H

#include <furrow/abi.h>
#include <furrow/declare.h>
#include <furrow/fields.h>
#include <furrow/macros.h>

#ifdef FURROW_DISABLE
#include <furrow/disabled.h>
#else
#include <furrow/enabled.h>
#endif

/* clang-format off */

/* Declarations, at file or namespace scope. Each takes: provider, name, fields... */
#define FURROW_EVENT(...) \
	FURROW_DECLARE_(FURROW_EVENT_, FURROW_INFO, __VA_ARGS__, FURROW_PAD_) \
	FURROW_ASSERT_(FURROW_SOUND_(__VA_ARGS__), FURROW_FAULTS_(__VA_ARGS__))
#define FURROW_EVENT_AT(level, ...) \
	FURROW_DECLARE_(FURROW_EVENT_, level, __VA_ARGS__, FURROW_PAD_) \
	FURROW_ASSERT_(FURROW_SOUND_(__VA_ARGS__), FURROW_FAULTS_(__VA_ARGS__))
#define FURROW_SPAN(...) \
	FURROW_DECLARE_(FURROW_SPAN_, FURROW_INFO, __VA_ARGS__, FURROW_PAD_) \
	FURROW_ASSERT_(FURROW_SOUND_(__VA_ARGS__), FURROW_FAULTS_(__VA_ARGS__))
#define FURROW_SPAN_AT(level, ...) \
	FURROW_DECLARE_(FURROW_SPAN_, level, __VA_ARGS__, FURROW_PAD_) \
	FURROW_ASSERT_(FURROW_SOUND_(__VA_ARGS__), FURROW_FAULTS_(__VA_ARGS__))
#define FURROW_COUNTER(provider, name) FURROW_EVENT(provider, name, FURROW_INT(int64_t, value))

/* Fields that take one argument. `...` is the name, so that a missing comma can be reported. */
#define FURROW_INT(type, ...) \
	FURROW_TYPED_(FURROW_VALUE_, FURROW_NO_NAME_##__VA_ARGS__) \
	(type, furrow_##__VA_ARGS__##_arg, #__VA_ARGS__, 0, FURROW_NULL_)
#define FURROW_HEX(type, ...) \
	FURROW_TYPED_(FURROW_VALUE_, FURROW_NO_NAME_##__VA_ARGS__) \
	(type, furrow_##__VA_ARGS__##_arg, #__VA_ARGS__, FURROW_FLAG_HEX, FURROW_NULL_)
#define FURROW_FLOAT FURROW_INT
#define FURROW_ENUM(labels, type, ...) \
	FURROW_TYPED_(FURROW_VALUE_, FURROW_NO_NAME_##__VA_ARGS__) \
	(type, furrow_##__VA_ARGS__##_arg, #__VA_ARGS__, 0, furrow_labels_##labels)
#define FURROW_BOOL(name) FURROW_VALUE_(FURROW_BOOL_, furrow_##name##_arg, #name, 0, FURROW_NULL_)
#define FURROW_POINTER(name) \
	FURROW_VALUE_(const volatile void *, furrow_##name##_arg, #name, FURROW_FLAG_HEX, \
		      FURROW_NULL_)
#define FURROW_STRING(name) \
	(STRING, (const char *furrow_##name##_arg, ), #name, 0, furrow_##name##_arg)
#define FURROW_ARRAY(type, name, count) \
	(ARRAY, (type const *furrow_##name##_arg, ), #name, 0, furrow_##name##_arg, type, count)

/* Fields that take two: a pointer and a count. */
#define FURROW_SEQUENCE(type, ...) \
	FURROW_TYPED_(FURROW_COUNTED_, FURROW_NO_NAME_##__VA_ARGS__) \
	(type, type, furrow_##__VA_ARGS__##_arg, #__VA_ARGS__, 0)
#define FURROW_BYTES(name) \
	FURROW_COUNTED_(void, uint8_t, furrow_##name##_arg, #name, FURROW_FLAG_HEX)
#define FURROW_TEXT(name) FURROW_COUNTED_(char, char, furrow_##name##_arg, #name, FURROW_FLAG_TEXT)

/* clang-format on */

/* Names for the values of FURROW_ENUM fields. */
#define FURROW_LABELS(labels, ...) FURROW_LABELS_(furrow_labels_##labels, __VA_ARGS__)
#define FURROW_LABEL(text, value) FURROW_LABEL_(text, value, value, 0)
#define FURROW_LABEL_RANGE(text, first, last) FURROW_LABEL_(text, first, last, 0)

/* Calls. The first two take: provider, name, arguments... */
#define FURROW_TRACE(...) FURROW_TRACE_(__VA_ARGS__, 0)
#define FURROW_SCOPE(...) FURROW_SCOPE_(__VA_ARGS__, 0)
#define FURROW_COUNT(provider, name, value) FURROW_TRACE_(provider, name, value, 0)
#define FURROW_ENABLED(provider, name) FURROW_ENABLED_(provider, name)
#define FURROW_LOG(level, ...) FURROW_LOG_(level, __VA_ARGS__)

#endif

/* Private: reads the field list of a declaration in <furrow.h>, and reports mistakes in it. */
#ifndef FURROW_DECLARE_H
#define FURROW_DECLARE_H

#include <furrow/macros.h>

/* clang-format off */

#define FURROW_VALUE_(type, parameter, name, flags, labels) \
	(SCALAR, (type parameter, ), name, flags, parameter, type, labels)
#define FURROW_COUNTED_(pointee, type, parameter, name, flags) \
	(SEQUENCE, (pointee const *parameter, size_t parameter##_count, ), name, flags, parameter, \
	 type, parameter##_count, uint32_t)

/* Chooses `macro`, unless the name is missing. Then the type is left bare, which is a fault. */
#define FURROW_TYPED_(macro, probe) FURROW_SECOND_(probe, macro, ~)
#define FURROW_NO_NAME_ ~, FURROW_BARE_
#define FURROW_BARE_(type, ...) type

#define FURROW_NAME_(what, provider, name) FURROW_NAME_NOW_(what, provider, name)
#define FURROW_NAME_NOW_(what, provider, name) furrow_##what##_##provider##__##name

/*
 * The parameters of an event's function. The last is a dummy: ISO C has no way to drop the comma
 * before an empty list of macro arguments.
 */
#define FURROW_PARAMETERS_(chain) \
	FURROW_WALK_(FURROW_TAKE_A_ chain) int furrow_end_ __attribute__((unused))
#define FURROW_TAKE_A_(shape, parameters, ...) FURROW_SAME_ parameters FURROW_TAKE_B_
#define FURROW_TAKE_B_(shape, parameters, ...) FURROW_SAME_ parameters FURROW_TAKE_A_
#define FURROW_TAKE_A_END_
#define FURROW_TAKE_B_END_

/*
 * Expanding a faulty list would bury the cause under pages of errors. So it becomes stubs that keep
 * the call sites quiet, and the public macro itself asserts, which makes the shortest backtrace.
 */
#define FURROW_DECLARE_(...) FURROW_DECLARE_NOW_(__VA_ARGS__)
#define FURROW_DECLARE_NOW_(kind, level, provider, name, ...) \
	FURROW_IF_CHAIN_(FURROW_CHECK_(provider, name, __VA_ARGS__), FURROW_ACCEPT_, FURROW_REFUSE_) \
	(kind, level, provider, name, __VA_ARGS__)
#define FURROW_ACCEPT_(kind, level, provider, name, ...) \
	kind(level, provider, name, FURROW_EACH_(FURROW_SAME_, __VA_ARGS__))
#define FURROW_REFUSE_(kind, level, provider, name, ...) kind##STUB_(provider, name)

/* The condition and the message of the assertion. Both take: provider, name, fields... */
#define FURROW_SOUND_(...) \
	FURROW_IF_CHAIN_(FURROW_APPLY_(FURROW_CHECK_, __VA_ARGS__, FURROW_PAD_), 1, 0)
#define FURROW_FAULTS_(...) "" FURROW_APPLY_(FURROW_CHECK_, __VA_ARGS__, FURROW_PAD_)

/* A string for each fault, and nothing for a sound list. */
#define FURROW_CHECK_(provider, name, ...) \
	FURROW_EACH_(FURROW_FAULT_, __VA_ARGS__) FURROW_EXCESS_(FURROW_EXTRA_(__VA_ARGS__))
#define FURROW_FAULT_(field) \
	FURROW_IF_CHAIN_(field, , "[" #field "] is not a field like FURROW_INT(type, name). ")
#define FURROW_EXCESS_(field) FURROW_SECOND_(FURROW_TOO_MANY_ field, , ~)
#define FURROW_TOO_MANY_(...) ~, "An event has up to 64 fields.",

#define FURROW_EVENT_STUB_(provider, name) \
	extern struct furrow_event FURROW_NAME_(event, provider, name); \
	void FURROW_NAME_(record, provider, name)(FURROW_ANY_ARGUMENTS_);
#define FURROW_SPAN_STUB_(provider, name) \
	FURROW_EVENT_STUB_(provider, name##_begin) \
	void FURROW_NAME_(leave, provider, name)(const int *);

/* clang-format on */

#endif

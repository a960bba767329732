/* Private: reads the field list of a declaration in <furrow.h>, and reports mistakes in it. */
#ifndef FURROW_DECLARE_H
#define FURROW_DECLARE_H

#include <furrow/macros.h>

/* clang-format off */

#define FURROW_VALUE_(type, parameter, name, flags, labels) \
	(SCALAR, (type parameter, ), name, flags, parameter, type, labels)
#define FURROW_COUNTED_(pointee, type, stem, name, flags) \
	(SEQUENCE, (pointee const *stem##_arg, size_t stem##_count, ), name, flags, stem##_arg, \
	 type, stem##_count, uint32_t)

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
 * Expanding a faulty list would bury the cause under pages of errors, so it is checked first, and
 * a faulty declaration becomes one assertion, with stubs that keep its call sites quiet.
 */
#define FURROW_DECLARE_(...) FURROW_DECLARE_NOW_(__VA_ARGS__)
#define FURROW_DECLARE_NOW_(kind, level, provider, name, ...) \
	FURROW_IF_CHAIN_(FURROW_EACH_(FURROW_FAULT_, __VA_ARGS__) \
			 FURROW_FAULT_IF_ANY_(FURROW_EXTRA_(__VA_ARGS__)), \
			 FURROW_ACCEPT_, FURROW_REFUSE_)(kind, level, provider, name, __VA_ARGS__)
#define FURROW_FAULT_(field) FURROW_IF_CHAIN_(field, , fault)
#define FURROW_FAULT_IF_ANY_(field) FURROW_FAULT_IF_FIELD_ field()
#define FURROW_FAULT_IF_FIELD_(...) FURROW_FIRST_(__VA_ARGS__, ~)
#define FURROW_FIRST_(first, ...) first

#define FURROW_ACCEPT_(kind, level, provider, name, ...) \
	kind(level, provider, name, FURROW_EACH_(FURROW_SAME_, __VA_ARGS__)) \
	FURROW_ASSERT_(1, "takes the semicolon")
#define FURROW_REFUSE_(kind, level, provider, name, ...) \
	kind##STUB_(provider, name) \
	FURROW_ASSERT_(0, #provider ":" #name " takes up to 64 fields like FURROW_INT(type, name)")

#ifdef __cplusplus
#define FURROW_ANY_ARGUMENTS_ ...
#else
#define FURROW_ANY_ARGUMENTS_
#endif
#define FURROW_EVENT_STUB_(provider, name) \
	extern struct furrow_event FURROW_NAME_(event, provider, name); \
	void FURROW_NAME_(record, provider, name)(FURROW_ANY_ARGUMENTS_);
#define FURROW_SPAN_STUB_(provider, name) \
	FURROW_EVENT_STUB_(provider, name##_begin) \
	void FURROW_NAME_(leave, provider, name)(const int *);

/* clang-format on */

#endif

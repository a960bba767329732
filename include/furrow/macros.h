/* Private: preprocessor tools, and what C and C++ spell differently. */
#ifndef FURROW_MACROS_H
#define FURROW_MACROS_H

#include <furrow/abi.h>

/* clang-format off */

#define FURROW_INLINE_ static inline __attribute__((always_inline, unused, no_instrument_function))
#define FURROW_HIDDEN_ __attribute__((weak, visibility("hidden")))
#define FURROW_IS_ON_(flag) (__builtin_expect(__atomic_load_n(&(flag), __ATOMIC_RELAXED), 0) != 0)

/* Follows a call, whose return address would be lost if it became a jump. */
#define FURROW_NO_TAIL_CALL_ __asm__ __volatile__("")

#ifdef __cplusplus

#include <type_traits>

extern "C++" {
template <typename T> using furrow_same_ = T;

template <typename T, bool = std::is_enum<T>::value> struct furrow_type_of_ {
	static_assert(std::is_scalar<T>::value, "furrow: this field needs a scalar type");
	static constexpr uint8_t value = std::is_floating_point<T>::value ? FURROW_TYPE_FLOAT
					 : std::is_signed<T>::value	  ? FURROW_TYPE_SIGNED
									  : FURROW_TYPE_UNSIGNED;
};

template <typename T>
struct furrow_type_of_<T, true> : furrow_type_of_<typename std::underlying_type<T>::type> {};
}

#define FURROW_TYPE_OF_(type) furrow_type_of_<type>::value
#define FURROW_CAST_(type, value) (furrow_same_<type>(value))
#define FURROW_ASSERT_ static_assert
#define FURROW_BOOL_ bool
#define FURROW_NULL_ nullptr
#define FURROW_ANY_ARGUMENTS_ ...
#define FURROW_EXTERN_ extern "C"
#define FURROW_C_LINKAGE_(...) extern "C" { __VA_ARGS__ }

#else

#define FURROW_TYPE_OF_(type) \
	_Generic((type)0, \
		 float: FURROW_TYPE_FLOAT, double: FURROW_TYPE_FLOAT, \
		 char: (char)-1 < 1 ? FURROW_TYPE_SIGNED : FURROW_TYPE_UNSIGNED, \
		 signed char: FURROW_TYPE_SIGNED, short: FURROW_TYPE_SIGNED, \
		 int: FURROW_TYPE_SIGNED, long: FURROW_TYPE_SIGNED, long long: FURROW_TYPE_SIGNED, \
		 default: FURROW_TYPE_UNSIGNED)
#define FURROW_CAST_(type, value) ((type)(value))
#define FURROW_ASSERT_ _Static_assert
#define FURROW_BOOL_ _Bool
#define FURROW_NULL_ NULL
#define FURROW_ANY_ARGUMENTS_
#define FURROW_EXTERN_ extern
#define FURROW_C_LINKAGE_(...) __VA_ARGS__

#endif

#define FURROW_SAME_(...) __VA_ARGS__
#define FURROW_APPLY_(macro, ...) macro(__VA_ARGS__)
#define FURROW_JOIN_(left, ...) FURROW_JOIN_NOW_(left, __VA_ARGS__)
#define FURROW_JOIN_NOW_(left, ...) left##__VA_ARGS__
#define FURROW_SECOND_(...) FURROW_SECOND_NOW_(__VA_ARGS__)
#define FURROW_SECOND_NOW_(first, second, ...) second

/*
 * A chain is any number of tuples side by side: (a, b)(c, d). Two macros walk it by ending in each
 * other's name. FURROW_WALK_ turns the name that is left over into one that expands to nothing.
 */
#define FURROW_WALK_(...) FURROW_WALK_NOW_(__VA_ARGS__)
#define FURROW_WALK_NOW_(...) __VA_ARGS__##END_

/* Gives `yes` if `tokens` is a chain, even an empty one, and otherwise `no`. */
#define FURROW_IF_CHAIN_(tokens, yes, no) \
	FURROW_SECOND_(FURROW_JOIN_(FURROW_ONLY_, FURROW_SKIP_A_ tokens)(yes), no, ~)
#define FURROW_SKIP_A_(...) FURROW_SKIP_B_
#define FURROW_SKIP_B_(...) FURROW_SKIP_A_
#define FURROW_ONLY_FURROW_SKIP_A_(yes) ~, yes
#define FURROW_ONLY_FURROW_SKIP_B_(yes) ~, yes

/* For a list that ends in FURROW_PAD_: `m` of each of its first 64 items, and its 65th. */
#define FURROW_PAD_ , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , \
	, , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , ,
#define FURROW_EACH_(m, f0, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, \
	f15, f16, f17, f18, f19, f20, f21, f22, f23, f24, f25, f26, f27, f28, f29, f30, f31, \
	f32, f33, f34, f35, f36, f37, f38, f39, f40, f41, f42, f43, f44, f45, f46, f47, f48, \
	f49, f50, f51, f52, f53, f54, f55, f56, f57, f58, f59, f60, f61, f62, f63, ...) \
	m(f0) m(f1) m(f2) m(f3) m(f4) m(f5) m(f6) m(f7) m(f8) m(f9) m(f10) m(f11) m(f12) m(f13) \
	m(f14) m(f15) m(f16) m(f17) m(f18) m(f19) m(f20) m(f21) m(f22) m(f23) m(f24) m(f25) \
	m(f26) m(f27) m(f28) m(f29) m(f30) m(f31) m(f32) m(f33) m(f34) m(f35) m(f36) m(f37) \
	m(f38) m(f39) m(f40) m(f41) m(f42) m(f43) m(f44) m(f45) m(f46) m(f47) m(f48) m(f49) \
	m(f50) m(f51) m(f52) m(f53) m(f54) m(f55) m(f56) m(f57) m(f58) m(f59) m(f60) m(f61) \
	m(f62) m(f63)
#define FURROW_EXTRA_(f0, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, \
	f15, f16, f17, f18, f19, f20, f21, f22, f23, f24, f25, f26, f27, f28, f29, f30, f31, \
	f32, f33, f34, f35, f36, f37, f38, f39, f40, f41, f42, f43, f44, f45, f46, f47, f48, \
	f49, f50, f51, f52, f53, f54, f55, f56, f57, f58, f59, f60, f61, f62, f63, extra, ...) \
	extra

/* clang-format on */

#endif

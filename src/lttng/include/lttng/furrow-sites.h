/*
 * Part of <lttng/tracepoint.h>: what declarations mean in the file that defines tracepoints with
 * dynamic linkage. Each gets a flag, and a function that passes the call to a provider if there is
 * one. Both are weak, so a provider that is linked in takes their place.
 */
#ifndef FURROW_LTTNG_SITES_H
#define FURROW_LTTNG_SITES_H

#include <lttng/furrow-abi.h>
#include <lttng/furrow-loading.h>

/* clang-format off */

/* A provider that is loaded later finds the sites by this note, even if nothing is exported. */
__asm__(".pushsection furrow_lttng_sites, \"aw" FURROW_LTTNG_KEEP_FLAG_ "\", %progbits\n"
	".popsection\n"
	".hidden __start_furrow_lttng_sites\n"
	".hidden __stop_furrow_lttng_sites\n"
	".pushsection .note.furrow, \"a\", %note\n"
	".balign 4\n"
	".long 7, 8, " FURROW_LTTNG_TEXT_(FURROW_LTTNG_NOTE_SITES) "\n"
	".asciz \"" FURROW_LTTNG_NOTE_OWNER "\"\n"
	".balign 4\n"
	".long __start_furrow_lttng_sites - .\n"
	".long __stop_furrow_lttng_sites - .\n"
	".popsection");

/* NOLINTBEGIN(bugprone-reserved-identifier) */
FURROW_EXTERN_ struct furrow_lttng_site __start_furrow_lttng_sites[] FURROW_HIDDEN_;
FURROW_EXTERN_ struct furrow_lttng_site __stop_furrow_lttng_sites[] FURROW_HIDDEN_;
/* NOLINTEND(bugprone-reserved-identifier) */

FURROW_LTTNG_RESERVED_BEGIN_

FURROW_LTTNG_AT_LOAD_ static void furrow_lttng_sites_load_(void)
{
	struct furrow_lttng_site *site_ = __start_furrow_lttng_sites;
	const struct furrow_lttng_linker *linker_ = FURROW_NULL_;
	const int errno_ = errno;
	void *library_;

	if (site_ >= __stop_furrow_lttng_sites || site_->ready)
		return;
	for (; site_ < __stop_furrow_lttng_sites; site_++)
		__atomic_store_n(&site_->ready, 1, __ATOMIC_SEQ_CST);

	/* If the library is not here yet, neither is a provider. */
	library_ = dlopen(FURROW_LTTNG_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
	if (library_)
		linker_ = FURROW_CAST_(const struct furrow_lttng_linker *,
				       dlsym(library_, "furrow_lttng_linker_1"));
	if (linker_)
		linker_->link(__start_furrow_lttng_sites, __stop_furrow_lttng_sites);
	else
		(void)dlerror();
	errno = errno_;
}

FURROW_LTTNG_AT_UNLOAD_ static void furrow_lttng_sites_unload_(void)
{
	struct furrow_lttng_site *site_ = __start_furrow_lttng_sites;

	for (; site_ < __stop_furrow_lttng_sites; site_++)
		if (__atomic_exchange_n(&site_->ready, 0, __ATOMIC_SEQ_CST) && site_->linker)
			site_->linker->unlink(site_);
}

FURROW_LTTNG_RESERVED_END_

struct furrow_lttng_visit_ {
	const struct furrow_lttng_linker *linker;
	int *ticket;
};

FURROW_INLINE_ struct furrow_lttng_visit_ furrow_lttng_enter_(struct furrow_lttng_site *site_)
{
	struct furrow_lttng_visit_ visit_;

	visit_.linker = __atomic_load_n(&site_->linker, __ATOMIC_ACQUIRE);
	visit_.ticket = visit_.linker ? visit_.linker->enter(site_) : FURROW_NULL_;
	return visit_;
}

FURROW_INLINE_ void furrow_lttng_leave_(struct furrow_lttng_visit_ *visit_)
{
	if (visit_->ticket)
		visit_->linker->leave(visit_->ticket);
}

/* The stated alignment keeps the compiler from putting gaps between the sites. */
#define FURROW_LTTNG_DYNAMIC_EVENT_(provider, name, arguments, ...) \
	FURROW_LTTNG_DECLARE_EVENT_(provider, name, arguments, ~) \
	__attribute__((weak)) FURROW_LTTNG_FLAG_ int FURROW_LTTNG_NAME_(enabled, provider, name); \
	static struct furrow_lttng_site FURROW_LTTNG_NAME_(site, provider, name) \
		__attribute__((section("furrow_lttng_sites"), aligned(sizeof(void *)), \
			       FURROW_LTTNG_KEEP_)) = { \
		#provider ":" #name, FURROW_LTTNG_SIGNATURE_(arguments), \
		&FURROW_LTTNG_NAME_(enabled, provider, name), 0, \
		FURROW_NULL_, FURROW_NULL_, FURROW_NULL_, FURROW_NULL_, FURROW_NULL_ \
	}; \
	__attribute__((weak, noinline, no_instrument_function)) \
	void FURROW_LTTNG_NAME_(probe, provider, name)( \
		FURROW_LTTNG_EACH_(FURROW_LTTNG_PARAMETER_, arguments) \
		uintptr_t furrow_caller_ __attribute__((unused))) \
	{ \
		struct furrow_lttng_visit_ furrow_visit_ __attribute__((cleanup(furrow_lttng_leave_))) = \
			furrow_lttng_enter_(&FURROW_LTTNG_NAME_(site, provider, name)); \
		if (furrow_visit_.ticket) \
			FURROW_CAST_(__typeof__(&FURROW_LTTNG_NAME_(probe, provider, name)), \
				     FURROW_LTTNG_NAME_(site, provider, name).probe)( \
				FURROW_LTTNG_EACH_(FURROW_LTTNG_ARGUMENT_, arguments) \
				FURROW_CAST_(uintptr_t, __builtin_return_address(0))); \
	}
#define FURROW_LTTNG_DYNAMIC_INSTANCE_ FURROW_LTTNG_DYNAMIC_EVENT_
#define FURROW_LTTNG_DYNAMIC_CLASS_(...)
#define FURROW_LTTNG_DYNAMIC_ENUM_(...)
#define FURROW_LTTNG_DYNAMIC_SET_(...)
#define FURROW_LTTNG_DYNAMIC_SOUND_ FURROW_LTTNG_DECLARE_SOUND_
#define FURROW_LTTNG_DYNAMIC_FAULT_ FURROW_LTTNG_DECLARE_FAULT_

/* clang-format on */

#endif

/* In the shared library only. */

/*
 * A program built with AddressSanitizer refuses to start after a preloaded library. This one
 * replaces nothing that the sanitizer must see first, and passes pthread_create() on.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

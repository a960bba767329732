#include "base/platform.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/utsname.h>

#include "config.h"

bool platform_check(struct error *error)
{
	struct utsname system;

	if (uname(&system))
		return fail_errno(error, "cannot read the kernel's version");
	if (strverscmp(system.release, OLDEST_LINUX) < 0)
		return fail(error, "unsupported", "Linux %s is too old: furrow needs %s or later",
			    system.release, OLDEST_LINUX);
	if (strverscmp(gnu_get_libc_version(), OLDEST_GLIBC) < 0)
		return fail(error, "unsupported", "glibc %s is too old: furrow needs %s or later",
			    gnu_get_libc_version(), OLDEST_GLIBC);
	return true;
}

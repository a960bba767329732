#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fail(struct error *error, const char *code, const char *format, ...)
{
	va_list arguments;

	error->code = code;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	return false;
}

bool fail_errno(struct error *error, const char *format, ...)
{
	const int cause = errno;
	const size_t room_for_cause = 80;
	va_list arguments;

	error->code = "system";
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message) - room_for_cause, format, arguments);
	va_end(arguments);
	/* Unlike %m, this neither locks nor allocates, which matters in a child of fork(). */
	snprintf(error->message + strlen(error->message), room_for_cause, ": %s",
		 strerrordesc_np(cause) ?: "Unknown error");
	errno = cause;
	return false;
}

#include "daemon/kernel/access.h"

#include <fcntl.h>
#include <string.h>

#include "base/util.h"
#include "daemon/kernel/rules.h"
#include "daemon/options.h"
#include "kernel/feed.h"

bool kernel_request_admit(const struct request *request, struct error *error)
{
	const struct credentials *client = &request->client->credentials;
	const char *group = daemon_options.group ?: "tracing";
	struct error cause;

	if (daemon_options.no_kernel)
		return fail(
			error, "unsupported",
			"this daemon does not trace the kernel: it was started with --no-kernel");
	/* The socket has a guard too, but an adopted trigger's owner does not come through it. */
	if (client->uid != 0 && client->uid != geteuid() &&
	    !credentials_in_group(client, request->daemon->group))
		return fail(error, "permission",
			    "tracing the kernel needs root, or root's daemon and membership of the "
			    "group '%s'",
			    group);
	if (kernel_check_access(&cause))
		return true;
	if (geteuid() != 0 && !strcmp(cause.code, "permission"))
		return fail(error, "permission",
			    "%.700s; use root's daemon, with sudo or as a member of the group '%s'",
			    cause.message, group);
	*error = cause;
	return false;
}

/* Of [elf:]PATH:SYMBOL or sdt:PATH:PROVIDER:NAME. */
static char *probed_file(const char *location)
{
	const bool sdt = !strncmp(location, "sdt:", 4);
	char *path = strdup(location + (sdt || !strncmp(location, "elf:", 4) ? 4 : 0));

	for (int parts = 1 + sdt; path && parts && strchr(path, ':'); parts--)
		*strrchr(path, ':') = '\0';
	return path;
}

static bool check_readable(const struct credentials *client, const char *location,
			   struct error *error)
{
	AUTO_FREE char *path = probed_file(location);

	if (!path)
		return fail_memory(error);

	bool readable = credentials_assume(client, error);
	if (readable && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) && errno == EACCES)
		readable =
			fail(error, "permission",
			     "user %u may not read %.800s, and so not probe it", client->uid, path);
	credentials_restore();
	return readable;
}

bool kernel_request_check_rule(const struct request *request, const struct rule *rule,
			       struct error *error)
{
	const struct kernel_rule plain = kernel_rule_of(rule);

	/* First, or a refusal would tell which symbols the file has. */
	return (rule->type != KERNEL_USERSPACE_PROBE ||
		check_readable(&request->client->credentials, rule->location, error)) &&
	       kernel_check_rule(&plain, error);
}

#include "control/network.h"

#include <string.h>

#include "base/util.h"

bool network_is_url(const char *text)
{
	static const char *const schemes[] = { "net://", "net4://", "net6://",
					       "tcp://", "tcp4://", "tcp6://" };

	for (size_t i = 0; i < COUNT_OF(schemes); i++)
		if (!strncasecmp(text, schemes[i], strlen(schemes[i])))
			return true;
	return false;
}

bool network_add_default_key(json_t *destination, struct error *error)
{
	const char *key = getenv("FURROW_TLS_KEY");

	if (!key || !*key || !json_object_get(destination, "url") ||
	    json_is_object(json_object_get(destination, "tls")))
		return true;

	AUTO_FREE char *path = realpath(key, NULL);
	if (!path)
		return fail_errno(error, "cannot find the key %s, which FURROW_TLS_KEY names", key);
	return !json_object_set_new(destination, "tls",
				    json_pack("{so}", "key", json_string_nocheck(path))) ||
	       fail_memory(error);
}

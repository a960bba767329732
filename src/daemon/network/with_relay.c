/* What only a daemon that is built with the relay can do. */
#include "daemon/network/destination.h"

bool destination_usable(const json_t *destination, struct error *error)
{
	const struct sender_options options = destination_options(destination);

	if (!json_is_object(json_object_get(destination, "tls")))
		return true;

	struct link_security *security = link_security_new(&options.tls, false, error);
	if (!security)
		return false;
	link_security_free(security);
	return true;
}

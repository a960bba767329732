#include "daemon/selection/domain.h"

#include <string.h>

#include "daemon/request.h"

const struct domain *domain_of_channel(const char *name)
{
	for (const struct domain *domain = domain_provider.domains; domain->name; domain++)
		if (!strcmp(domain->channel, name))
			return domain;
	return NULL;
}

bool request_is_kernel(const struct request *request)
{
	return !strcmp(member_text(request->arguments, "domain"), KERNEL_DOMAIN);
}

bool request_domain(const struct request *request, const struct domain **domain,
		    struct error *error)
{
	const char *name = NULL;

	*domain = NULL;
	if (!request_text(request, "domain", &name, error))
		return false;
	for (const struct domain *known = domain_provider.domains; name && known->name; known++)
		if (!strcmp(known->name, name))
			*domain = known;
	return *domain || !name || request_is_kernel(request) ||
	       fail(error, "unsupported", "furrow cannot trace the domain '%.100s'", name);
}

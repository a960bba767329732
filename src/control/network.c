#include "control/network.h"

#include <stdio.h>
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

bool network_address(const json_t *destination, struct url *url, struct error *error)
{
	const char *data_url = member_text(destination, "data_url");
	struct url data;

	if (!url_parse(member_text(destination, "url"), RELAY_CONTROL_PORT, url, error) ||
	    (*data_url && !url_parse(data_url, RELAY_DATA_PORT, &data, error))) {
		error->code = "usage";
		return false;
	}
	if (*data_url)
		url->data_port = data.port;
	return true;
}

struct network_text network_host(const struct url *url)
{
	struct network_text host;

	snprintf(host.text, sizeof(host.text), strchr(url->host, ':') ? "[%s]" : "%s", url->host);
	return host;
}

enum form {
	CONTROL,
	DATA,
	BOTH
};

static struct network_text format(const json_t *destination, enum form form)
{
	const char *given = member_text(destination, "url");
	struct network_text result = { "" };
	struct error ignored;
	struct url url;
	char data[16] = "";

	if (!network_address(destination, &url, &ignored))
		return result;
	if (form == BOTH)
		snprintf(data, sizeof(data), " [data: %u]", url.data_port);
	snprintf(result.text, sizeof(result.text), "tcp%c://%.257s:%u/%s%s",
		 given[strlen("tcp")] == '6' || strchr(url.host, ':') ? '6' : '4',
		 network_host(&url).text, form == DATA ? url.data_port : url.port,
		 form == DATA ? "" : url.path, data);
	return result;
}

struct network_text network_control_url(const json_t *destination)
{
	return format(destination, CONTROL);
}

struct network_text network_data_url(const json_t *destination)
{
	return format(destination, DATA);
}

struct network_text network_output(const json_t *destination)
{
	return format(destination, BOTH);
}

json_t *network_of(const json_t *owner)
{
	json_t *network = json_object_get(owner, "network");

	return json_is_object(network) ? network : NULL;
}

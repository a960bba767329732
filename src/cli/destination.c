#include "cli/destination.h"

#include <string.h>

#include "cli/options.h"
#include "cli/paths.h"
#include "control/network.h"

static const struct setting {
	const char *option;
	const char *key;
	bool is_tls;
} settings[] = {
	{ "data-url", "data_url", false },
	{ "tls-key", "key", true },
	{ "tls-certificate", "certificate", true },
	{ "tls-private-key", "private_key", true },
	{ "tls-authority", "authority", true },
	{ "compress", "compress", false },
	{ "spool", "spool", false },
	{ "spool-size", "spool_size", false },
};

const char *destination_option_given(const struct call *call)
{
	if (option_named(call, "ctrl-url"))
		return "ctrl-url";
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (option_named(call, settings[i].option))
			return settings[i].option;
	return NULL;
}

static bool read_settings(const struct call *call, json_t *destination, struct error *error)
{
	AUTO_JSON json_t *tls = json_object();

	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		json_t *value = option_named(call, settings[i].option);

		if (value &&
		    json_object_set(settings[i].is_tls ? tls : destination, settings[i].key, value))
			return fail_memory(error);
	}
	if (json_object_get(tls, "key") && json_object_size(tls) > 1)
		return fail(error, "usage", "give --tls-key or certificates, not both");
	if (!json_object_get(tls, "certificate") != !json_object_get(tls, "private_key"))
		return fail(error, "usage", "--tls-certificate and --tls-private-key go together");
	if (json_object_size(tls) && json_object_set(destination, "tls", tls))
		return fail_memory(error);
	return network_add_default_key(destination, error);
}

static bool read_into(const struct call *call, const char *place, json_t *destination,
		      struct error *error)
{
	const char *control = json_string_value(option_named(call, "ctrl-url"));
	const char *data = json_string_value(option_named(call, "data-url"));
	char path[PATH_MAX];
	struct url url;

	if (!control != !data)
		return fail(error, "usage", "--ctrl-url and --data-url go together");
	if (control && place)
		return fail(error, "usage", "give --ctrl-url or %.200s, not both", place);
	if (control && !(network_is_url(control) && network_is_url(data)))
		return fail(error, "usage", "--ctrl-url and --data-url take tcp://HOST[:PORT]");
	if (control || (place && network_is_url(place)))
		return (!json_object_set_new(destination, "url",
					     json_string_nocheck(control ? control : place)) ||
			fail_memory(error)) &&
		       read_settings(call, destination, error) &&
		       network_address(destination, &url, error);
	if (destination_option_given(call))
		return fail(error, "usage", "--%s needs a relay's URL, such as net://HOST",
			    destination_option_given(call));
	return !place || (path_absolute(place, path, error) &&
			  (!json_object_set_new(destination, "output", json_string_nocheck(path)) ||
			   fail_memory(error)));
}

json_t *destination_read(const struct call *call, const char *place, struct error *error)
{
	AUTO_JSON json_t *destination = json_object();

	if (!destination)
		fail_memory(error);
	else if (read_into(call, place, destination, error))
		return TAKE(destination, NULL);
	return NULL;
}

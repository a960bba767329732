/* The address of a relay. */
#include "relay/net/url.h"

#include "fuzz.h"

bool fuzz_one(const char *data, size_t size)
{
	AUTO_FREE char *text = strndup(data, size);
	struct error error;
	struct url url;

	REQUIRE(text);
	if (!url_parse(text, RELAY_CONTROL_PORT, &url, &error))
		return false;
	REQUIRE(*url.host && memchr(url.host, '\0', sizeof(url.host)));
	REQUIRE(memchr(url.path, '\0', sizeof(url.path)));
	for (char *rest = *url.path ? url.path : NULL; rest;) {
		const char *name = strsep(&rest, "/");

		REQUIRE(*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0);
	}
	return true;
}

void fuzz_prepare(void)
{
	static const char *const seeds[] = { "net://relay.example:1:2/a/b", "net6://[::1]:5342",
					     "tcp://127.0.0.1:80" };

	for (size_t i = 0; i < COUNT_OF(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}

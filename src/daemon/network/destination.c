#include "daemon/network/destination.h"

#include <stdio.h>
#include <string.h>

#include "base/rundir.h"
#include "base/util.h"
#include "daemon/request.h"

#define DEFAULT_SPOOL_SIZE GIB
#define SMALLEST_SPOOL MIB

/* Leaves room for the folders and files of a trace. */
enum {
	MAX_SPOOL_PATH = PATH_MAX - 2048
};

static bool read_tls(const struct request *request, json_t *tls, struct error *error)
{
	static const char *const keys[] = { "key", "certificate", "private_key", "authority" };
	const struct request part = { .arguments = json_object_get(request->arguments, "tls") };

	if (part.arguments && !json_is_null(part.arguments) && !json_is_object(part.arguments))
		return fail(error, "usage", "'tls' must be an object");
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *path = NULL;

		if (!request_text(&part, keys[i], &path, error))
			return false;
		if (path && *path != '/')
			return fail(error, "usage", "the TLS file '%.200s' is not an absolute path",
				    path);
		if (path && json_object_set_new(tls, keys[i], json_string(path)))
			return fail_memory(error);
	}
	/* A misspelt member must not turn encryption off. */
	return json_object_size(tls) || !json_object_size(part.arguments) ||
	       fail(error, "usage", "'tls' needs a key, certificate, private_key or authority");
}

static bool read_spool(const struct request *request, char spool[PATH_MAX], struct error *error)
{
	const bool own = request->client->credentials.uid == geteuid();
	const char *home = !*request->home && own ? rundir_home() : request->home;
	const char *given = NULL;

	if (!request_text(request, "spool", &given, error))
		return false;
	if (!given && *home != '/')
		return fail(error, "usage",
			    "there is no home directory for the spool; give --spool");
	if (given && *given != '/')
		return fail(error, "usage", "the spool '%.200s' is not an absolute path", given);
	return snprintf(spool, PATH_MAX, "%s%s", given ?: home, given ? "" : "/.furrow/spool") <=
		       MAX_SPOOL_PATH ||
	       fail(error, "usage", "the spool's path is longer than %d bytes", MAX_SPOOL_PATH);
}

static bool check_url(const char *text, uint16_t default_port, struct error *error)
{
	struct url url;

	return !text || url_parse(text, default_port, &url, error);
}

static bool check_none_given(const struct request *request, struct error *error)
{
	static const char *const keys[] = { "data_url", "live",	 "tls",
					    "compress", "spool", "spool_size" };

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const json_t *value = json_object_get(request->arguments, keys[i]);

		if (value && !json_is_null(value) && !json_is_false(value))
			return fail(error, "usage", "'%s' needs a 'url'", keys[i]);
	}
	return true;
}

bool destination_read(const struct request *request, bool may_be_live, json_t **destination,
		      struct error *error)
{
	AUTO_JSON json_t *tls = json_object();
	const char *url = NULL, *data_url = NULL, *output = NULL;
	uint64_t live = 0, spool_size = DEFAULT_SPOOL_SIZE;
	char spool[PATH_MAX];
	bool compress = false;

	*destination = NULL;
	if (!request_text(request, "url", &url, error))
		return false;
	if (!url)
		return check_none_given(request, error);
	if (!request_text(request, "output", &output, error) ||
	    !request_text(request, "data_url", &data_url, error) ||
	    !request_number(request, "live", &live, error) ||
	    !request_flag(request, "compress", &compress, error) ||
	    !request_number(request, "spool_size", &spool_size, error) ||
	    !check_url(url, RELAY_CONTROL_PORT, error) ||
	    !check_url(data_url, RELAY_DATA_PORT, error) || !read_tls(request, tls, error) ||
	    !read_spool(request, spool, error))
		return false;
	if (output)
		return fail(error, "usage", "give an output directory or a URL, not both");
	if (live && !may_be_live)
		return fail(error, "usage", "snapshots cannot be watched live");
	if (spool_size < SMALLEST_SPOOL)
		return fail(error, "usage", "--spool-size is at least 1M");
	*destination = json_pack("{ss ss? sI sO sb so sI}", "url", url, "data_url", data_url,
				 "live", (json_int_t)live, "tls",
				 json_object_size(tls) ? tls : json_null(), "compress", compress,
				 "spool", json_text(spool), "spool_size", (json_int_t)spool_size);
	return *destination || fail_memory(error);
}

bool destination_restore(const json_t *stored, json_t **destination)
{
	*destination = json_is_object(stored) ? json_deep_copy(stored) : NULL;
	json_object_del(*destination, "connected");
	json_object_del(*destination, "unsent");
	json_object_del(*destination, "error");
	return *destination || !json_is_object(stored);
}

struct sender_options destination_options(const json_t *destination)
{
	const json_t *tls = json_object_get(destination, "tls");

	return (struct sender_options){
		.url = member_text(destination, "url"),
		.tls = { json_string_value(json_object_get(tls, "key")),
			 json_string_value(json_object_get(tls, "certificate")),
			 json_string_value(json_object_get(tls, "private_key")),
			 json_string_value(json_object_get(tls, "authority")) },
		.compress = member_flag(destination, "compress"),
		.spool_size = (uint64_t)member_number(destination, "spool_size"),
		.identity.live_timer_us = (uint64_t)member_number(destination, "live"),
	};
}

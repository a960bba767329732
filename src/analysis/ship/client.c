#include "analysis/ship/client.h"

#include <curl/curl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "analysis/ship/credentials.h"
#include "base/os.h"
#include "base/util.h"
#include "config.h"

#define MAX_REPLY (64 * MIB)

enum {
	CONNECT_SECONDS = 10,
	/* Longer than the 180 s for which a server waits for the others in a cluster. */
	SILENT_SECONDS = 300,
	FIRST_WAIT_MS = 200,
	LONGEST_WAIT_MS = 10000,
	PAUSE_SLICE_MS = 100,
	MAX_SHOWN_MESSAGE = 800,
	/* To hide a shorter one would give it away by the holes that it leaves in words. */
	SHORTEST_HIDDEN_PASSWORD = 4,
};

/* ClickHouse's error codes that say nothing against the request itself. */
static const short temporary_codes[] = {
	32,   /* ATTEMPT_TO_READ_AFTER_EOF: a shard ended in mid-reply. */
	95,   /* CANNOT_READ_FROM_SOCKET */
	96,   /* CANNOT_WRITE_TO_SOCKET */
	159,  /* TIMEOUT_EXCEEDED */
	173,  /* CANNOT_ALLOCATE_MEMORY */
	198,  /* DNS_ERROR */
	201,  /* QUOTA_EXCEEDED */
	202,  /* TOO_MANY_SIMULTANEOUS_QUERIES */
	203,  /* NO_FREE_CONNECTION */
	209,  /* SOCKET_TIMEOUT */
	210,  /* NETWORK_ERROR */
	216,  /* QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING */
	225,  /* NO_ZOOKEEPER */
	236,  /* ABORTED */
	241,  /* MEMORY_LIMIT_EXCEEDED */
	242,  /* TABLE_IS_READ_ONLY */
	243,  /* NOT_ENOUGH_SPACE */
	252,  /* TOO_MANY_PARTS */
	279,  /* ALL_CONNECTION_TRIES_FAILED */
	285,  /* TOO_FEW_LIVE_REPLICAS */
	286,  /* UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE */
	297,  /* SHARD_HAS_NO_CONNECTIONS */
	319,  /* UNKNOWN_STATUS_OF_INSERT */
	394,  /* QUERY_WAS_CANCELLED */
	439,  /* CANNOT_SCHEDULE_TASK */
	473,  /* DEADLOCK_AVOIDED */
	519,  /* NO_REMOTE_SHARD_AVAILABLE */
	745,  /* SERVER_OVERLOADED */
	999,  /* KEEPER_EXCEPTION */
	1000, /* POCO_EXCEPTION: mostly a connection to a shard that broke. */
};

struct ship_client {
	struct ship_client_options options;
	struct ship_credentials credentials;
	CURL *curl;
	CURLU *url;
	struct curl_slist *headers;
	/* The host and port: the rest of a URL may be a secret. */
	char name[300];
	char detail[CURL_ERROR_SIZE];
	struct buffer unwanted_reply;
	int server_code;
};

static atomic_bool interrupted;

void ship_interrupt(void)
{
	interrupted = true;
}

bool ship_is_interrupted(void)
{
	return interrupted;
}

static bool fail_interrupted(struct error *error)
{
	return fail(error, SHIP_ERROR_INTERRUPTED,
		    "interrupted; the same command sends what is left");
}

bool ship_pause(uint64_t milliseconds, struct error *error)
{
	const uint64_t end = os_monotonic_ns() + milliseconds * NS_PER_MS;

	/* In slices, because the signal may go to another thread. */
	for (uint64_t now; !interrupted && (now = os_monotonic_ns()) < end;)
		poll(NULL, 0, (int)SMALLER((end - now) / NS_PER_MS + 1, PAUSE_SLICE_MS));
	return !interrupted || fail_interrupted(error);
}

#define AUTO_CURL_TEXT __attribute__((cleanup(free_curl_text)))
static void free_curl_text(char **text)
{
	curl_free(*text);
}

static char *url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;

	return curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) ? NULL : text;
}

static bool set_url(struct ship_client *client, const char *text, struct error *error)
{
	if (strchr(text, '@') || strcasestr(text, "password="))
		return fail(
			error, "usage",
			"the URL must not hold credentials, since others can see arguments; set "
			"CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or use --credentials=FILE");
	if ((strncasecmp(text, "http://", strlen("http://")) != 0 &&
	     strncasecmp(text, "https://", strlen("https://")) != 0) ||
	    curl_url_set(client->url, CURLUPART_URL, text, 0))
		return fail(error, "usage",
			    "the URL of ClickHouse must be like http://HOST:8123 or "
			    "https://HOST:8443");

	AUTO_CURL_TEXT char *host = url_part(client->url, CURLUPART_HOST);
	AUTO_CURL_TEXT char *port = url_part(client->url, CURLUPART_PORT);

	if (!host || !port)
		return fail_memory(error);
	snprintf(client->name, sizeof(client->name), "%.255s:%.5s", host, port);
	/* A proxy from the environment would take these for itself. */
	if (!strcasecmp(host, "localhost") || !strcmp(host, "127.0.0.1") || !strcmp(host, "[::1]"))
		return !curl_easy_setopt(client->curl, CURLOPT_PROXY, "") || fail_memory(error);
	return true;
}

static bool set_authorities(struct ship_client *client, const char *file, struct error *error)
{
	if (strncasecmp(client->options.url, "https:", strlen("https:")) != 0)
		return fail(error, "usage", "--ca-file needs a URL that starts with https://");
	if (access(file, R_OK))
		return fail_errno(error, "cannot read the certificates in %s", file);
	return (!curl_easy_setopt(client->curl, CURLOPT_CAINFO, file) &&
		!curl_easy_setopt(client->curl, CURLOPT_CAPATH, NULL)) ||
	       fail_memory(error);
}

static bool set_credentials(struct ship_client *client, struct error *error)
{
	struct ship_credentials *credentials = &client->credentials;

	if (!ship_credentials_load(credentials, client->options.credentials_file, error))
		return false;
	if (!*credentials->user && !*credentials->password)
		return true;
	return (!curl_easy_setopt(client->curl, CURLOPT_USERNAME,
				  *credentials->user ? credentials->user : "default") &&
		!curl_easy_setopt(client->curl, CURLOPT_PASSWORD, credentials->password)) ||
	       fail_memory(error);
}

static size_t take_reply(char *data, size_t one, size_t size, void *context)
{
	struct buffer *reply = context;

	(void)one;
	if (reply->size + size > MAX_REPLY)
		return 0;
	buffer_append(reply, data, size);
	return reply->failed ? 0 : size;
}

static int should_stop(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
		       curl_off_t sent)
{
	(void)context, (void)to_get, (void)got, (void)to_send, (void)sent;
	return interrupted;
}

static bool add_header(struct ship_client *client, const char *header)
{
	struct curl_slist *longer = curl_slist_append(client->headers, header);

	client->headers = longer ?: client->headers;
	return longer;
}

/* libcurl verifies certificates and follows no redirect unless it is told otherwise. */
static bool set_up(struct ship_client *client, struct error *error)
{
	CURL *curl = client->curl;

	if (!curl || !client->url || !add_header(client, "Expect:") ||
	    !add_header(client, "Content-Type: application/octet-stream") ||
	    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers) ||
	    curl_easy_setopt(curl, CURLOPT_USERAGENT, "furrow/" FURROW_VERSION) ||
	    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->detail) ||
	    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply) ||
	    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop) ||
	    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L) ||
	    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) ||
	    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L) ||
	    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIB) ||
	    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS) ||
	    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L) ||
	    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS))
		return fail_memory(error);
	return set_url(client, client->options.url, error) && set_credentials(client, error) &&
	       (!client->options.ca_file ||
		set_authorities(client, client->options.ca_file, error));
}

struct ship_client *ship_client_new(const struct ship_client_options *options, struct error *error)
{
	struct ship_client *client = calloc(1, sizeof(*client));

	if (!client || curl_global_init(CURL_GLOBAL_DEFAULT)) {
		free(client);
		fail_memory(error);
		return NULL;
	}
	client->options = *options;
	client->curl = curl_easy_init();
	client->url = curl_url();
	if (set_up(client, error))
		return client;
	ship_client_free(client);
	return NULL;
}

struct ship_client *ship_client_twin(const struct ship_client *client, struct error *error)
{
	struct ship_client *twin = malloc(sizeof(*twin));

	if (!twin || curl_global_init(CURL_GLOBAL_DEFAULT)) {
		free(twin);
		fail_memory(error);
		return NULL;
	}
	*twin = *client;
	twin->headers = NULL;
	twin->unwanted_reply = (struct buffer){ 0 };
	twin->curl = curl_easy_duphandle(client->curl);
	twin->url = curl_url_dup(client->url);
	if (twin->curl && twin->url &&
	    !curl_easy_setopt(twin->curl, CURLOPT_ERRORBUFFER, twin->detail))
		return twin;
	ship_client_free(twin);
	fail_memory(error);
	return NULL;
}

void ship_client_free(struct ship_client *client)
{
	if (!client)
		return;
	curl_easy_cleanup(client->curl);
	curl_url_cleanup(client->url);
	curl_slist_free_all(client->headers);
	curl_global_cleanup();
	buffer_free(&client->unwanted_reply);
	free(client);
}

static bool add_setting(CURLU *url, const char *setting)
{
	return !curl_url_set(url, CURLUPART_QUERY, setting, CURLU_APPENDQUERY | CURLU_URLENCODE);
}

static char *request_url(const struct ship_client *client, const struct ship_request *request)
{
	AUTO_BUFFER struct buffer query = { 0 };
	CURLU *url = curl_url_dup(client->url);
	/* Otherwise an error may come in the middle of a reply whose status is 200. */
	bool built = url && add_setting(url, "wait_end_of_query=1");

	for (const char *const *setting = request->settings; built && setting && *setting;
	     setting++)
		built = add_setting(url, *setting);
	if (built && request->body) {
		buffer_printf(&query, "query=%s", request->query);
		built = !query.failed && add_setting(url, query.data);
	}

	char *text = built ? url_part(url, CURLUPART_URL) : NULL;
	curl_url_cleanup(url);
	return text;
}

static bool fail_transfer(const struct ship_client *client, CURLcode code, struct error *error)
{
	const char *detail = *client->detail ? client->detail : curl_easy_strerror(code);

	switch (code) {
	case CURLE_ABORTED_BY_CALLBACK:
		return fail_interrupted(error);
	case CURLE_OUT_OF_MEMORY:
		return fail_memory(error);
	case CURLE_WRITE_ERROR:
		return fail(error, SHIP_ERROR_REFUSED,
			    "the reply of ClickHouse at %s is too large; the limit is 64 MiB",
			    client->name);
	case CURLE_PEER_FAILED_VERIFICATION:
		return fail(error, SHIP_ERROR_REFUSED,
			    "cannot trust the certificate of ClickHouse at %s: %s%s", client->name,
			    detail,
			    client->options.ca_file ? "" : "; --ca-file names a private authority");
	case CURLE_SSL_CONNECT_ERROR:
		/* OpenSSL's words for a peer that answers, but not in TLS. */
		if (strstr(detail, "wrong version number"))
			return fail(error, SHIP_ERROR_REFUSED, "%s does not speak HTTPS: %s",
				    client->name, detail);
		__attribute__((fallthrough));
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_CONNECT:
	case CURLE_OPERATION_TIMEDOUT:
	case CURLE_GOT_NOTHING:
	case CURLE_SEND_ERROR:
	case CURLE_SEND_FAIL_REWIND:
	case CURLE_RECV_ERROR:
	case CURLE_PARTIAL_FILE:
	case CURLE_HTTP2:
	case CURLE_HTTP2_STREAM:
		return fail(error, SHIP_ERROR_TEMPORARY, "cannot reach ClickHouse at %s: %s",
			    client->name, detail);
	default:
		return fail(error, SHIP_ERROR_REFUSED, "cannot talk to ClickHouse at %s: %s",
			    client->name, detail);
	}
}

static bool is_temporary(long status, int server_code)
{
	for (size_t i = 0; i < COUNT_OF(temporary_codes); i++)
		if (temporary_codes[i] == server_code)
			return true;
	return status == 408 || status == 429 || (status >= 502 && status <= 504) ||
	       (status == 500 && !server_code);
}

/* One line, in which a server that repeats the password does not get it into a log. */
static void quote_reply(const char *text, const char *password, char line[MAX_SHOWN_MESSAGE + 1])
{
	const size_t secret = strlen(password);
	size_t size = 0;

	while (*text && size < MAX_SHOWN_MESSAGE) {
		const size_t blanks = strspn(text, " \t\r\n");

		if (secret >= SHORTEST_HIDDEN_PASSWORD && !strncmp(text, password, secret)) {
			text += secret;
			line[size++] = '*';
		} else if (blanks) {
			text += blanks;
			if (size && *text)
				line[size++] = ' ';
		} else {
			line[size++] = *text++;
		}
	}
	line[size] = '\0';
}

static bool fail_status(struct ship_client *client, long status, const char *reply,
			struct error *error)
{
	const char *code = strstr(reply, "Code: ");
	char line[MAX_SHOWN_MESSAGE + 1];

	if (status >= 300 && status < 400)
		return fail(error, SHIP_ERROR_REFUSED,
			    "%s redirects elsewhere (HTTP %ld); give the URL of ClickHouse itself",
			    client->name, status);
	if (code)
		client->server_code = (int)strtol(code + strlen("Code: "), NULL, 10);
	quote_reply(reply, client->credentials.password, line);
	return fail(error,
		    is_temporary(status, client->server_code) ? SHIP_ERROR_TEMPORARY
							      : SHIP_ERROR_REFUSED,
		    "ClickHouse at %s answered with HTTP %ld%s%s", client->name, status,
		    *line ? ": " : "", line);
}

bool ship_client_request(struct ship_client *client, const struct ship_request *request,
			 struct buffer *reply, struct error *error)
{
	AUTO_CURL_TEXT char *url = request_url(client, request);
	const size_t size = request->body ? request->body_size : strlen(request->query);
	long status = 0;

	reply = reply ?: &client->unwanted_reply;
	buffer_free(reply);
	*reply = (struct buffer){ 0 };
	client->server_code = 0;
	if (interrupted)
		return fail_interrupted(error);
	if (!url || curl_easy_setopt(client->curl, CURLOPT_URL, url) ||
	    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size) ||
	    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS,
			     request->body ?: (const void *)request->query) ||
	    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, reply))
		return fail_memory(error);

	const CURLcode code = curl_easy_perform(client->curl);

	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	if (reply->failed)
		return fail_memory(error);
	/* A server that refuses a request may hang up before all of it is sent. */
	if (code && (status < 300 || !reply->size))
		return fail_transfer(client, code, error);
	return status == 200 || fail_status(client, status, reply->data ?: "", error);
}

int ship_client_server_code(const struct ship_client *client)
{
	return client->server_code;
}

bool ship_client_back_off(struct ship_client *client, struct ship_backoff *backoff,
			  struct error *error)
{
	const uint64_t now = os_monotonic_ns(), allowed_ms = client->options.retry_for_us / 1000;

	if (strcmp(error->code, SHIP_ERROR_TEMPORARY) != 0)
		return false;
	if (!backoff->attempts++)
		backoff->since_ns = now;

	const uint64_t spent_ms = (now - backoff->since_ns) / NS_PER_MS;
	if (spent_ms >= allowed_ms) {
		const struct error cause = *error;

		return backoff->attempts > 1 &&
		       fail(error, cause.code, "%.960s (gave up after %u attempts)", cause.message,
			    backoff->attempts);
	}

	/* The random half keeps a fleet's shippers from coming back all at once. */
	const uint64_t doubled = (uint64_t)FIRST_WAIT_MS << SMALLER(backoff->attempts - 1, 16);
	const uint64_t half = SMALLER(doubled, LONGEST_WAIT_MS) / 2;
	const uint64_t drawn = half + os_unique_id() % half;
	const uint64_t wait_ms = SMALLER(drawn, allowed_ms - spent_ms);

	if (client->options.on_retry)
		client->options.on_retry(client->options.context, error, wait_ms);
	error->code = NULL;
	return ship_pause(wait_ms, error);
}

bool ship_client_insist(struct ship_client *client, const struct ship_request *request,
			struct buffer *reply, struct error *error)
{
	struct ship_backoff backoff = { 0 };

	while (!ship_client_request(client, request, reply, error))
		if (!ship_client_back_off(client, &backoff, error))
			return false;
	return true;
}

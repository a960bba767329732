#include "analysis/ship/credentials.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/util.h"

#define USER_VARIABLE "CLICKHOUSE_USER"
#define PASSWORD_VARIABLE "CLICKHOUSE_PASSWORD"

enum {
	MAX_FILE_SIZE = 64 * 1024
};

static bool keep(char *place, const char *value, const char *source, struct error *error)
{
	if (strlen(value) > SHIP_MAX_CREDENTIAL)
		return fail(error, "usage", "%s has a value of more than %d bytes", source,
			    SHIP_MAX_CREDENTIAL);
	memcpy(place, value, strlen(value) + 1);
	return true;
}

static char *trim(char *text)
{
	return text_trim_end(text + strspn(text, " \t"));
}

static char *unquote(char *text)
{
	const size_t length = strlen(text);

	if (length < 2 || !strchr("'\"", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* A file that a shell or systemd reads into the environment will do as it is. */
static char *place_for(struct ship_credentials *credentials, char *key)
{
	if (!strncmp(key, "export ", strlen("export ")))
		key = trim(key + strlen("export "));
	if (!strcasecmp(key, "user") || !strcasecmp(key, USER_VARIABLE))
		return credentials->user;
	if (!strcasecmp(key, "password") || !strcasecmp(key, PASSWORD_VARIABLE))
		return credentials->password;
	return NULL;
}

static bool parse(struct ship_credentials *credentials, char *text, const char *file,
		  struct error *error)
{
	text += text_mark_size(text);
	for (unsigned number = 1; text; number++) {
		char *value = trim(strsep(&text, "\n"));

		if (!*value || *value == '#')
			continue;

		char *place = place_for(credentials, trim(strsep(&value, "=")));
		if (!place || !value)
			return fail(error, "usage",
				    "%s, line %u: expected user=NAME or password=TEXT", file,
				    number);
		if (*place)
			return fail(error, "usage", "%s, line %u: a second %s", file, number,
				    place == credentials->user ? "user" : "password");
		if (!keep(place, unquote(trim(value)), file, error))
			return false;
	}
	return *credentials->user || *credentials->password ||
	       fail(error, "usage", "%s has neither user=NAME nor password=TEXT", file);
}

static bool load_file(struct ship_credentials *credentials, const char *file, struct error *error)
{
	AUTO_FREE char *text = calloc(1, MAX_FILE_SIZE + 2);

	if (!text)
		return fail_memory(error);

	FILE *stream = fopen(file, "re");
	if (!stream)
		return fail_errno(error, "cannot read the credentials in %s", file);

	const size_t size = fread(text, 1, MAX_FILE_SIZE + 1, stream);
	const bool was_read =
		!ferror(stream) || fail_errno(error, "cannot read the credentials in %s", file);

	fclose(stream);
	if (!was_read)
		return false;
	if (size > MAX_FILE_SIZE || strlen(text) != size)
		return fail(error, "usage", "%s is not UTF-8 text of at most 64 KiB", file);
	return parse(credentials, text, file, error);
}

bool ship_credentials_load(struct ship_credentials *credentials, const char *file,
			   struct error *error)
{
	*credentials->user = *credentials->password = '\0';
	if (file)
		return load_file(credentials, file, error);
	return keep(credentials->user, getenv(USER_VARIABLE) ?: "", USER_VARIABLE, error) &&
	       keep(credentials->password, getenv(PASSWORD_VARIABLE) ?: "", PASSWORD_VARIABLE,
		    error);
}

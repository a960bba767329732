#include "relay/send/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/units.h"
#include "base/util.h"

#define FILE_NAME "settings"
#define FORMAT "furrow-spool"
#define VERSION "1"

/* The file is these, each ended by a null byte: paths and names may hold any other. */
enum field {
	FIELD_FORMAT,
	FIELD_VERSION,
	FIELD_URL,
	FIELD_SHARED_KEY,
	FIELD_CERTIFICATE,
	FIELD_PRIVATE_KEY,
	FIELD_AUTHORITY,
	FIELD_COMPRESSION,
	FIELD_SPOOL_SIZE,
	FIELD_SECRET,
	FIELD_HOSTNAME,
	FIELD_NAME,
	FIELD_FOLDER,
	FIELD_BASE_PATH,
	FIELD_LIVE_TIMER,
	FIELDS
};

enum {
	LARGEST_FILE = 8 * PATH_MAX
};

int spool_folder_open(const char *path, struct error *error)
{
	AUTO_CLOSE int folder = os_open_directory(AT_FDCWD, path);
	struct stat status;

	if (folder < 0 || fstat(folder, &status))
		fail_errno(error, "cannot open the spool %s", path);
	else if (status.st_uid != (uid_t)setfsuid((uid_t)-1))
		fail(error, "denied", "the spool %s belongs to another user", path);
	else if (!flock(folder, LOCK_EX | LOCK_NB))
		return TAKE(folder, -1);
	else if (errno == EWOULDBLOCK)
		fail(error, "busy", "the spool %s is in use", path);
	else
		fail_errno(error, "cannot lock the spool %s", path);
	return -1;
}

int spool_folder_make(const char *path, struct error *error)
{
	AUTO_FREE char *parent = strdup(path);

	if (!parent) {
		fail_memory(error);
		return -1;
	}
	for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
		*slash = '\0';
		if (mkdir(parent, 0700) && errno != EEXIST) {
			fail_errno(error, "cannot make %s, for the spool", parent);
			return -1;
		}
		*slash = '/';
	}
	if (!mkdir(path, 0700))
		return spool_folder_open(path, error);
	fail_errno(error, "cannot make the spool %s", path);
	return -1;
}

void spool_folder_remove(int folder, const char *path)
{
	/* First, so that a removal that is cut short leaves nothing to resume. */
	unlinkat(folder, FILE_NAME, 0);
	os_remove_tree(AT_FDCWD, path);
}

bool settings_write(int folder, const char *path, const struct sender_options *options,
		    struct error *error)
{
	const struct session_identity *identity = &options->identity;
	char secret[2 * SESSION_SECRET_SIZE + 1], spool_size[24], live_timer[24];
	const char *const fields[FIELDS] = {
		[FIELD_FORMAT] = FORMAT,
		[FIELD_VERSION] = VERSION,
		[FIELD_URL] = options->url,
		[FIELD_SHARED_KEY] = options->tls.shared_key,
		[FIELD_CERTIFICATE] = options->tls.certificate,
		[FIELD_PRIVATE_KEY] = options->tls.private_key,
		[FIELD_AUTHORITY] = options->tls.authority,
		[FIELD_COMPRESSION] = options->compress ? "zstd" : NULL,
		[FIELD_SPOOL_SIZE] = spool_size,
		[FIELD_SECRET] = secret,
		[FIELD_HOSTNAME] = identity->hostname,
		[FIELD_NAME] = identity->name,
		[FIELD_FOLDER] = identity->folder,
		[FIELD_BASE_PATH] = identity->base_path,
		[FIELD_LIVE_TIMER] = live_timer,
	};
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; i < SESSION_SECRET_SIZE; i++)
		snprintf(secret + 2 * i, 3, "%02x", identity->secret[i]);
	snprintf(spool_size, sizeof(spool_size), "%" PRIu64, options->spool_size);
	snprintf(live_timer, sizeof(live_timer), "%" PRIu64, identity->live_timer_us);
	for (size_t i = 0; i < FIELDS; i++)
		buffer_append(&text, fields[i] ?: "", strlen(fields[i] ?: "") + 1);
	if (text.failed)
		return fail_memory(error);
	return os_replace_file(folder, FILE_NAME, text.data, text.size, 0600) ||
	       fail_errno(error, "cannot write to the spool %s", path);
}

static bool copy_text(char *to, size_t room, const char *text)
{
	return (size_t)snprintf(to, room, "%s", text) < room;
}

static bool parse_secret(const char *text, uint8_t secret[SESSION_SECRET_SIZE])
{
	if (strspn(text, "0123456789abcdef") != 2 * SESSION_SECRET_SIZE)
		return false;
	for (size_t i = 0; i < SESSION_SECRET_SIZE; i++)
		secret[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], '\0' }, NULL, 16);
	return true;
}

static bool parse_fields(const char *const fields[FIELDS], struct sender_options *options)
{
	struct session_identity *identity = &options->identity;
	const char **const files[] = { &options->tls.shared_key, &options->tls.certificate,
				       &options->tls.private_key, &options->tls.authority };
	struct error ignored;

	options->url = fields[FIELD_URL];
	options->compress = *fields[FIELD_COMPRESSION];
	for (size_t i = 0; i < COUNT_OF(files); i++)
		*files[i] = *fields[FIELD_SHARED_KEY + i] ? fields[FIELD_SHARED_KEY + i] : NULL;
	return parse_count(fields[FIELD_SPOOL_SIZE], &options->spool_size, &ignored) &&
	       parse_count(fields[FIELD_LIVE_TIMER], &identity->live_timer_us, &ignored) &&
	       parse_secret(fields[FIELD_SECRET], identity->secret) &&
	       copy_text(identity->hostname, sizeof(identity->hostname), fields[FIELD_HOSTNAME]) &&
	       copy_text(identity->name, sizeof(identity->name), fields[FIELD_NAME]) &&
	       copy_text(identity->folder, sizeof(identity->folder), fields[FIELD_FOLDER]) &&
	       copy_text(identity->base_path, sizeof(identity->base_path), fields[FIELD_BASE_PATH]);
}

bool settings_read(int folder, const char *path, struct settings *settings, struct error *error)
{
	AUTO_CLOSE int file = os_open_regular(folder, FILE_NAME, O_RDONLY);
	struct buffer *text = &settings->text;
	const char *fields[FIELDS];
	char bytes[LARGEST_FILE];
	const ssize_t size = file < 0 ? -1 : read(file, bytes, sizeof(bytes));
	size_t count = 0;

	if (size < 0)
		return fail_errno(error, "cannot read %s/" FILE_NAME, path);
	buffer_append(text, bytes, (size_t)size);
	if (text->failed)
		return fail_memory(error);
	for (size_t at = 0; at < text->size && count < FIELDS; at += strlen(text->data + at) + 1)
		fields[count++] = text->data + at;

	const bool ours = count > FIELD_VERSION && !strcmp(fields[FIELD_FORMAT], FORMAT);
	if (ours && strcmp(fields[FIELD_VERSION], VERSION) != 0)
		return fail(error, "version", "the spool %s is of another version of furrow", path);
	if (!ours || count < FIELDS || !parse_fields(fields, &settings->options))
		return fail(error, "invalid", "%s/" FILE_NAME " is damaged", path);
	return true;
}

#include "daemon/network/claims.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "daemon/store.h"
#include "shm/process_file.h"

enum {
	CLAIM_VERSION = 1
};

struct path {
	char text[PATH_MAX + 64];
};

/* A service may have no HOME. */
static struct path claims_folder(void)
{
	struct passwd entry, *user = NULL;
	char strings[4096];
	struct path path;

	if (*rundir_home() != '/')
		getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &user);
	snprintf(path.text, sizeof(path.text), "%s/.furrow/sending",
		 user ? user->pw_dir : rundir_home());
	return path;
}

bool claims_add(const struct daemon *daemon, const struct session *session,
		const struct outlet *outlet, struct error *error)
{
	const struct path folder = claims_folder();
	AUTO_JSON json_t *claim = json_pack("{si so ss ss so so}", "version", CLAIM_VERSION,
					    "rundir", json_text(daemon->rundir_path), "session",
					    id_name(session->id).text, "boot_id", os_boot_id().text,
					    "owner", store_describe_credentials(&session->owner),
					    "network", json_deep_copy(outlet->destination));
	AUTO_FREE char *text = json_dumps(claim, JSON_COMPACT);

	if (!text)
		return fail_memory(error);
	if (!make_directories(folder.text, error))
		return false;

	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, folder.text);
	return (directory >= 0 &&
		os_replace_file(directory, id_name(outlet->id).text, text, strlen(text), 0600)) ||
	       fail_errno(error, "cannot write to %.900s", folder.text);
}

void claims_remove(uint64_t outlet)
{
	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, claims_folder().text);

	unlinkat(directory, id_name(outlet).text, 0);
}

/* It says whose rights to take, so only this user's own will do. */
static json_t *read_claim(int directory, const char *name)
{
	AUTO_CLOSE int fd = *name == '.' ? -1 : os_open_regular(directory, name, O_RDONLY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || status.st_uid != geteuid() || status.st_mode & 077)
		return NULL;

	AUTO_JSON json_t *claim = json_loadfd(fd, 0, NULL);
	return member_number(claim, "version") == CLAIM_VERSION ? json_incref(claim) : NULL;
}

/* Another run directory may share this home, and its daemon may only be down. Needs the daemon's
 * own rights. */
static bool has_session(const json_t *claim)
{
	struct path folder;

	snprintf(folder.text, sizeof(folder.text), "%s/" RUNDIR_SESSIONS "/%s",
		 member_text(claim, "rundir"), member_text(claim, "session"));
	return !strcmp(member_text(claim, "boot_id"), os_boot_id().text) &&
	       store_has_session(folder.text);
}

/* Returns whether the session's recorder has taken the outlet. */
static bool take_up(const struct daemon *daemon, const json_t *claim, bool ownerless,
		    struct outlet *outlet)
{
	const uint64_t id = strtoull(member_text(claim, "session"), NULL, 16);

	LIST_FOR_EACH(session, daemon->sessions) {
		/* A session's own spool has to wait for its journal. */
		if (session->id != id || outlet->id == id)
			continue;
		outlet_resume(outlet);
		recorder_add_outlet(session->recorder, outlet);
		return true;
	}
	if (!ownerless)
		return false;
	if (outlet_resume(outlet)) {
		daemon_log("sending what is left in %s", outlet->spool);
		outlet_end(outlet);
	} else if (strcmp(outlet->trouble.code, "busy") != 0) {
		daemon_log("cannot send what is left in %s: %s", outlet->spool,
			   outlet->trouble.message);
	}
	return false;
}

struct review {
	struct daemon *daemon; /* Null to only sweep. */
	int directory;
};

static bool review_claim(void *context, const char *name)
{
	const struct review *review = context;
	AUTO_JSON json_t *claim = read_claim(review->directory, name);
	struct outlet *outlet =
		claim ? outlet_new(json_object_get(claim, "network"), strtoull(name, NULL, 16))
		      : NULL;
	bool gone = false, taken = false;
	struct credentials owner;
	struct error error;

	if (!outlet)
		return true;

	const bool ownerless = !has_session(claim);
	store_read_credentials(json_object_get(claim, "owner"), &owner);
	if (credentials_assume(&owner, &error)) {
		gone = faccessat(AT_FDCWD, outlet->spool, F_OK, AT_EACCESS) && errno == ENOENT;
		taken = !gone && review->daemon &&
			take_up(review->daemon, claim, ownerless, outlet);
	}
	credentials_restore();
	if (gone)
		unlinkat(review->directory, name, 0);
	if (!taken)
		outlet_free(outlet);
	return true;
}

void claims_take_up(struct daemon *daemon)
{
	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, claims_folder().text);

	if (directory >= 0)
		os_list_directory(directory, review_claim, &(struct review){ daemon, directory });
}

void claims_sweep(void)
{
	claims_take_up(NULL);
}

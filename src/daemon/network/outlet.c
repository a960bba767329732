#include "daemon/network/outlet.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/os.h"
#include "base/units.h"
#include "base/util.h"
#include "control/client.h"
#include "shm/process_file.h"

enum {
	/* Well within the time after which commands take a recorder for hung. */
	SNAPSHOT_PATIENCE_MS = 2000
};

static uint64_t spool_size(const struct outlet *outlet)
{
	return (uint64_t)member_number(outlet->destination, "spool_size");
}

static bool add_remedy(struct error *error)
{
	const struct error cause = *error;

	return fail(error, cause.code, "%.900s; bring the relay back, or raise --spool-size",
		    cause.message);
}

/* What the sender always takes would still fill a disk, given days of short processes. */
static bool reserve_is_spent(struct outlet *outlet)
{
	struct sender_status status;

	sender_status(outlet->sender, &status);
	return status.unsent > spool_size(outlet) + LARGER(spool_size(outlet) / 8, MIB / 2);
}

static void commit(struct ctf_sink *sink)
{
	struct outlet *outlet = (struct outlet *)sink;

	if (!TAKE(outlet->uncommitted, false))
		return;
	if (outlet->journal)
		journal_keep_files(outlet->journal);
	sender_commit(outlet->sender);
}

/* A snapshot may be larger than the spool, and nothing is lost by waiting for a relay that works.
 */
static bool wait_for_room(struct outlet *outlet)
{
	struct sender_status before, after;

	sender_status(outlet->sender, &before);
	if (outlet->journal || !before.connected)
		return false;
	sender_flush(outlet->sender, SNAPSHOT_PATIENCE_MS, &after);
	return after.unsent < before.unsent;
}

static bool append(struct outlet *outlet, const struct change *change, bool urgent,
		   struct error *error)
{
	if (outlet->ended)
		return fail(error, "system", "the session has ended");
	if (!outlet->sender) {
		*error = outlet->trouble;
		return false;
	}
	if (urgent && outlet->urgency != URGENCY_FINAL && reserve_is_spent(outlet)) {
		fail(error, "spool-full", "the spool %.800s is past its bound of %s", outlet->spool,
		     size_text(spool_size(outlet)).text);
		return add_remedy(error);
	}
	if (!TAKE(outlet->uncommitted, true) && outlet->journal) {
		uint64_t size;
		const char *file = sender_spool_end(outlet->sender, &size);

		journal_note_file(journal_own_log(outlet->journal), file, size);
	}
	while (!sender_append(outlet->sender, change, urgent, error)) {
		if (strcmp(error->code, "spool-full") != 0)
			return false;
		if (!wait_for_room(outlet))
			return add_remedy(error);
	}
	if (!outlet->journal)
		commit(&outlet->sink);
	return true;
}

static const char *relative(const struct outlet *outlet, const char *path)
{
	return path + strlen(outlet->tree) + 1;
}

static bool send_metadata(struct ctf_sink *sink, const char *folder, const void *text, size_t size,
			  struct error *error)
{
	struct outlet *outlet = (struct outlet *)sink;

	return append(outlet,
		      &(struct change){ CHANGE_METADATA, 0, relative(outlet, folder), text, size },
		      true, error);
}

static bool send_packets(struct ctf_sink *sink, const struct ctf_packets *packets,
			 struct error *error)
{
	struct outlet *outlet = (struct outlet *)sink;

	return append(outlet,
		      &(struct change){ CHANGE_PACKETS, packets->offset,
					relative(outlet, packets->path), packets->data,
					packets->size },
		      !packets->has_events && outlet->urgency != URGENCY_NONE, error);
}

/* The folder stays, so that no later process gets its name. Without a seal, only viewers wait. */
static void seal(struct ctf_sink *sink, const char *folder)
{
	struct outlet *outlet = (struct outlet *)sink;
	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, folder);
	struct error error;

	unlinkat(directory, "metadata", 0);
	append(outlet, &(struct change){ .kind = CHANGE_SEAL, .path = relative(outlet, folder) },
	       true, &error);
	commit(sink);
}

struct outlet *outlet_new(const json_t *destination, uint64_t id)
{
	AUTO_FREE struct outlet *outlet = calloc(1, sizeof(*outlet));

	if (!outlet || !(outlet->destination = json_deep_copy(destination)))
		return NULL;
	outlet->sink = (struct ctf_sink){ send_metadata, send_packets, seal, commit };
	outlet->id = id;
	snprintf(outlet->spool, sizeof(outlet->spool), "%.*s/%s", PATH_MAX / 2,
		 member_text(destination, "spool"), id_name(id).text);
	snprintf(outlet->tree, sizeof(outlet->tree), "%s.tree", outlet->spool);
	return TAKE(outlet, NULL);
}

/* A session that was given no name has its date in it already. */
static void name_folder(struct session_identity *identity, time_t created)
{
	const size_t length = strlen(identity->name), dated = strlen("-20260101-120000");
	char date[20] = "";
	struct tm local;

	if ((length <= dated ||
	     !strptime(identity->name + length - dated, "-%Y%m%d-%H%M%S", &(struct tm){ 0 })) &&
	    localtime_r(&created, &local))
		strftime(date, sizeof(date), "-%Y%m%d-%H%M%S", &local);
	snprintf(identity->folder, sizeof(identity->folder), "%.230s%s", identity->name, date);
}

bool outlet_create_spool(struct outlet *outlet, const char *session, int64_t created,
			 struct error *error)
{
	struct sender_options options = destination_options(outlet->destination);
	struct session_identity *identity = &options.identity;

	gethostname(identity->hostname, sizeof(identity->hostname) - 1);
	snprintf(identity->name, sizeof(identity->name), "%s", session);
	name_folder(identity, (time_t)created);
	if (destination_usable(outlet->destination, error) &&
	    make_directories(member_text(outlet->destination, "spool"), error))
		outlet->sender = sender_create(outlet->spool, &options, error);
	return outlet->sender;
}

bool outlet_resume(struct outlet *outlet)
{
	outlet->sender = sender_resume(outlet->spool, &outlet->trouble);
	outlet->resumed = true;
	return outlet->sender;
}

void outlet_retry(struct outlet *outlet)
{
	/* Other threads read `trouble`, so the first cause stays. */
	struct error ignored;

	if (outlet->resumed && !outlet->sender && !outlet->ended)
		outlet->sender = sender_resume(outlet->spool, &ignored);
}

void outlet_discard(struct outlet *outlet)
{
	if (outlet->sender)
		sender_release(atomic_exchange(&outlet->sender, NULL), true);
	outlet_free(outlet);
}

void outlet_free(struct outlet *outlet)
{
	outlet_let_go(outlet);
	json_decref(outlet->destination);
	free(outlet);
}

/*
 * All that a drain writes goes into a chunk that the journal names. So if it names none, what is
 * noted is the change that retired the chunk, and that has to stand.
 */
void outlet_review_journal(struct outlet *outlet)
{
	if (*outlet->journal->chunk)
		return;
	journal_keep_files(outlet->journal);
	os_remove_tree(AT_FDCWD, outlet->tree);
}

static bool move(struct outlet *outlet, const char *path, const char *target, struct error *error)
{
	return append(outlet,
		      &(struct change){ target ? CHANGE_MOVE : CHANGE_REMOVE, 0, path, target,
					target ? strlen(target) : 0 },
		      true, error);
}

static bool retire_folder(struct outlet *outlet, const struct ctf_folder *folder,
			  const char *parent, const char *name, struct error *error)
{
	char target[PATH_MAX + NAME_MAX];

	if (!folder->path)
		return true;
	snprintf(target, sizeof(target), "%s/%s", parent ?: "", name);
	if (!move(outlet, relative(outlet, folder->path), parent ? target : NULL, error))
		return false;
	/* The spool's bound must not part the changes that belong together. */
	outlet->urgency = URGENCY_FINAL;
	return true;
}

bool outlet_retire_chunk(struct outlet *outlet, struct sources *sources, const char *target,
			 struct error *error)
{
	/* Two folders are put together first, so that they appear at once. */
	const bool staged = target && sources->chunk.path && sources->kernel_chunk.path;
	const char *parent = staged ? "unfinished-chunk" : target;
	const enum urgency urgency = outlet->urgency;
	const bool appended =
		retire_folder(outlet, &sources->kernel_chunk, parent, KERNEL_FOLDER, error) &&
		retire_folder(outlet, &sources->chunk, parent, CHUNK_FOLDER, error) &&
		(!staged || move(outlet, parent, target, error));

	outlet->urgency = urgency;
	/* Only one of these empties the journal's note. */
	if (appended) {
		ctf_folder_forget(&sources->kernel_chunk);
		ctf_folder_forget(&sources->chunk);
	}
	commit(&outlet->sink);
	if (appended)
		os_remove_tree(AT_FDCWD, outlet->tree);
	return appended;
}

bool outlet_beacon(struct outlet *outlet, uint64_t time)
{
	struct error error;
	const bool appended =
		append(outlet, &(struct change){ .kind = CHANGE_BEACON, .value = time, .path = "" },
		       true, &error);

	commit(&outlet->sink);
	return appended;
}

void outlet_end(struct outlet *outlet)
{
	if (TAKE(outlet->ended, true))
		return;
	commit(&outlet->sink);
	os_remove_tree(AT_FDCWD, outlet->tree);
	if (outlet->sender)
		sender_end(outlet->sender);
}

bool outlet_flush(struct outlet *outlet, int timeout_ms, struct sender_status *status)
{
	const bool resumed = outlet->resumed;
	struct sender *sender = outlet->sender;

	if (sender && timeout_ms > 0)
		return sender_flush(sender, timeout_ms, status);
	if (sender) {
		sender_status(sender, status);
		return !status->unsent;
	}
	*status = (struct sender_status){ 0 };
	if (resumed)
		status->cause = outlet->trouble;
	return false;
}

void outlet_let_go(struct outlet *outlet)
{
	if (outlet->sender)
		sender_release(atomic_exchange(&outlet->sender, NULL), false);
}

#include "relay/store/store.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/os.h"
#include "base/util.h"
#include "ctf/folder.h"
#include "relay/store/layout.h"
#include "relay/store/session.h"

enum {
	/* An ended session is remembered in case its last acknowledgement was lost. */
	MAX_ENDED = 1024,
	/* Past this many unfinished ones, a new one needs the place of one that is abandoned. */
	MAX_UNFINISHED = 16384,
	ABANDONED_AFTER_S = 7 * 24 * 3600,
};

struct known_session {
	struct known_session *next;
	char key[RECORD_KEY_SIZE];
	struct progress progress;
	time_t seen;
	bool held;
	void (*evict)(void *context);
	void *context;
	char folder[];
};

struct store {
	struct store_options options;
	char *path;
	int output, state;
	pthread_mutex_t lock; /* Over the list. Never held for a sync of a session's. */
	pthread_cond_t released;
	struct known_session *sessions;
};

void store_warn(const struct store_options *options, const char *format, ...)
{
	char message[2 * TREE_PATH_SIZE];
	va_list arguments;

	if (!options->warn)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	options->warn(message);
}

/* Sessions may be using the number, so it stays. */
static bool replace_descriptor(int *kept, int *fd)
{
	if (*kept >= 0)
		return dup3(*fd, *kept, O_CLOEXEC) >= 0;
	*kept = TAKE(*fd, -1);
	return true;
}

static bool open_folders(struct store *store, struct error *error)
{
	if (!make_directories(store->path, error))
		return false;

	AUTO_CLOSE int output = os_open_path(store->path);
	AUTO_CLOSE int state = output < 0 ? -1 : tree_open(output, STATE_FOLDER, true);
	if (state < 0 || faccessat(state, ".", W_OK, AT_EACCESS) || fsync(output))
		return fail_errno(error, "cannot write in %s", store->path);
	if (flock(state, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK
			       ? fail(error, "busy", "another relay is writing in %s", store->path)
			       : fail_errno(error, "cannot lock %s", store->path);

	/* The output itself may be new. Its parent need not be ours to read. */
	AUTO_CLOSE int parent = os_open_directory(output, "..");
	if (parent >= 0)
		fsync(parent);
	return (replace_descriptor(&store->output, &output) &&
		replace_descriptor(&store->state, &state)) ||
	       fail_errno(error, "cannot open %s", store->path);
}

/* If somebody has removed the whole output, sessions go on from what is in memory. */
static bool keep_folders(struct store *store, struct error *error)
{
	struct stat status;

	return (!fstat(store->state, &status) && status.st_nlink) || open_folders(store, error);
}

static struct known_session *remember(struct store *store, const char *key, const char *folder,
				      struct error *error)
{
	const size_t size = strlen(folder) + 1;
	struct known_session *known = calloc(1, sizeof(*known) + size);

	if (!known) {
		fail_memory(error);
		return NULL;
	}
	memcpy(known->key, key, RECORD_KEY_SIZE);
	memcpy(known->folder, folder, size);
	known->next = store->sessions;
	store->sessions = known;
	return known;
}

static struct known_session *find(const struct store *store, const char *key)
{
	LIST_FOR_EACH(known, store->sessions)
		if (!strcmp(known->key, key))
			return known;
	return NULL;
}

static void forget(struct store *store, struct known_session *known)
{
	struct known_session **link = &store->sessions;
	char spares[RECORD_KEY_SIZE + sizeof(SPARES_SUFFIX)];

	while (*link != known)
		link = &(*link)->next;
	*link = known->next;
	snprintf(spares, sizeof(spares), "%s" SPARES_SUFFIX, known->key);
	os_remove_tree(store->state, spares);
	unlinkat(store->state, known->key, 0);
	free(known);
}

/* Whether there are fewer than `limit` such, once the oldest is forgotten if it is old enough. */
static bool make_room(struct store *store, bool ended, size_t limit, time_t least_age)
{
	struct known_session **oldest = NULL;
	size_t count = 0;

	for (struct known_session **link = &store->sessions; *link; link = &(*link)->next) {
		if ((*link)->progress.ended != ended)
			continue;
		count++;
		if (!(*link)->held && (!oldest || (*link)->seen <= (*oldest)->seen))
			oldest = link;
	}
	if (count < limit)
		return true;
	if (!oldest || (least_age && time(NULL) - (*oldest)->seen < least_age))
		return false;
	forget(store, *oldest);
	return true;
}

struct loading {
	struct store *store;
	struct error *error;
	bool failed;
};

static bool load_record(void *context, const char *name)
{
	struct loading *loading = context;
	struct store *store = loading->store;
	char folder[TREE_FOLDER_SIZE];
	struct progress progress;
	struct error cause;
	struct stat status;

	if (!record_is_key(name) || fstatat(store->state, name, &status, AT_SYMLINK_NOFOLLOW))
		return true;
	if (record_read(store->state, name, &progress, folder, &cause)) {
		struct known_session *known = remember(store, name, folder, loading->error);

		if (known) {
			known->progress = progress;
			known->seen = status.st_mtime;
		}
		loading->failed = !known;
	} else if (!strcmp(cause.code, "damaged")) {
		/* An empty one was cut off as it was made, before anything was acknowledged. */
		if (status.st_size)
			store_warn(&store->options, "%s; its session cannot resume", cause.message);
		unlinkat(store->state, name, 0);
	} else {
		loading->failed =
			!fail(loading->error, cause.code, "in %s: %s", store->path, cause.message);
	}
	return !loading->failed;
}

static bool load(struct store *store, struct error *error)
{
	struct loading loading = { store, error, false };

	if (!os_list_directory(store->state, load_record, &loading))
		return fail_errno(error, "cannot read %s/" STATE_FOLDER, store->path);
	return !loading.failed;
}

struct store *store_open(const struct store_options *options, struct error *error)
{
	struct store *store = malloc(sizeof(*store));

	if (!store) {
		fail_memory(error);
		return NULL;
	}
	*store = (struct store){ .options = *options,
				 .path = strdup(options->output),
				 .output = -1,
				 .state = -1,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .released = PTHREAD_COND_INITIALIZER };
	store->options.output = store->path;
	if (!store->path)
		fail_memory(error);
	else if (!*store->path)
		fail(error, "invalid", "the output's path is empty");
	else if (open_folders(store, error) && load(store, error))
		return store;
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	while (store->sessions)
		free(TAKE(store->sessions, store->sessions->next));
	cleanup_close(&store->state);
	cleanup_close(&store->output);
	free(store->path);
	free(store);
}

/* An unfinished session keeps its folder even while that is not there. */
static bool is_reserved(void *context, const char *path, bool or_holds)
{
	const struct store *store = context;

	LIST_FOR_EACH(known, store->sessions)
		if (!known->progress.ended &&
		    (or_holds ? tree_is_within(known->folder, path) : !strcmp(known->folder, path)))
			return true;
	return false;
}

static struct known_session *admit(struct store *store, const struct session_identity *identity,
				   const char *key, struct error *error)
{
	char folder[TREE_FOLDER_SIZE];

	make_room(store, true, MAX_ENDED, 0);
	if (!make_room(store, false, MAX_UNFINISHED, ABANDONED_AFTER_S)) {
		fail(error, "limit", "the relay has %d unfinished sessions, and takes no more",
		     MAX_UNFINISHED);
		return NULL;
	}
	if (!layout_choose(store->output, identity, store->options.group_by_session, is_reserved,
			   store, folder, error))
		return NULL;
	return remember(store, key, folder, error);
}

/* With the lock held. */
static struct known_session *claim(struct store *store, const struct session_identity *identity,
				   const char *key, uint64_t oldest, struct error *error)
{
	struct known_session *known;

	while ((known = find(store, key)) && known->held) {
		if (known->evict)
			known->evict(known->context);
		pthread_cond_wait(&store->released, &store->lock);
	}

	if (!keep_folders(store, error))
		return NULL;
	/* What it has stays as it is: the files lack packets that the sender cannot repeat. */
	if (known && known->progress.position && known->progress.position < oldest)
		forget(store, TAKE(known, NULL));
	return known ? known : admit(store, identity, key, error);
}

/* A hash, so that who reads the output cannot pose as the sender. */
static void make_key(const struct session_identity *identity, char key[RECORD_KEY_SIZE])
{
	unsigned char hash[SHA256_DIGEST_LENGTH];

	SHA256(identity->secret, sizeof(identity->secret), hash);
	for (size_t i = 0; i < sizeof(hash); i++)
		snprintf(key + 2 * i, 3, "%02x", hash[i]);
}

struct stored_session *store_join(struct store *store, const struct session_identity *identity,
				  uint64_t oldest, void (*evict)(void *context), void *context,
				  uint64_t *position, struct error *error)
{
	if (!layout_check(identity, error))
		return NULL;

	AUTO_FREE struct stored_session *session = calloc(1, sizeof(*session));
	if (!session) {
		fail_memory(error);
		return NULL;
	}
	session->store = store;
	session->options = &store->options;
	session->output = store->output;
	session->state = store->state;
	make_key(identity, session->key);

	pthread_mutex_lock(&store->lock);
	struct known_session *known = claim(store, identity, session->key, oldest, error);
	if (known) {
		known->held = true;
		known->evict = evict;
		known->context = context;
		session->recorded = known->progress;
		snprintf(session->folder, sizeof(session->folder), "%s", known->folder);
	}
	pthread_mutex_unlock(&store->lock);

	if (!known)
		return NULL;
	if (!session_open(session, identity, error)) {
		store_leave(TAKE(session, NULL));
		return NULL;
	}
	*position = session->position;
	session->skip_to = session->position ? 0 : oldest;
	return TAKE(session, NULL);
}

static bool find_content(void *found, const char *name)
{
	*(bool *)found = strcmp(name, SESSION_MARK) != 0;
	return !*(bool *)found;
}

static bool is_needed_by_another(const struct stored_session *session, const char *path)
{
	LIST_FOR_EACH(known, session->store->sessions)
		if (!known->progress.ended && strcmp(known->key, session->key) != 0 &&
		    tree_is_within(known->folder, path))
			return true;
	return false;
}

void store_drop_if_empty(struct stored_session *session)
{
	struct store *store = session->store;
	AUTO_CLOSE int folder = tree_open(store->output, session->folder, false);
	char path[TREE_FOLDER_SIZE];
	bool used = false;

	if (folder < 0 || !os_list_directory(folder, find_content, &used) || used)
		return;
	unlinkat(folder, SESSION_MARK, 0);
	memcpy(path, session->folder, sizeof(path));
	/* The lock keeps a new session from choosing a parent that is about to go. */
	pthread_mutex_lock(&store->lock);
	while (!is_needed_by_another(session, path)) {
		const char *name;
		AUTO_CLOSE int parent = tree_open_parent(store->output, path, false, &name);

		if (parent < 0 || unlinkat(parent, name, AT_REMOVEDIR) || name == path)
			break;
		path[name - path - 1] = '\0';
	}
	pthread_mutex_unlock(&store->lock);
}

void store_leave(struct stored_session *session)
{
	if (!session)
		return;

	struct store *store = session->store;
	session_close(session);

	pthread_mutex_lock(&store->lock);
	struct known_session *known = find(store, session->key);
	known->progress = session->recorded;
	known->seen = time(NULL);
	known->held = false;
	pthread_cond_broadcast(&store->released);
	pthread_mutex_unlock(&store->lock);
	free(session);
}

#include "daemon/triggers/triggers.h"

#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "base/util.h"
#include "daemon/triggers/firing.h"
#include "daemon/triggers/watch.h"

enum {
	MAX_TRIGGERS = 256
};

struct triggers triggers = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.work = PTHREAD_COND_INITIALIZER,
	.progress = PTHREAD_COND_INITIALIZER,
};

static pthread_t worker;
static bool has_worker;

struct trigger *triggers_find(uid_t owner, const char *name)
{
	LIST_FOR_EACH(trigger, triggers.first)
		if (trigger->owner.credentials.uid == owner && !strcmp(trigger->name, name))
			return trigger;
	return NULL;
}

bool triggers_fail_to_find(uid_t user, const char *name, struct error *error)
{
	struct nearest nearest = { .word = name };

	LIST_FOR_EACH(trigger, triggers.first)
		if (trigger->state == TRIGGER_READY && trigger->owner.credentials.uid == user)
			nearest_consider(&nearest, trigger->name);
	if (nearest.name)
		return fail(error, "no-trigger",
			    "there is no trigger named '%.300s'; did you mean '%s'?", name,
			    nearest.name);
	return fail(error, "no-trigger", "there is no trigger named '%.300s'", name);
}

static struct trigger *longest_waiting(void)
{
	struct trigger *found = NULL;

	LIST_FOR_EACH(trigger, triggers.first)
		if (firing_has_work(trigger) &&
		    (!found || trigger->waiting_since < found->waiting_since))
			found = trigger;
	return found;
}

static void *work(void *daemon)
{
	WITH_TRIGGERS;

	for (struct trigger *trigger; (trigger = longest_waiting()) || !triggers.closing;) {
		if (!trigger) {
			pthread_cond_wait(&triggers.work, &triggers.lock);
			continue;
		}
		trigger->in_use = true;
		firing_work(daemon, trigger);
		trigger->in_use = false;
		pthread_cond_broadcast(&triggers.progress);
	}
	return NULL;
}

bool triggers_add(struct daemon *daemon, struct trigger *trigger, struct error *error)
{
	const uid_t owner = trigger->owner.credentials.uid;

	if (triggers.closing)
		return fail(error, "system", "the daemon is ending");
	if (triggers_find(owner, trigger->name))
		return fail(error, "trigger-exists", "a trigger named '%s' already exists",
			    trigger->name);
	if (triggers.count == MAX_TRIGGERS)
		return fail(error, "usage", "a daemon has at most %d triggers", MAX_TRIGGERS);
	if (!has_worker && (errno = pthread_create(&worker, NULL, work, daemon)))
		return fail_errno(error, "cannot start a thread for triggers");
	has_worker = true;
	for (unsigned i = 0; !*trigger->name || triggers_find(owner, trigger->name); i++)
		snprintf(trigger->name, sizeof(trigger->name), "trigger%u", i);
	LIST_APPEND(triggers.first, trigger);
	triggers.count++;
	return true;
}

static void unlist(struct trigger *trigger)
{
	struct trigger **link = &triggers.first;

	while (*link != trigger)
		link = &(*link)->next;
	*link = trigger->next;
	triggers.count--;
	trigger_free(trigger);
}

void triggers_remove(struct trigger *trigger)
{
	WITH_TRIGGERS;

	trigger->state = TRIGGER_LEAVING;
	trigger->feed = 0;
	while (trigger->in_use || firing_has_work(trigger))
		pthread_cond_wait(&triggers.progress, &triggers.lock);
	unlist(trigger);
}

/* Hidden sessions end with all the others. */
void triggers_close(void)
{
	pthread_mutex_lock(&triggers.lock);
	triggers.closing = true;
	pthread_cond_signal(&triggers.work);
	pthread_mutex_unlock(&triggers.lock);
	if (has_worker)
		pthread_join(worker, NULL);

	WITH_TRIGGERS;
	watchers_close();
	for (struct trigger *trigger = triggers.first, *next; trigger; trigger = next) {
		next = trigger->next;
		if (trigger->state == TRIGGER_READY)
			unlist(trigger);
	}
}

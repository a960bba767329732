#include "daemon/diagnosis/diagnosis.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

enum {
	PROBES = 8
};

bool known_tables_add(struct known_tables *known, uint64_t hash)
{
	if (!known->hashes && !(known->hashes = calloc(KNOWN_TABLES, sizeof(*known->hashes))))
		return false;

	size_t slot = hash % KNOWN_TABLES;
	for (int i = 0; i < PROBES && known->hashes[slot]; i++, slot = (slot + 1) % KNOWN_TABLES)
		if (known->hashes[slot] == hash)
			return true;
	known->hashes[known->hashes[slot] ? hash % KNOWN_TABLES : slot] = hash;
	return false;
}

void known_tables_forget(struct known_tables *known)
{
	free(TAKE(known->hashes, NULL));
}

void diagnosis_watch(struct diagnosis *diagnosis)
{
	/* The clock that stamps files. */
	if (!diagnosis->first_started.tv_sec)
		clock_gettime(CLOCK_REALTIME_COARSE, &diagnosis->first_started);
	diagnosis->watching = true;
	json_decref(TAKE(diagnosis->said_at_stop, NULL));
}

void diagnosis_note(struct diagnosis *diagnosis, const char *note)
{
	for (size_t i = 0; i < MAX_NOTES; i++)
		if (!diagnosis->notes[i]) {
			diagnosis->notes[i] = strdup(note);
			return;
		}
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < MAX_NOTES; i++)
		free(diagnosis->notes[i]);
	known_tables_forget(&diagnosis->known);
	free(diagnosis->elsewhere);
	json_decref(diagnosis->said_at_stop);
}

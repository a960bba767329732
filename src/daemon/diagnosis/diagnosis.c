#include "daemon/diagnosis/diagnosis.h"

#include <stdlib.h>
#include <string.h>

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
}

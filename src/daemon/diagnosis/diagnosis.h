/* What a session has seen of applications, to say why it recorded less than was meant. */
#pragma once

enum {
	MAX_NOTES = 8
};

/* Zeroed memory is that of a new session. */
struct diagnosis {
	char *notes[MAX_NOTES]; /* What processes that have ended could not do. */
};

void diagnosis_note(struct diagnosis *diagnosis, const char *note);
void diagnosis_free(struct diagnosis *diagnosis);

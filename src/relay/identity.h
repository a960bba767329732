/* What a sender says about its session each time that it connects. */
#pragma once

#include <stdint.h>

enum {
	SESSION_SECRET_SIZE = 32
};

struct session_identity {
	/* Random. Only who knows it can add to the session's trace. */
	uint8_t secret[SESSION_SECRET_SIZE];
	char hostname[256];
	char name[256];
	char folder[300];    /* The name that LTTng would give its folder: NAME-20260101-120000. */
	char base_path[512]; /* From the URL, and used instead of `folder`; often empty. */
	uint64_t live_timer_us; /* Zero unless viewers may attach. */
};

/* Who to be to the server. No message ever quotes a value. Any thread. */
#pragma once

#include "base/error.h"

enum {
	SHIP_MAX_CREDENTIAL = 4096
};

/* Each is empty if it was not given. */
struct ship_credentials {
	char user[SHIP_MAX_CREDENTIAL + 1];
	char password[SHIP_MAX_CREDENTIAL + 1];
};

/* From the file if there is one, and otherwise from the environment. */
bool ship_credentials_load(struct ship_credentials *credentials, const char *file,
			   struct error *error);

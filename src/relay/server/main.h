/* The whole of the relay, for each of its names. */
#pragma once

/* Returns the exit status. `version` is what --version prints. */
int relay_main(int argc, char **argv, const char *version);

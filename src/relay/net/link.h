/*
 * A TCP connection, with or without TLS. Calls block, up to a time limit, and raise no SIGPIPE.
 * One thread at a time for a link, but for link_interrupt(); any thread for a `link_security`.
 *
 * An error's code is "tls" (a refusal, or a bad file), "unreachable", "disconnected", "timeout" or
 * "interrupted". A relay's refusal may come with the first read, and not with link_connect().
 * A timeout of zero does not wait, and a negative one has no limit. Sockets are non-blocking.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "relay/net/url.h"

/* Paths of files; null if unused. Either `shared_key` is set, or some of the others. */
struct link_files {
	const char *shared_key;
	const char *certificate, *private_key, *authority;
};

struct link_security;
struct link;

/* Reads the files. At least one must be named. */
struct link_security *link_security_new(const struct link_files *files, bool server,
					struct error *error);
void link_security_free(struct link_security *security);

/* These two take `security` as null for plain TCP. `cancel` is -1, or ends the wait when readable.
 */
struct link *link_connect(const struct url *url, struct link_security *security, int cancel,
			  int timeout_ms, struct error *error);
/* Takes the socket, even if it fails. */
struct link *link_accept(int socket, struct link_security *security, int timeout_ms,
			 struct error *error);
void link_close(struct link *link);

/* Makes present and later calls fail. Any thread, until the link is closed. */
void link_interrupt(struct link *link);

/* Returns from 1 to `size` bytes, 0 at the end, or -1; the code is "timeout" if nothing came. */
ssize_t link_read_some(struct link *link, void *data, size_t size, int timeout_ms,
		       struct error *error);

/* All of it, or false. The limit is on the time without progress. */
bool link_read(struct link *link, void *data, size_t size, int timeout_ms, struct error *error);
bool link_write(struct link *link, const void *data, size_t size, int timeout_ms,
		struct error *error);

/* For poll(), if link_has_input() is false; and for splice() and sendfile(), if it is plain. */
int link_socket(const struct link *link);
bool link_has_input(const struct link *link);
bool link_is_plain(const struct link *link);

/* Such as "192.0.2.1:40000", for messages. */
const char *link_peer(const struct link *link);

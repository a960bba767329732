#include "relay/net/link.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/util.h"
#include "relay/net/dial.h"
#include "relay/net/security.h"

struct link {
	int socket;
	SSL *tls;
	bool accepted;
	bool heard;   /* Something has been read. */
	bool starved; /* What OpenSSL holds is less than a record. */
	atomic_bool interrupted;
	struct address_text peer;
};

/* How one side learns that only the other uses TLS: each answers in its own language. */
static const uint8_t tls_hello[] = { 0x16, 0x03, 0x01 };
static const uint8_t tls_required[] = { 0x15, 0x03, 0x03, 0x00, 0x02, 0x02, 0x46 };
static const char tls_unknown[] = "This relay does not use TLS.\n";

/* OpenSSL's own socket layer calls write(), which raises SIGPIPE. */
static BIO_METHOD *transport;

static int on_transport_write(BIO *bio, const char *data, int size)
{
	const struct link *link = BIO_get_data(bio);
	const ssize_t sent = send(link->socket, data, (size_t)size, MSG_NOSIGNAL);

	BIO_clear_retry_flags(bio);
	if (sent < 0 && errno == EAGAIN)
		BIO_set_retry_write(bio);
	return (int)sent;
}

static int on_transport_read(BIO *bio, char *data, int size)
{
	const struct link *link = BIO_get_data(bio);
	const ssize_t got = recv(link->socket, data, (size_t)size, 0);

	BIO_clear_retry_flags(bio);
	if (got < 0 && errno == EAGAIN)
		BIO_set_retry_read(bio);
	if (!got)
		BIO_set_flags(bio, BIO_FLAGS_IN_EOF);
	return (int)got;
}

static long on_transport_control(BIO *bio, int command, long number, void *pointer)
{
	(void)number;
	(void)pointer;
	if (command == BIO_CTRL_EOF)
		return BIO_test_flags(bio, BIO_FLAGS_IN_EOF) != 0;
	return command == BIO_CTRL_FLUSH;
}

static void make_transport(void)
{
	transport = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "link");
	if (!transport)
		return;
	BIO_meth_set_write(transport, on_transport_write);
	BIO_meth_set_read(transport, on_transport_read);
	BIO_meth_set_ctrl(transport, on_transport_control);
}

/* Goes by errno. */
static bool fail_link(const struct link *link, struct error *error)
{
	if (link->interrupted || errno == ECANCELED)
		return fail(error, "interrupted", "the connection with %s was given up",
			    link->peer.text);
	if (!errno)
		return fail(error, "disconnected", "%s closed the connection", link->peer.text);
	return fail(error, "disconnected", "the connection with %s broke: %m", link->peer.text);
}

static bool await(const struct link *link, short events, int cancel, uint64_t deadline,
		  struct error *error)
{
	if (wait_for_descriptor(link->socket, events, cancel, deadline))
		return true;
	if (errno == ETIMEDOUT)
		return fail(error, "timeout", "%s did not answer in time", link->peer.text);
	return fail_link(link, error);
}

/* After a call to OpenSSL that did not succeed: waits until it is worth calling again. */
static bool await_tls(struct link *link, int cancel, uint64_t deadline, struct error *error)
{
	const int saved = errno;

	switch (SSL_get_error(link->tls, 0)) {
	case SSL_ERROR_WANT_READ:
		link->starved = true;
		return await(link, POLLIN, cancel, deadline, error);
	case SSL_ERROR_WANT_WRITE:
		return await(link, POLLOUT, cancel, deadline, error);
	case SSL_ERROR_SSL:
		if (!link->interrupted)
			return security_explain(link->tls, link->peer.text, error);
		break;
	default:
		break;
	}
	ERR_clear_error();
	errno = saved;
	return fail_link(link, error);
}

static void before_tls(void)
{
	ERR_clear_error();
	errno = 0;
}

static bool shake_hands(struct link *link, struct link_security *security, const char *host,
			int cancel, uint64_t deadline, struct error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_transport);
	link->tls = security_begin(security, host);

	BIO *bio = link->tls && transport ? BIO_new(transport) : NULL;
	if (!bio)
		return fail_memory(error);
	BIO_set_data(bio, link);
	SSL_set_bio(link->tls, bio, bio);
	while (before_tls(), (host ? SSL_connect(link->tls) : SSL_accept(link->tls)) != 1) {
		if (!await_tls(link, cancel, deadline, error))
			return false;
	}
	link->starved = false;
	return security_peer_is_proven(link->tls) ||
	       fail(error, "tls", "%s did not prove who it is", link->peer.text);
}

/* Closing with input unread would reset the connection, and could lose the answer. */
static void refuse(const struct link *link, const void *answer, size_t size)
{
	send(link->socket, answer, size, MSG_NOSIGNAL);
	recv(link->socket, NULL, 64 * KIB, MSG_TRUNC);
}

static bool expect_tls(const struct link *link, uint64_t deadline, struct error *error)
{
	uint8_t first;
	ssize_t got;

	while (errno = 0, (got = recv(link->socket, &first, 1, MSG_PEEK)) < 0 && errno == EAGAIN) {
		if (!await(link, POLLIN, -1, deadline, error))
			return false;
	}
	if (got <= 0)
		return fail_link(link, error);
	if (first == tls_hello[0])
		return true;
	refuse(link, tls_required, sizeof(tls_required));
	return fail(error, "tls", "%s does not use TLS, which this relay requires",
		    link->peer.text);
}

static bool expect_plain(const struct link *link, const void *data, size_t size,
			 struct error *error)
{
	if (link->accepted && size >= sizeof(tls_hello) &&
	    !memcmp(data, tls_hello, sizeof(tls_hello))) {
		refuse(link, tls_unknown, strlen(tls_unknown));
		return fail(error, "tls", "%s uses TLS, and this port does not", link->peer.text);
	}
	if (!link->accepted && size >= 3 && !memcmp(data, tls_required, 3))
		return fail(error, "tls",
			    "the relay at %s requires TLS; give --tls-key, or certificates",
			    link->peer.text);
	return true;
}

static struct link *link_new(int socket, struct address_text peer, struct error *error)
{
	struct link *link = malloc(sizeof(*link));

	if (!link) {
		close(socket);
		fail_memory(error);
		return NULL;
	}
	*link = (struct link){ .socket = socket, .peer = peer };
	setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return link;
}

struct link *link_connect(const struct url *url, struct link_security *security, int cancel,
			  int timeout_ms, struct error *error)
{
	const uint64_t deadline = deadline_after(timeout_ms);
	const int socket = dial(url, cancel, deadline, error);
	struct link *link = socket < 0 ? NULL : link_new(socket, url_text(url), error);

	if (link && security && !shake_hands(link, security, url->host, cancel, deadline, error))
		link_close(TAKE(link, NULL));
	return link;
}

struct link *link_accept(int socket, struct link_security *security, int timeout_ms,
			 struct error *error)
{
	const uint64_t deadline = deadline_after(timeout_ms);
	struct sockaddr_storage address = { .ss_family = AF_UNIX };
	socklen_t size = sizeof(address);

	getpeername(socket, (struct sockaddr *)&address, &size);
	fcntl(socket, F_SETFL, O_NONBLOCK);

	struct link *link =
		link_new(socket, address_text((struct sockaddr *)&address, size), error);
	if (!link)
		return NULL;
	link->accepted = true;
	if (security && !(expect_tls(link, deadline, error) &&
			  shake_hands(link, security, NULL, -1, deadline, error)))
		link_close(TAKE(link, NULL));
	return link;
}

void link_close(struct link *link)
{
	if (!link)
		return;
	if (link->tls) {
		if (SSL_is_init_finished(link->tls))
			SSL_shutdown(link->tls);
		SSL_free(link->tls);
		ERR_clear_error();
	}
	close(link->socket);
	free(link);
}

void link_interrupt(struct link *link)
{
	link->interrupted = true;
	shutdown(link->socket, SHUT_RDWR);
}

static ssize_t read_plain(struct link *link, void *data, size_t size, int timeout_ms,
			  struct error *error)
{
	ssize_t got;

	while ((got = recv(link->socket, data, size, 0)) < 0) {
		if (errno == EAGAIN ? !await(link, POLLIN, -1, deadline_after(timeout_ms), error)
				    : !fail_link(link, error))
			return -1;
	}
	return TAKE(link->heard, true) || expect_plain(link, data, (size_t)got, error) ? got : -1;
}

static ssize_t read_tls(struct link *link, char *data, size_t size, int timeout_ms,
			struct error *error)
{
	const uint64_t deadline = deadline_after(timeout_ms);
	size_t got;

	while (before_tls(), !SSL_read_ex(link->tls, data, size, &got)) {
		if (SSL_get_error(link->tls, 0) == SSL_ERROR_ZERO_RETURN)
			return 0;
		if (!await_tls(link, -1, deadline, error))
			return -1;
	}
	link->starved = false;
	return (ssize_t)got;
}

ssize_t link_read_some(struct link *link, void *data, size_t size, int timeout_ms,
		       struct error *error)
{
	ssize_t got = -1;

	if (!link->interrupted)
		got = link->tls ? read_tls(link, data, size, timeout_ms, error)
				: read_plain(link, data, size, timeout_ms, error);
	if (got > 0 || !link->interrupted)
		return got;
	fail_link(link, error);
	return -1;
}

bool link_read(struct link *link, void *data, size_t size, int timeout_ms, struct error *error)
{
	for (size_t done = 0; done < size;) {
		const ssize_t got =
			link_read_some(link, (char *)data + done, size - done, timeout_ms, error);

		if (got < 0)
			return false;
		if (!got) {
			errno = 0;
			return fail_link(link, error);
		}
		done += (size_t)got;
	}
	return true;
}

static bool write_some(struct link *link, const void *data, size_t size, size_t *sent,
		       uint64_t deadline, struct error *error)
{
	if (link->tls) {
		while (before_tls(), !SSL_write_ex(link->tls, data, size, sent)) {
			if (!await_tls(link, -1, deadline, error))
				return false;
		}
		return true;
	}

	ssize_t result;
	while ((result = send(link->socket, data, size, MSG_NOSIGNAL)) < 0) {
		if (errno != EAGAIN)
			return fail_link(link, error);
		if (!await(link, POLLOUT, -1, deadline, error))
			return false;
	}
	*sent = (size_t)result;
	return true;
}

/* A relay that refuses a sender's TLS says why and hangs up, perhaps before the sender's write. */
static void look_for_refusal(struct link *link, struct error *error)
{
	struct error reason;
	uint8_t answer[sizeof(tls_required)];
	size_t got;

	if (link->accepted || strcmp(error->code, "disconnected") != 0)
		return;
	if (link->tls) {
		before_tls();
		if (!SSL_peek_ex(link->tls, answer, 1, &got) &&
		    ERR_GET_REASON(ERR_peek_error()) >= SSL_AD_REASON_OFFSET)
			security_explain(link->tls, link->peer.text, error);
	} else if (!link->heard &&
		   recv(link->socket, answer, sizeof(answer), MSG_PEEK) == sizeof(answer) &&
		   !expect_plain(link, answer, sizeof(answer), &reason)) {
		*error = reason;
	}
}

bool link_write(struct link *link, const void *data, size_t size, int timeout_ms,
		struct error *error)
{
	for (size_t done = 0, sent = 0; done < size; done += sent) {
		if (!write_some(link, (const char *)data + done, size - done, &sent,
				deadline_after(timeout_ms), error)) {
			look_for_refusal(link, error);
			return false;
		}
	}
	return true;
}

int link_socket(const struct link *link)
{
	return link->socket;
}

bool link_has_input(const struct link *link)
{
	return link->tls && !link->starved && SSL_has_pending(link->tls);
}

bool link_is_plain(const struct link *link)
{
	return !link->tls;
}

const char *link_peer(const struct link *link)
{
	return link->peer.text;
}

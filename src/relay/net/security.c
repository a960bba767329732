#include "relay/net/security.h"

#include <ctype.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/text.h"
#include "base/util.h"

enum {
	SHORTEST_KEY = 32,
	LONGEST_KEY = 64,
	LARGEST_KEY_FILE = 4096,
};

static const char key_identity[] = "furrow";

struct link_security {
	SSL_CTX *context;
	size_t key_size; /* Zero with certificates. */
	uint8_t key[LONGEST_KEY];
};

static const struct link_security *security_of(const SSL *tls)
{
	return SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
}

static bool fail_openssl(struct error *error, const char *what, const char *path)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	return fail(error, "tls", "cannot use %s as %s: %s", path, what,
		    reason ? reason : "it is not in the PEM format");
}

/* A pipe would hold the caller up, and could not be read again when a sender resumes. */
static bool check_file(const char *path, const char *what, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail(error, "tls", "cannot read %s, %s: %m", what, path);
	return S_ISREG(status.st_mode) || fail(error, "tls", "%s, %s, is not a file", what, path);
}

/* Hexadecimal digits, with any spacing, comments from # and a byte order mark. */
static bool parse_key(const char *text, struct link_security *security)
{
	size_t digits = 0;

	text += text_mark_size(text);
	for (; *text; text++) {
		if (*text == '#')
			text += strcspn(text, "\r\n") - 1;
		else if (isxdigit((unsigned char)*text) && digits / 2 < LONGEST_KEY) {
			uint8_t *byte = &security->key[digits++ / 2];

			*byte = (uint8_t)(*byte << 4 | OPENSSL_hexchar2int((unsigned char)*text));
		} else if (!isspace((unsigned char)*text))
			return false;
	}
	security->key_size = digits / 2;
	return digits % 2 == 0 && security->key_size >= SHORTEST_KEY;
}

static unsigned give_key(SSL *tls, unsigned char *key, unsigned room)
{
	const struct link_security *security = security_of(tls);

	if (room < security->key_size)
		return 0;
	memcpy(key, security->key, security->key_size);
	return (unsigned)security->key_size;
}

/* There is one key, so a tunnel may call it what it likes. */
static unsigned on_server_key(SSL *tls, const char *identity, unsigned char *key, unsigned room)
{
	(void)identity;
	return give_key(tls, key, room);
}

static unsigned on_client_key(SSL *tls, const char *hint, char *identity, unsigned identity_room,
			      unsigned char *key, unsigned room)
{
	(void)hint;
	snprintf(identity, identity_room, "%s", key_identity);
	return give_key(tls, key, room);
}

/* OpenSSL mixes a key exchange into a shared key unless told not to, so secrecy is forward. */
static bool use_shared_key(struct link_security *security, const char *path, bool server,
			   struct error *error)
{
	char text[LARGEST_KEY_FILE + 2];

	if (!check_file(path, "the shared key", error))
		return false;

	const bool parsed = os_read_text(path, text, sizeof(text)) &&
			    strlen(text) <= LARGEST_KEY_FILE && parse_key(text, security);
	explicit_bzero(text, sizeof(text));
	if (!parsed)
		return fail(error, "tls",
			    "%s is not a shared key, which is %d to %d hexadecimal digits; "
			    "'furrow-relay --make-key=FILE' makes one",
			    path, 2 * SHORTEST_KEY, 2 * LONGEST_KEY);
	if (server) {
		SSL_CTX_set_psk_server_callback(security->context, on_server_key);
	} else {
		SSL_CTX_set_psk_client_callback(security->context, on_client_key);
		/* No authority is trusted, so no certificate can stand in for the key. */
		SSL_CTX_set_verify(security->context, SSL_VERIFY_PEER, NULL);
	}
	return true;
}

/* Without this, OpenSSL would ask for a password on the terminal. */
static int on_password(char *password, int size, int writing, void *asked)
{
	(void)writing;
	memset(password, 0, (size_t)size);
	*(bool *)asked = true;
	return -1;
}

static bool use_certificates(SSL_CTX *context, const struct link_files *files, struct error *error)
{
	bool asked = false;

	if (!files->certificate || !files->private_key || !files->authority)
		return fail(error, "tls",
			    "--tls-certificate, --tls-private-key and --tls-authority go together, "
			    "and --tls-%s is missing",
			    !files->certificate	  ? "certificate"
			    : !files->private_key ? "private-key"
						  : "authority");
	if (!check_file(files->certificate, "the certificate", error) ||
	    !check_file(files->private_key, "the private key", error) ||
	    !check_file(files->authority, "the authority", error))
		return false;

	SSL_CTX_set_default_passwd_cb(context, on_password);
	SSL_CTX_set_default_passwd_cb_userdata(context, &asked);
	if (SSL_CTX_use_certificate_chain_file(context, files->certificate) != 1)
		return fail_openssl(error, "a certificate in the PEM format", files->certificate);
	if (SSL_CTX_use_PrivateKey_file(context, files->private_key, SSL_FILETYPE_PEM) != 1 ||
	    SSL_CTX_check_private_key(context) != 1)
		return asked ? fail(error, "tls", "the private key %s must not have a password",
				    files->private_key)
			     : fail_openssl(error, "the certificate's private key",
					    files->private_key);
	if (SSL_CTX_load_verify_file(context, files->authority) != 1)
		return fail_openssl(error, "an authority", files->authority);
	SSL_CTX_set_default_passwd_cb(context, NULL);
	SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
	return true;
}

static bool configure(struct link_security *security, const struct link_files *files, bool server,
		      struct error *error)
{
	if (files->shared_key && (files->certificate || files->private_key || files->authority))
		return fail(error, "tls", "use either a shared key or certificates, and not both");

	SSL_CTX *context = SSL_CTX_new(server ? TLS_server_method() : TLS_client_method());
	security->context = context;
	/* A shared key is bound to SHA-256, which both of these use. */
	if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
	    !SSL_CTX_set_ciphersuites(context,
				      "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256") ||
	    !SSL_CTX_set_app_data(context, security))
		return fail_openssl(error, "it is set up here", "OpenSSL");
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	/* The protocols above know where their messages end. */
	SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
	SSL_CTX_set_read_ahead(context, 1);
	SSL_CTX_set_default_read_buffer_len(context, 64 * KIB);
	return files->shared_key ? use_shared_key(security, files->shared_key, server, error)
				 : use_certificates(context, files, error);
}

struct link_security *link_security_new(const struct link_files *files, bool server,
					struct error *error)
{
	/* A sender's thread may outlive main(), so OpenSSL must not clean up at exit. */
	OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);

	struct link_security *security = calloc(1, sizeof(*security));
	if (!security) {
		fail_memory(error);
		return NULL;
	}
	if (configure(security, files, server, error))
		return security;
	ERR_clear_error();
	link_security_free(security);
	return NULL;
}

void link_security_free(struct link_security *security)
{
	if (!security)
		return;
	SSL_CTX_free(security->context);
	explicit_bzero(security, sizeof(*security));
	free(security);
}

SSL *security_begin(struct link_security *security, const char *host)
{
	SSL *tls = SSL_new(security->context);

	if (!tls || !host || security->key_size)
		return tls;

	AUTO_FREE char *name = strndup(host, strcspn(host, "%"));
	if (name && (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), name) ||
		     (SSL_set1_host(tls, name) && SSL_set_tlsext_host_name(tls, name))))
		return tls;
	SSL_free(tls);
	return NULL;
}

bool security_peer_is_proven(SSL *tls)
{
	if (security_of(tls)->key_size)
		return SSL_session_reused(tls);
	return SSL_get0_peer_certificate(tls) && SSL_get_verify_result(tls) == X509_V_OK;
}

bool security_explain(SSL *tls, const char *peer, struct error *error)
{
	const unsigned long complaint = ERR_peek_error();
	const char *text = ERR_reason_error_string(complaint);
	const int reason = ERR_GET_REASON(complaint);
	const bool shared = security_of(tls)->key_size;
	const long verdict = SSL_get_verify_result(tls);

	ERR_clear_error();
	if (!text)
		text = "unknown cause";
	if (verdict != X509_V_OK && shared)
		return fail(error, "tls", "%s uses certificates, and not a shared key", peer);
	if (verdict != X509_V_OK)
		return fail(error, "tls", "the certificate of %s is refused: %s", peer,
			    X509_verify_cert_error_string(verdict));

	switch (reason) {
	case SSL_R_WRONG_VERSION_NUMBER:
		if (!SSL_is_init_finished(tls))
			return fail(error, "tls",
				    "%s does not use TLS; give both sides the same --tls-key, or "
				    "neither",
				    peer);
		break;
	case SSL_R_BINDER_DOES_NOT_VERIFY:
	case SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER:
	case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
		if (shared)
			return fail(error, "tls", "%s has a different shared key", peer);
		return fail(error, "tls", "%s refuses this side's certificate: %s", peer, text);
	case SSL_R_NO_SUITABLE_SIGNATURE_ALGORITHM:
	case SSL_R_NO_SHARED_SIGNATURE_ALGORITHMS:
	case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
		if (shared == (bool)SSL_is_server(tls))
			return fail(error, "tls",
				    "TLS with %s failed: the relay seems to want a shared key "
				    "(--tls-key), and not certificates",
				    peer);
		break;
	case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
	case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
	case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
	case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
	case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
		return fail(error, "tls", "%s refuses this side's certificate: %s", peer, text);
	default:
		break;
	}
	return fail(error, "tls", "TLS with %s failed: %s", peer, text);
}

bool security_make_key(const char *path, struct error *error)
{
	uint8_t key[SHORTEST_KEY];
	char text[2 * SHORTEST_KEY + 1];

	if (RAND_priv_bytes(key, sizeof(key)) != 1)
		return fail(error, "system", "the system gives no random numbers");
	for (size_t i = 0; i < sizeof(key); i++)
		snprintf(text + 2 * i, 3, "%02x", key[i]);
	text[sizeof(text) - 1] = '\n';

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 && errno == EEXIST)
		return fail(error, "exists", "%s exists, and a key is never overwritten", path);
	if (fd < 0)
		return fail_errno(error, "cannot make %s", path);
	if (os_write_at(fd, text, sizeof(text), 0) && fsync(fd) == 0)
		return true;
	fail_errno(error, "cannot write %s", path);
	unlink(path);
	return false;
}

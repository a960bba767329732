/* What links need from TLS beyond link.h, and the making of keys. Any thread. */
#pragma once

#include <openssl/ssl.h>

#include "relay/net/link.h"

/* Writes a new shared key that only its owner can read. Refuses a file that exists. */
bool security_make_key(const char *path, struct error *error);

/* A connection that has not begun. `host` is what a relay's certificate must name, or null. */
SSL *security_begin(struct link_security *security, const char *host);

/* Whether the peer of a finished handshake proved itself in the way that was asked for. */
bool security_peer_is_proven(SSL *tls);

/* Puts OpenSSL's last complaint on this thread in a user's words. The code is "tls". */
bool security_explain(SSL *tls, const char *peer, struct error *error);

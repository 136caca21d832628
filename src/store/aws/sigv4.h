/* sigv4.h - AWS Signature Version 4. Threads: any thread may call. */
#pragma once

#include <curl/curl.h>

#include <glib.h>
#include <stdint.h>

/* The SHA-256 of an empty body. */
#define SIGV4_EMPTY_HASH "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

typedef struct Signer Signer;

/* `token` may be NULL. */
Signer *signer_new(const char *key_id, const char *secret, const char *token);

void signer_free(Signer *signer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signer, signer_free)

typedef struct {
    const char *method;
    const char *url; /* canonical already: path and query encoded once, and the query sorted */
    const char *region, *service;
    int64_t time; /* as g_get_real_time() */
} Signing;

/* Appends to a request's headers those that sign it. Of the others, the signature covers the "x-"
 * and "Content-" ones, which proxies leave alone. */
struct curl_slist *signer_sign(Signer *signer, const Signing *signing, const char *payload_hash,
                               struct curl_slist *headers);

/* The URL with a signature in its query. Any query that it has must be in lower case. */
char *signer_presign(Signer *signer, const Signing *signing, unsigned seconds);

/* The SHA-256 of a body, in hex. */
char *sigv4_hash(GBytes *payload);

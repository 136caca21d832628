/* sigv4.h - AWS Signature Version 4, for S3 requests.
 * Threads: a Signer belongs to one thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The SHA-256 of an empty body, for x-amz-content-sha256. */
#define SIGV4_EMPTY_HASH "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

typedef struct Signer Signer;

/* `token` may be NULL. */
Signer *signer_new(const char *key_id, const char *secret, const char *token);

void signer_free(Signer *signer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signer, signer_free)

/* The Authorization header of a request that has Host, x-amz-content-sha256, x-amz-date (`date`, as
 * in 20130524T000000Z) and any x-amz-security-token. `url` must be canonical already: path and
 * query encoded once, and the query sorted. */
char *signer_sign(Signer *signer, const char *method, const char *url, const char *region,
                  const char *date, const char *payload_hash);

/* The x-amz-content-sha256 of a body. Any thread may call. */
char *sigv4_hash(GBytes *payload);

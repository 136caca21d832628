/* s3_account.h - the server and the identity that a bucket's URI stands for.
 * Threads: loading blocks; an S3Account is immutable. */
#pragma once

#include "store/aws/aws_keys.h"
#include "store/aws/sigv4.h"
#include "store/http/credential_cache.h"

typedef struct {
    Credentials credentials;
    Url *endpoint; /* NULL: Amazon's, which follows each bucket's region */
    char *region;
    char *ca_bundle;
    bool is_virtual; /* the bucket goes into the host's name, where it can */
    bool is_fips, is_dual_stack;
    bool requester_pays; /* for buckets whose requester pays */
    bool decompresses;   /* the server decompresses gzip uploads unless told not to */
    AwsKeys keys;
    Signer *signer; /* NULL: anonymous */
} S3Account;

/* Loads the account for the scheme and profile of `uri`. A renewal keeps server and key source. */
S3Account *s3_account_load(Client *client, const AwsFiles *files, const char *uri,
                           const S3Account *previous, GError **error);

/* That account's endpoint, "" for Amazon's, or NULL if the settings are bad. It loads no keys. */
char *s3_account_endpoint(const AwsFiles *files, const char *uri);

/* The server's URL, without the bucket and without a final slash. */
char *s3_account_server(const S3Account *account, const char *region, GError **error);

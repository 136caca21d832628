/* s3_account.h - the server and the identity that a bucket's URI stands for.
 * Threads: loading blocks; an S3Account is immutable. */
#pragma once

#include "store/aws/aws_keys.h"
#include "store/aws/sigv4.h"
#include "store/http/credential_cache.h"

typedef struct {
    Grant grant;
    Url *endpoint; /* NULL: Amazon's, which follows each bucket's region */
    char *region;
    char *ca_bundle;
    bool is_virtual; /* the bucket goes into the host's name, where it can */
    bool is_fips, is_dual_stack;
    bool pays;    /* for buckets whose requester pays */
    bool unpacks; /* what was uploaded as gzip, unless the request accepts that */
    AwsKeys keys;
    Signer *signer; /* NULL: anonymous */
} S3Account;

/* For the scheme and profile of `uri`. A renewal keeps the server and the source of the keys. */
S3Account *s3_account_load(Client *client, const AwsFiles *files, const char *uri,
                           const S3Account *previous, GError **error);

/* That account's endpoint, or "" for Amazon's. It looks for no keys. NULL: the settings are bad. */
char *s3_account_endpoint(const AwsFiles *files, const char *uri);

/* Without the bucket, and with no final slash. */
char *s3_account_server(const S3Account *account, const char *region, GError **error);

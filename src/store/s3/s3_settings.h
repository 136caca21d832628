/* s3_settings.h - the current endpoint and keys of a bucket, to pass on to another S3 client. */
#pragma once

#include <glib.h>

typedef struct {
    char *endpoint; /* without the bucket; NULL: Amazon's */
    char *region;
    char *addressing_style;        /* "virtual" or "path" */
    char *key_id, *secret, *token; /* each may be NULL; with no key_id, access is anonymous */
} S3Settings;

void s3_settings_free(S3Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(S3Settings, s3_settings_free)

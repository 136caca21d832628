/* aws_config.h - S3's settings and keys, from the places and in the order that the AWS tools use.
 * Threads: any thread may load. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Any field but the region may be NULL. With no key_id, access is anonymous. */
typedef struct {
    char *endpoint, *region, *addressing_style;
    char *key_id, *secret, *token;
} AwsConfig;

/* The two files need not exist. ERROR_UNSUPPORTED: the identity comes from a source that rowfs
 * lacks. */
AwsConfig *aws_config_load(const char *config_path, const char *credentials_path, GError **error);

void aws_config_free(AwsConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AwsConfig, aws_config_free)

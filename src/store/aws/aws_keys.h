/* aws_keys.h - finds AWS keys, in the places and the order that the AWS tools use.
 * Threads: any but the network thread; all of it may block. */
#pragma once

#include "store/aws/aws_profile.h"
#include "store/http/client.h"

typedef struct AwsSource AwsSource;

/* With no id, access is anonymous. */
typedef struct {
    char *id, *secret;
    char *token;             /* may be NULL */
    int64_t expires;         /* as g_get_real_time(); 0 if it is not known */
    const AwsSource *source; /* where they came from */
} AwsKeys;

void aws_keys_clear(AwsKeys *keys);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AwsKeys, aws_keys_clear)

/* These fill zeroed keys. Errors name `provider`. `token` and `expiry` may be NULL. */
bool aws_keys_set(AwsKeys *keys, const char *provider, const char *id, const char *secret,
                  const char *token, const char *expiry, GError **error);
bool aws_keys_parse(AwsKeys *keys, const char *provider, const GString *json, GError **error);

typedef struct {
    Client *client;
    const Profile *profile;
    bool skips_machine; /* the role of the container or instance is not for this store */
} AwsSearch;

/* Fills zeroed keys. For a renewal, `only` is the source of the old keys, and no other is asked;
 * otherwise it is NULL. ERROR_UNSUPPORTED: the settings name a source that rowfs cannot use. */
bool aws_keys_find(const AwsSearch *search, const AwsSource *only, AwsKeys *keys, GError **error);

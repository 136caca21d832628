/* aws_profile.h - one profile of the AWS tools' two files, and the variables that overrule it.
 * Threads: reading blocks; a Profile is immutable. */
#pragma once

#include <glib.h>

/* The paths are made absolute at the start, before a daemon leaves its working directory. */
typedef struct {
    char *config, *credentials;
    char *ca_bundle; /* may be NULL */
} AwsFiles;

void aws_files_init(AwsFiles *files);
void aws_files_clear(AwsFiles *files);

typedef struct {
    const AwsFiles *files;
    char *name;
    bool is_named; /* a URI or another profile named it, so it overrides the environment */
    GHashTable *credentials, *config, *services; /* by key; a nested one is "s3.endpoint_url" */
} Profile;

/* With a NULL name, AWS_PROFILE chooses. The files need not exist, but a chosen profile must. */
Profile *profile_read(const AwsFiles *files, const char *name, GError **error);

void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* These return NULL for what is not set. */
const char *profile_get(const Profile *profile, const char *key);
const char *profile_setting(const Profile *profile, const char *variable, const char *key);
bool profile_flag(const Profile *profile, const char *variable, const char *key);

/* `service` is "s3" or "sts". profile_own_endpoint() ignores the environment. */
const char *profile_own_endpoint(const Profile *profile, const char *service);
const char *profile_endpoint(const Profile *profile, const char *service);

const char *profile_region(const Profile *profile);
char *profile_ca_bundle(const Profile *profile);

/* The URL of Amazon's own server. ERROR_INVALID: `region` is not a valid region name. */
char *amazon_endpoint(const char *service, const char *region, bool fips, bool dual_stack,
                      GError **error);

/* aws_roles.h - the keys of a role, from the Security Token Service.
 * Threads: any but the network thread. */
#pragma once

#include "store/aws/aws_keys.h"

/* Assumes the role of `profile`, which need not be the search's, with the keys `source`. */
bool aws_assume_role(const AwsSearch *search, const Profile *profile, const AwsKeys *source,
                     AwsKeys *keys, GError **error);

/* Leaves the keys empty if there is no web identity. */
bool aws_web_identity_keys(const AwsSearch *search, const Profile *profile, AwsKeys *keys,
                           GError **error);

/* aws_process.h - the keys that a profile's credential_process prints.
 * Threads: any but the network thread. */
#pragma once

#include "store/aws/aws_keys.h"

/* Runs `command` without a shell, and with our standard error. It is killed shortly before the
 * client's timeout, or when the client's network stops. */
bool aws_process_keys(Client *client, const char *command, AwsKeys *keys, GError **error);

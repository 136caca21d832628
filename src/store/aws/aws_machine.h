/* aws_machine.h - the keys of the role that the container or the EC2 instance has. Where there is
 * none, the keys stay empty.
 * Threads: any but the network thread. */
#pragma once

#include "store/aws/aws_keys.h"

bool aws_container_keys(const AwsSearch *search, AwsKeys *keys, GError **error);
bool aws_instance_keys(const AwsSearch *search, AwsKeys *keys, GError **error);

/* Whether the container's token may be sent to this URL. It makes no connection. */
bool aws_container_may_ask(const Url *url);

/* issuer.h - asks a service that gives out AWS keys, and waits for its answer.
 * Threads: any but the network thread. */
#pragma once

#include "store/aws/aws_keys.h"

typedef struct {
    const char *name; /* for messages */
    const char *method, *url;
    const char *header, *value; /* may be NULL */
    const char *form;           /* the body; may be NULL */
    const AwsKeys *keys;        /* to sign with, for the token service; may be NULL */
    int64_t timeout;
    bool is_link_local; /* so no proxy is used for plain HTTP */

    bool was_reached; /* set if a connection was made */
} KeyRequest;

/* Never follows a redirect, and does not count in the client's statistics. */
GString *issuer_ask(const AwsSearch *search, KeyRequest *key_request, GError **error);

/* logins.h - the user's file of tokens, passwords and signed queries for HTTP servers.
 * Threads: Logins are immutable; any thread may use them. */
#pragma once

#include "store/http/credential_cache.h"

/* What is sent to the URLs below one prefix. Either field may be NULL. */
typedef struct {
    char *authorization; /* the header's value */
    char *query;
} Login;

/* A CredentialLoader for the file at `path`, which need not exist. */
Credentials *logins_load(void *path, const Credentials *previous, GError **error);

/* The login with the longest prefix that covers `uri`, or NULL. It belongs to `logins`. */
const Login *logins_find(const Credentials *logins, const char *uri);

/* The Authorization header for "user:password". */
char *login_basic(const char *user_and_password);

/* logins.h - the user's file of tokens, passwords and signed queries for HTTP servers.
 * Threads: Logins are immutable; any thread may use them. */
#pragma once

#include "store/http/credential_cache.h"

/* Either may be NULL. */
typedef struct {
    char *authorization; /* the header's value */
    char *query;
} Login;

/* A GrantLoader for the file at `path`, which need not exist. */
Grant *logins_load(void *path, const Grant *previous, GError **error);

/* That of the longest prefix of `uri`, or NULL. It lasts as long as the grant. */
const Login *logins_find(const Grant *logins, const char *uri);

/* The Authorization header for "user:password". */
char *login_basic(const char *user_and_password);

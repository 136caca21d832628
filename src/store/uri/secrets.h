/* secrets.h - keeps the logins and signatures that were taken out of URLs, in memory only, for the
 * life of the process and its forked children.
 * Threads: any thread may call. */
#pragma once

#include "store/uri/uri.h"

/* Loads the secrets in ROWFS_SECRETS, which has a URL on each line. Only the first call does so. */
void secrets_inherit(void);

/* Returns the URL without its secrets, and remembers them under the returned URI. */
char *secrets_conceal(const Url *url);

/* The URL to ask for: `uri`, with the query that it was given with. */
char *secrets_reveal(const char *uri);

/* The Azure signature that was given for a container or directory that holds `uri`, or NULL. */
char *secrets_shared_query(const char *uri);

/* Whether a query is such a signature. */
bool query_is_sas(const char *query);

/* The "user:password", percent-encoded, that was given for the nearest directory of the same
 * origin. NULL if there is none. */
char *secrets_login(const char *uri);

/* Overwrites the logins and signed queries of URLs in a command's argument, which `ps` shows to
 * everyone. An argument that is itself such a URL is saved in ROWFS_SECRETS, for child processes.
 * Call it only before any thread has started. */
void secrets_hide(char *argument);

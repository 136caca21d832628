/* secrets.h - keeps the logins and signatures that were taken out of URLs, in memory only, for
 * the life of the process and its forked children. Threads: any thread may call. */
#pragma once

#include "store/uri/uri.h"

/* Remembers those of ROWFS_SECRETS, which has a URL on each line. Only the first call counts. */
void secrets_inherit(void);

/* The URL without its secrets, which are remembered under the result. */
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
 * everyone. Those of an argument that is a URL go into ROWFS_SECRETS, for the commands that this
 * one runs. Only before there are threads. */
void secrets_hide(char *argument);

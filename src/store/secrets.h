/* secrets.h - keeps the logins and signatures that were taken out of URLs, in memory only, for
 * the life of the process and its forked children. Threads: any thread may call. */
#pragma once

#include "store/uri.h"

/* The URL without its secrets, which are remembered under the result. */
char *secrets_conceal(const Url *url);

/* The URL to ask for: `uri`, with the query that it was given with. */
char *secrets_reveal(const char *uri);

/* The "user:password", percent-encoded, that was given for the nearest directory of the same
 * origin. NULL if there is none. */
char *secrets_login(const char *uri);

/* presign.h - the rules for a URL that is given to others. Threads: any thread may call. */
#pragma once

#include <glib.h>

/* Signature Version 4 allows no more. */
#define PRESIGN_MAX_SECONDS 604800

/* ERROR_DENIED unless `url` is https, and its host one that a provider serves to the public.
 * ERROR_USAGE: its store does not allow a URL to last `seconds`. No error repeats the query. */
bool presign_check(const char *url, unsigned seconds, GError **error);

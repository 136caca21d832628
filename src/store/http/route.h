/* route.h - how a request connects, and the trust rules for where it does and is redirected to.
 * Threads: the network thread. */
#pragma once

#include "store/http/request.h"

/* Before each try. Sets the proxy and the certificate authorities. If its URL must be public, a
 * private address sets request->error: at once, with false, if the URL spells it out, and otherwise
 * when the name has been looked up. */
bool route_guard(Request *request);

/* The file of the certificate authorities that count for it. NULL if libcurl knows of none. */
const char *route_ca_bundle(const Request *request);

/* Where the response redirects to, or a Link with no URL. The caller frees the URL. */
Link route_redirect(const Request *request, GError **error);

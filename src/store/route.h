/* route.h - applies the trust rules to where a request connects, and to where it is redirected.
 * Threads: the network thread. */
#pragma once

#include "store/request.h"

/* Before each try. If its URL must be public, a private address sets request->error: at once, with
 * false, if the URL spells it out, and otherwise when the name has been looked up. */
bool route_guard(Request *request);

/* Where the response redirects to, or a Link with no URL. The caller frees the URL. */
Link route_redirect(const Request *request, GError **error);

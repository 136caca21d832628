/* route.h - a request's proxy and CA bundle, and the trust rules for its address and redirects.
 * Threads: the network thread. */
#pragma once

#include "store/http/request.h"

/* Call it before each try, to set the proxy and CA bundle. If the URL must be public, a private
 * address sets request->error. This returns false if the URL itself holds such an address; a host
 * name is checked when it has been resolved. */
bool route_guard(Request *request);

/* The path of the CA bundle that the request uses, or NULL if libcurl knows of none. */
const char *route_ca_bundle(const Request *request);

/* Where the response redirects to, or a Link with no URL. The caller frees the URL. */
Link route_redirect(const Request *request, GError **error);

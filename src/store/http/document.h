/* document.h - asks a service for a listing or the like, and waits for all of it.
 * Threads: any but the network thread. */
#pragma once

#include "store/http/request.h"

/* `api` is for Service.locate, and `about` is the object that an error names. `links`, if not NULL,
 * gets the response's Link header or NULL. */
GString *document_get(Service *service, const Object *about, const char *api, char **links,
                      GError **error);

/* azure.h - what Azure Blob Storage adds to plain HTTP: containers, and their listings.
 * Threads: any thread may call, but the network thread must not call azure_list(). */
#pragma once

#include "store/http/request.h"

/* The x-ms-version header. Without it a public container uses the 2009 API, with unquoted ETags. */
#define AZURE_VERSION "2020-10-02"

bool azure_hosts(const char *uri);

/* The URL of a listing of the container that holds `uri`. */
char *azure_listing_url(const char *uri, const char *query);

/* As Service.list. */
bool azure_list(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
                GError **error);

/* azure.h - what Azure Blob Storage adds to plain HTTP: containers, and their listings.
 * Threads: any thread may call, but the network thread not azure_list(). */
#pragma once

#include "store/http/request.h"

/* For x-ms-version. Without it a public container speaks that of 2009, whose ETags are unquoted. */
#define AZURE_VERSION "2020-10-02"

bool azure_hosts(const char *uri);

/* The URL of a listing of the container that holds `uri`. */
char *azure_listing_url(const char *uri, const char *query);

/* As Service.list. */
bool azure_list(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
                GError **error);

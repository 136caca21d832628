/* cached_catalog.h - a directory in the cache for one catalog, such as that of mounted sources.
 *
 * One process at a time may change it. A catalog that must be rebuilt is never replaced under
 * the mounts that have it open: its successor is the next generation, at another path.
 * Threads: one at a time. */
#pragma once

#include "store/store.h"

typedef struct CachedCatalog CachedCatalog;

/* Names the catalog for some resolved URIs, their endpoints, and what is done with them. `uris`
 * ends with NULL. */
char *cached_catalog_key(Store *store, const char *purpose, const char *const *uris);

/* Waits until no other process is changing it. Also deletes those unused for 30 days. */
CachedCatalog *cached_catalog_take(const char *cache_directory, const char *key, GError **error);

/* Lets other processes change it. */
void cached_catalog_free(CachedCatalog *cached);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CachedCatalog, cached_catalog_free)

/* The path of the current generation's catalog, whose directory exists. */
const char *cached_catalog_path(const CachedCatalog *cached);

/* Whether that catalog and its packs are whole; one that does not exist yet is. */
bool cached_catalog_is_sound(const CachedCatalog *cached);

/* Moves on to a generation with no catalog yet. */
void cached_catalog_start_afresh(CachedCatalog *cached);

/* Records the catalog as the good one, and as in use until this process and its forks end. */
void cached_catalog_settle(CachedCatalog *cached);

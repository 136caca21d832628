/* catalog.h - one connection to a catalog, which sees it as of one commit.
 * Threads: one at a time; threads that share a catalog take connections from a CatalogPool.
 * No call leaves a read transaction open. */
#pragma once

#include "base/object.h"

#include <sqlite3.h>

typedef struct Catalog Catalog;

/* Whether `path` is a local file that says it is a catalog. */
bool catalog_is_at(const char *path);

/* Whether `path` is what a first write leaves while it is under way, or when it was killed. */
bool catalog_is_unfinished(const char *path);

/* The directory in which the catalog at `path` keeps its packs. Objects there are "managed". */
char *catalog_pack_directory(const char *path);

/* Opens for reading at the newest commit, after verifying the format and schema. A catalog of an
 * older format is read through a copy; see upgrade.h. ERROR_NOT_FOUND: it is missing or unfinished.
 */
Catalog *catalog_open(const char *path, GError **error);

void catalog_close(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_close)

const char *catalog_path(const Catalog *catalog); /* absolute */
int64_t catalog_commit(const Catalog *catalog);

/* Sees another commit from now on. The caller makes sure that gc keeps it; see hold.h. */
void catalog_pin(Catalog *catalog, int64_t commit);

/* Connections that all see the same commit. Any thread may call. */
typedef struct CatalogPool CatalogPool;

/* `at` is as for history_find(), or NULL for the newest commit. gc keeps it while the pool does. */
CatalogPool *catalog_pool_open(const char *path, const char *at, GError **error);

/* Connections taken from now on see the newest commit. One thread at a time may call this. */
bool catalog_pool_advance(CatalogPool *pool, GError **error);

int64_t catalog_pool_commit(CatalogPool *pool);

/* A new reference to what keeps the commit from gc. Not while the pool advances. */
struct Hold *catalog_pool_hold(CatalogPool *pool);

/* All connections must have been returned. */
void catalog_pool_close(CatalogPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CatalogPool, catalog_pool_close)

/* A connection from the pool, which goes back at the end of its scope:
 *
 *     g_autoptr(PooledCatalog) catalog = catalog_pool_take(pool, error);
 */
typedef Catalog PooledCatalog;

/* Opens another connection if all are out, and waits for one only where that fails. */
PooledCatalog *catalog_pool_take(CatalogPool *pool, GError **error);

/* For a few queries in a hot path. They share a read transaction with those before them, which is
 * cheaper, but a writer may have to wait until the connection is returned. */
PooledCatalog *catalog_pool_take_briefly(CatalogPool *pool, GError **error);

void catalog_pool_return(PooledCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PooledCatalog, catalog_pool_return)

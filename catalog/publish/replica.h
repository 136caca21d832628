/* replica.h - the local copy of a catalog that was fetched from a URI, its origin.
 *
 * Relative names in a replica lie beside the origin, objects on any other server are confined, and
 * no writer may change it. It stays in WAL mode, so that a later publication can take its place
 * under its readers. Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

/* The version of the object that the catalog is a replica of, or NULL if it is none. Borrowed. */
const Object *replica_origin(const Catalog *catalog);

/* Verifies a file that was fetched from `origin`, and opens it for the next three calls. It is no
 * replica until replica_finish(), and so must not be where a reader would look. */
Catalog *replica_begin(const char *path, const Object *origin, GError **error);

/* The packs (Object) that are pinned as local files still, in a catalog that was copied to the
 * server by hand; and the way to pin one to what the server has. */
GPtrArray *replica_local_pins(Catalog *catalog, GError **error);
bool replica_repin(Catalog *catalog, const Object *pack, const Object *found, GError **error);

bool replica_finish(Catalog *catalog, const Object *origin, GError **error);

/* If the replica at `next` continues the history of that at `path`, makes it the content of `path`
 * in one step, and sets `follows`. Readers of `path` keep their commits, even those that the
 * publisher has expired. The caller keeps other calls away from both files. */
bool replica_advance(const char *path, const char *next, bool *follows, GError **error);

/* Deletes an SQLite file that nobody has open, such as a replica, with its journals. */
void remove_database(const char *path);

typedef bool (*UriVisit)(void *data, const char *uri, GError **error);

/* Visits each local path and http(s) URL that a live blob lies in. */
bool replica_each_abroad(Catalog *catalog, UriVisit visit, void *data, GError **error);

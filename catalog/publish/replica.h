/* replica.h - the local copy of a catalog that was fetched from a URI, its publication.
 *
 * Relative names in a replica lie beside the publication, objects on any other server are subject
 * to the trust rules, and no writer may change it. It stays in WAL mode, so that a later
 * publication can replace it while it is being read. Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

/* The version of the object that the catalog is a replica of, or NULL if it is none. Borrowed. */
const Object *replica_publication(const Catalog *catalog);

/* Verifies a file that was fetched from `publication`, and opens it for the next three calls. It is
 * no replica until replica_finish(), and so must not be where a reader would look. */
Catalog *replica_begin(const char *path, const Object *publication, GError **error);

/* A catalog that was copied to a server by hand still pins its packs as local files. The first
 * lists those packs (Object), and the second pins one to the object that the server has. */
GPtrArray *replica_local_pins(Catalog *catalog, GError **error);
bool replica_repin(Catalog *catalog, const Object *pack, const Object *found, GError **error);

bool replica_finish(Catalog *catalog, const Object *publication, GError **error);

/* If the replica at `next` continues the history of that at `path`, makes it the content of `path`
 * in one step, and sets `follows`. Readers of `path` keep their commits, even those that the
 * publisher has expired. The caller keeps other calls away from both files. */
bool replica_advance(const char *path, const char *next, bool *follows, GError **error);

/* Deletes an SQLite file that nobody has open, such as a replica, with its journals. */
void remove_database(const char *path);

typedef bool (*UriVisit)(void *data, const char *uri, GError **error);

/* Visits each local path and http(s) URL that a live blob lies in. */
bool replica_each_external_uri(Catalog *catalog, UriVisit visit, void *data, GError **error);

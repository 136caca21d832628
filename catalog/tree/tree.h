/* tree.h - the catalog as a directory tree: a directory for each table and folder, and `.rowfs`.
 *
 * An entry's id serves as its inode number: it never comes to mean other bytes, and every path,
 * aliases included, has its own. */
#pragma once

#include "catalog/db/blob.h"

#include <sys/types.h>

#define TREE_ROOT ((uint64_t)1)
#define TREE_HIDDEN ((uint64_t)3)

/* `.rowfs/at`. It is empty here: a mount shows a tree there for each commit. */
#define TREE_SNAPSHOTS ((uint64_t)7)

/* As the root of a walk: the table or folder that the cursor is in. */
#define TREE_SAME_TOP ((uint64_t)0)

/* The unlisted directory in the root. */
#define TREE_HIDDEN_NAME ".rowfs"

typedef struct {
    uint64_t id;
    uint64_t parent;
    mode_t mode; /* type and permissions: a file, directory or symbolic link */
    uint64_t size;
    int64_t mtime; /* nanoseconds since 1970 */
    int64_t blob;  /* a file's bytes */
} Entry;

/* In both, a missing entry is no error: it gives an id of 0. */
bool tree_lookup(Catalog *catalog, uint64_t parent, const char *name, Entry *entry, GError **error);
bool tree_get(Catalog *catalog, uint64_t id, Entry *entry, GError **error);

/* Looks up a relative path below `root`, following links that stay below it. `.rowfs` is
 * also found in the directory of a catalog's only table. ERROR_NOT_FOUND. */
bool tree_resolve(Catalog *catalog, uint64_t root, const char *path, Entry *entry, GError **error);

/* The blob of file `id`, in one step. */
bool tree_blob(Catalog *catalog, uint64_t id, Blob *blob, GError **error);

/* The path of an entry below the directory `root`, or NULL if it is not found there. */
char *tree_path(Catalog *catalog, uint64_t root, uint64_t id);

char *tree_readlink(Catalog *catalog, uint64_t id, GError **error);

/* Returns false to end the listing. It must not use the catalog. */
typedef bool (*TreeVisit)(void *data, const char *name, const Entry *entry);

/* Lists a directory by rising id, which is stored order, from the first id above `after`.
 * Ids are above 2 and below 2^63, so they serve as readdir cookies. */
bool tree_list(Catalog *catalog, uint64_t directory, uint64_t after, TreeVisit visit, void *data,
               GError **error);

typedef enum {
    TREE_BY_ID,   /* as tree_list() */
    TREE_BY_NAME, /* by the bytes of the names */
} TreeOrder;

/* Goes on with a depth-first walk of `root`: appends to `blobs` those of up to `limit` files that
 * follow entry `*cursor`, and moves the cursor to the last. A cursor of `root` starts the walk.
 * Fewer than `limit` means that it has ended. */
bool tree_walk(Catalog *catalog, uint64_t root, TreeOrder order, uint64_t *cursor, size_t limit,
               GArray *blobs, GError **error);

/* Told of each name that has gone or has come to mean another entry, and with a NULL name of each
 * directory whose listing has changed. The same may be told twice. */
typedef void (*TreeChange)(void *data, uint64_t directory, const char *name, uint64_t old_entry);

/* What differs between the connection's commit and a later one. */
bool tree_changes(Catalog *catalog, int64_t later, TreeChange tell, void *data, GError **error);

/* session.h - a catalog that is open for reading at one commit, and the readers of its blobs, which
 * start only when bytes are wanted. Threads: one at a time. */
#pragma once

#include "catalog/tree/tree.h"
#include "read/blob/blob_reader.h"

typedef struct {
    const ReaderOptions *options;
    uint64_t root; /* the directory that paths are relative to */

    /* NULL while no catalog is attached. */
    CatalogPool *pool;
    Catalog *catalog;

    /* NULL until they are asked for. */
    Reader *reader;
    BlobReader *blobs;
    bool reader_is_lent;
} Session;

/* Borrows `options`, which may be NULL if nothing will be read. */
Session *session_new(const ReaderOptions *options);

/* Borrows a reader that others use too. */
Session *session_new_on(Reader *reader);

void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* `at` is as for catalog_pool_open(). */
bool session_attach(Session *session, const char *path, const char *at, GError **error);
void session_detach(Session *session);

Reader *session_reader(Session *session);
BlobReader *session_blobs(Session *session, Guessing guessing, GError **error);

/* Fails unless `path` is a file. */
bool session_find_file(Session *session, const char *path, Entry *entry, GError **error);

/* The same for many, as an array of Entry. Each of their directories is looked up once. */
GArray *session_find_files(Session *session, const char *const *paths, size_t count,
                           GError **error);

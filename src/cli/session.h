/* session.h - the catalog that a command line names, by its file or by a mount point, open for
 * reading. Threads: one at a time. */
#pragma once

#include "catalog/tree.h"
#include "read/blob_reader.h"

/* The path of the catalog that `argument` stands for, which need not exist. `root`, which may be
 * NULL, gets the directory that paths are relative to. */
char *locate_catalog(const char *argument, uint64_t *root, GError **error);

typedef struct {
    Catalog *catalog;
    uint64_t root;

    CatalogPool *pool;
    Reader *reader; /* these two are NULL until session_blobs() */
    BlobReader *blobs;
} Session;

Session *session_open(const char *argument, GError **error);

void session_close(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_close)

/* The session's reader. The first call opens the cache. */
BlobReader *session_blobs(Session *session, const ReaderOptions *options, Guessing guessing,
                          GError **error);

/* Fails unless `path` is a file. */
bool session_find_file(Session *session, const char *path, Entry *entry, GError **error);

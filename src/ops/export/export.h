/* export.h - copies a file or tree of a catalog to a local directory, with modes, mtimes and
 * symbolic links. It follows no link below that directory, and a file gets its name only once it is
 * whole, replacing any other of that name. */
#pragma once

#include "base/progress.h"
#include "read/blob/blob_reader.h"

typedef struct {
    Catalog *catalog;
    Reader *reader; /* a failed export may leave it stopped */
    BlobReader *blobs;
    Progress *progress;
} Exporter;

/* `path` lies below the entry `root`. A file goes into `directory` under its own name, and a tree's
 * contents likewise. A missing `directory` is created. */
bool export_path(const Exporter *exporter, uint64_t root, const char *path, const char *directory,
                 GError **error);
